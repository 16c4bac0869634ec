"""What people do on a fake host. They change its state directly; only Forge goes through its API."""

from tests.support.git import sample_checkout
from tests.support.sites import READY, Site, SitePull


class FakeSite(Site):
    adapter: type
    fake_class: type
    path: str

    @classmethod
    def create(cls, request, folder):
        site = cls(folder)
        site.fake.__enter__()
        request.addfinalizer(site.finish)
        return site

    def __init__(self, folder):
        self.scratch = sample_checkout(folder / "scratch")
        self.fake = self.proxy = self.fake_class(self.path, self.scratch)
        self.source, self.token, self.git_dir = (
            f"{self.fake.url}/{self.path}",
            self.fake.tokens["bot"],
            self.fake.git_dir,
        )
        self.create_label(READY)

    def finish(self):
        self.fake.__exit__()

    def host(self, token=None):
        return self.adapter(self.source, self.token if token is None else token)

    def remote(self, user):
        return str(self.git_dir)

    def create_label(self, name):
        self.fake.labels.append(name)

    def issue(self, title="Add a feature", body="", user="owner", labels=()):
        with self.fake.state_lock:
            issue = self.fake.add_issue(title, body, user)
            for name in labels:
                self.label(issue.number, name)
            return issue.number

    def edit(self, n, body, user="owner"):
        self.fake.change(self.fake.issues[n], body=body)

    def label(self, n, name=READY, user="owner"):
        with self.fake.state_lock:
            self.fake.add_label(self.fake.issues[n], name, user)

    def unlabel(self, n, name=READY, user="owner"):
        with self.fake.state_lock:
            self.fake.remove_label(self.fake.issues[n], name, user)

    def labels(self, n):
        return set(self.fake.issues[n].labels)

    def comment(self, n, body, user="owner"):
        self.fake.note(self.fake.issues[n], "comment", user, body)

    def edit_comment(self, n, old_body, new_body):
        with self.fake.state_lock:
            [entry] = [entry for entry in self.fake.issues[n].entries("comment") if entry.text == old_body]
            entry.text = new_body
            self.fake.touch(self.fake.issues[n])

    def bot_comments(self, n, on_pull=False):
        item = (self.fake.pulls if on_pull else self.fake.issues)[n]
        return [entry.text for entry in item.entries("comment") if entry.user == "bot"]

    def close(self, n):
        self.fake.change(self.fake.issues[n], state="closed")

    def reopen(self, n):
        self.fake.change(self.fake.issues[n], state="open")

    def is_closed(self, n):
        return self.fake.issues[n].state == "closed"

    def block(self, n, by):
        with self.fake.state_lock:
            self.fake.issues[n].blockers.append(by)

    def set_milestone(self, n, title):
        with self.fake.state_lock:
            self.fake.milestones.setdefault(title, next(self.fake.ids))
            self.fake.change(self.fake.issues[n], milestone=title)

    def releases(self):
        return dict(self.fake.releases)

    def open_pull(self, branch, title, body="", base="main", user="owner"):
        with self.fake.state_lock:
            return self.fake.add_pull(branch, base, title, body, user).number

    def pulls(self, branch=None):
        with self.fake.state_lock:
            pulls = [self.fake.pull(number) for number in self.fake.pulls]
            return [
                SitePull(p.number, p.branch, p.head, p.state, p.title, p.body)
                for p in pulls
                if branch in (None, p.branch)
            ]

    def comment_on_pull(self, number, body, user="owner"):
        self.fake.note(self.fake.pulls[number], "comment", user, body)

    def label_pull(self, number, name):
        with self.fake.state_lock:
            self.fake.add_label(self.fake.pulls[number], name, "owner")

    def unlabel_pull(self, number, name):
        with self.fake.state_lock:
            self.fake.remove_label(self.fake.pulls[number], name, "owner")

    def merge_by_hand(self, number):
        with self.fake.state_lock:
            pull = self.fake.pull(number)
            parents = [self.fake.tip(pull.base), pull.head]
            self.fake.land(pull, self.fake.commit(self.fake.merged_tree(*parents), parents, f"Merge {pull.branch}"))

    def close_pull(self, number):
        with self.fake.state_lock:
            self.fake.change(self.fake.pull(number), state="closed", enqueued="")

    def run_job(self, sha, name, passes, log=""):
        """A job of the host's own CI, which has a log."""
        raise NotImplementedError

    # The merge queue, or train

    def require_queue(self):
        raise NotImplementedError

    def queued(self):
        with self.fake.state_lock:
            return [number for number in self.fake.pulls if self.fake.pull(number).enqueued]

    def merge_from_queue(self, number):
        with self.fake.state_lock:
            pull = self.fake.pull(number)
            self.fake.merge(pull, pull.enqueued, pull.title)

    def drop_from_queue(self, number, by_hand=False):
        with self.fake.state_lock:
            self.fake.drop(self.fake.pull(number), by_hand)
