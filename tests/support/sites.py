"""What people and CI do on one repository, in the same words for every host.

To add a host, subclass Site and list the class in tests/conftest.py.

Users: `owner`; `bot`, Forge's account and an admin of the repository; `colleague` and `renovate`, who may
write; `outsider`.
A new site has the sample project on `main`, and the label `ready-to-dev`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from tests.support.git import commit, git

READY = "ready-to-dev"
FEATURES = frozenset({"users", "ci", "reviews", "protection", "http", "links", "milestones"})


@dataclass(frozen=True)
class SitePull:
    number: int
    branch: str
    head: str
    state: str  # "open", "merged" or "closed"
    title: str
    body: str


class Site(ABC):
    kind: str  # the host's name in `project add --host`
    features = FEATURES  # tests marked `needs(...)` are generated only for sites that have them
    uses_database = False
    merge_method = "rebase"  # one that a new repository allows
    page_size = 10  # one more row than this makes a second page

    source: str
    token = ""  # the bot's
    git_dir = None  # the host's own repository on disk
    proxy = None  # what Forge's requests pass through, where the site has "http"
    scratch = None  # a checkout that people commit in

    @classmethod
    @abstractmethod
    def create(cls, request, folder):
        """A new repository. `request` is pytest's, for the fixtures that the site needs."""

    @abstractmethod
    def host(self, token=None):
        """Forge's adapter for this repository, by default with the bot's token."""

    def allow_rebase(self):
        """For a host that does not by default."""
        return

    # Git

    @abstractmethod
    def remote(self, user):
        """Where `user` pushes."""

    def git(self, *args):
        return git(None, f"--git-dir={self.git_dir}", *args)

    def files(self, ref="main"):
        return self.git("ls-tree", "-r", "--name-only", ref).splitlines()

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()

    def push(self, branch, files, message="chore: by a person", start=None, user="owner", force=False):
        """Commits on `start`: by default the branch's tip, or `main` for a new branch. Returns the SHA."""
        start = start or f"refs/heads/{branch if branch in self.branches() else 'main'}"
        git(self.scratch, "fetch", "-q", self.remote(user), "+refs/heads/*:refs/remotes/site/*")
        git(self.scratch, "checkout", "-q", "--detach", self.git("rev-parse", start))
        sha = commit(self.scratch, files, message, user)
        self.publish(f"{'+' if force else ''}HEAD:refs/heads/{branch}", user)
        return sha

    def publish(self, refspec, user):
        git(self.scratch, "push", "-q", self.remote(user), refspec)

    # Issues

    @abstractmethod
    def issue(self, title="Add a feature", body="", user="owner", labels=()):
        """Returns its number. The owner applies `labels`, whoever wrote the issue."""

    @abstractmethod
    def edit(self, n, body, user="owner"): ...

    @abstractmethod
    def label(self, n, name=READY, user="owner"):
        """Creates the label if need be."""

    @abstractmethod
    def unlabel(self, n, name=READY, user="owner"): ...

    @abstractmethod
    def labels(self, n):
        """A set of names."""

    @abstractmethod
    def comment(self, n, body, user="owner"): ...

    @abstractmethod
    def edit_comment(self, n, old_body, new_body):
        """Its author edits the issue's comment that reads `old_body`."""

    @abstractmethod
    def bot_comments(self, n, on_pull=False):
        """The texts that Forge posted, oldest first."""

    @abstractmethod
    def close(self, n): ...

    @abstractmethod
    def reopen(self, n): ...

    @abstractmethod
    def is_closed(self, n): ...

    def upload(self, n, name, content):
        """Drops a file into issue `n`'s editor. Returns the link that the host writes for it."""
        raise NotImplementedError

    def block(self, n, by):
        """Needs "links". Marks `n` as blocked by the issue `by`, with the host's own link."""
        raise NotImplementedError

    def set_milestone(self, n, title):
        """Needs "milestones". Creates it if need be."""
        raise NotImplementedError

    @abstractmethod
    def releases(self):
        """The notes of each, by tag."""

    # Pull requests

    @abstractmethod
    def open_pull(self, branch, title, body="", base="main", user="owner"):
        """From a branch that was pushed. Returns its number."""

    def pull_body(self, number):
        return next(pull.body for pull in self.pulls() if pull.number == number)

    @abstractmethod
    def pulls(self, branch=None):
        """SitePulls in every state, oldest first."""

    @abstractmethod
    def comment_on_pull(self, number, body, user="owner"): ...

    @abstractmethod
    def merge_by_hand(self, number): ...

    @abstractmethod
    def close_pull(self, number): ...

    # By feature

    def set_status(self, sha, name, state, description=""):
        """Needs "ci". `state` is "success", "failure" or "pending"."""
        raise NotImplementedError

    def request_changes(self, number, body, user="colleague", line_comments=()):
        """Needs "reviews". Each line comment is (file, line, text)."""
        raise NotImplementedError

    def approve(self, number, user="colleague", body=""):
        """Needs "reviews"."""
        raise NotImplementedError

    def review(self, number, body, user="colleague", line_comments=()):
        """Needs "reviews". A review that only comments."""
        raise NotImplementedError

    def start_review(self, number, body, user="colleague", line_comments=()):
        """Needs "reviews". A review that is written, and not submitted."""
        raise NotImplementedError

    def threads(self, number):
        """Needs "reviews". The texts in each thread on a line."""
        raise NotImplementedError

    def label_pull(self, number, name):
        """Needs "reviews". Creates the label if need be."""
        raise NotImplementedError

    def unlabel_pull(self, number, name):
        """Needs "reviews"."""
        raise NotImplementedError

    def set_draft(self, number, is_draft):
        """Needs "reviews"."""
        raise NotImplementedError

    def protect(self, branch="main", checks=(), approvals=0, up_to_date=False, dismisses=False):
        """Needs "protection". Afterwards only the owner may push to the branch. `dismisses` stale approvals."""
        raise NotImplementedError
