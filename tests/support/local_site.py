"""The owner's own checkout, with `main` checked out. Everybody here is the owner."""

from tests.support.git import git, sample_checkout
from tests.support.sites import READY, Site, SitePull
from tickets.hosts.local import Local
from tickets.models import LocalComment, LocalIssue, LocalPull


class LocalSite(Site):
    kind = "local"
    features = frozenset()
    uses_database = True

    @classmethod
    def create(cls, request, folder):
        return cls(folder)

    def __init__(self, folder):
        self.folder = sample_checkout(folder / "project").resolve()
        self.source, self.git_dir, self.scratch = str(self.folder), self.folder / ".git", folder / "scratch"
        git(None, "clone", "-q", self.folder, self.scratch)
        self._peoples_comments = []  # rows have no author

    def host(self, token=None):
        return Local(self.source, "")

    def remote(self, user):
        return self.source

    def publish(self, refspec, user):
        # As if the owner had committed in the folder. Set in its config, this would let Forge push there too.
        receiver = "--receive-pack=git -c receive.denyCurrentBranch=updateInstead receive-pack"
        git(self.scratch, "push", "-q", receiver, self.source, refspec)

    def issue(self, title="Add a feature", body="", user="owner", labels=()):
        n = self.host().create_issue(title, body).number
        for name in labels:
            self.label(n, name)
        return n

    def edit(self, n, body, user="owner"):
        self._update(n, body=body)

    def label(self, n, name=READY, user="owner"):
        self._update(n, labels="\n".join(sorted(self.labels(n) | {name})))

    def unlabel(self, n, name=READY, user="owner"):
        self._update(n, labels="\n".join(sorted(self.labels(n) - {name})))

    def labels(self, n):
        return set(self._row(n).labels.splitlines())

    def comment(self, n, body, user="owner"):
        self._comment(n, body, on_pull=False)

    def edit_comment(self, n, old_body, new_body):
        assert LocalComment.objects.filter(folder=self.source, number=n, on_pull=False, body=old_body).update(
            body=new_body
        )
        self._update(n)

    def bot_comments(self, n, on_pull=False):
        rows = LocalComment.objects.filter(folder=self.source, number=n, on_pull=on_pull)
        return [row.body for row in rows.exclude(pk__in=self._peoples_comments)]

    def close(self, n):
        self._update(n, is_open=False)

    def reopen(self, n):
        self._update(n, is_open=True)

    def is_closed(self, n):
        return not self._row(n).is_open

    def releases(self):
        tags = self.git("tag", "--list").splitlines()
        return {tag: self.git("for-each-ref", "--format=%(contents)", f"refs/tags/{tag}") for tag in tags}

    def open_pull(self, branch, title, body="", base="main", user="owner"):
        return self.host().open_pull(branch, base, title, body).number

    def pulls(self, branch=None):
        rows = LocalPull.objects.filter(folder=self.source).order_by("number")
        pairs = [(row, self.host().pull(row.number)) for row in rows if branch in (None, row.branch)]
        return [SitePull(row.number, row.branch, now.head, str(now.state), row.title, row.body) for row, now in pairs]

    def comment_on_pull(self, number, body, user="owner"):
        self._comment(number, body, on_pull=True)

    def merge_by_hand(self, number):
        branch = LocalPull.objects.get(folder=self.source, number=number).branch
        git(self.folder, "merge", "-q", "--no-ff", "--no-edit", f"refs/heads/{branch}")

    def close_pull(self, number):
        self.host().close_pull(number)

    def _comment(self, number, body, on_pull):
        self.host().comment(number, body, on_pull=on_pull)
        self._peoples_comments.append(LocalComment.objects.filter(folder=self.source, body=body).latest("pk").pk)

    def _row(self, n):
        return LocalIssue.objects.get(folder=self.source, number=n)

    def _update(self, n, **fields):
        row = self._row(n)
        for name, value in fields.items():
            setattr(row, name, value)
        row.save()
