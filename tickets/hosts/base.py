"""What Forge needs from a code host. Every adapter passes tests/tickets/hosts/test_contract.py."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from tickets.core.checks import Check
from tickets.core.lifecycle import PullState as PullState  # adapters import it from here


class HostError(Exception):
    """The host refused a request. The message is one line for the owner, with the remedy where there is one."""


class NotFound(HostError):
    pass


class Unavailable(HostError):
    """A passing fault: no connection, a 5xx, a rate limit. A write may still have taken effect."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class BadToken(HostError):
    """The host does not accept the token at all."""


@dataclass(frozen=True)
class Repository:
    default_branch: str
    can_push: bool
    can_read_rights: bool  # whether the token may ask who else has write access
    merge_methods: frozenset[str]  # of "rebase", "squash" and "merge"
    login: str  # the token's user
    commit_author: str  # the same user, as "Name <email>"
    deletes_merged_branches: bool = False  # whatever a merge asks for, unless the branch is protected


@dataclass(frozen=True)
class Protection:
    protected: bool = False
    required_checks: tuple[str, ...] = ()
    up_to_date: bool | None = None  # whether a head must contain the base's tip; None if the token may not know
    token_can_bypass: bool = False


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    author: str
    labels: tuple[str, ...]
    is_open: bool
    url: str


@dataclass(frozen=True)
class Changes:
    issues: list[Issue]
    as_of: datetime  # by the host's clock, no later than the first request


@dataclass(frozen=True)
class Labelling:
    """The last time that somebody put a label on an issue."""

    id: str  # differs for each labelling
    actor: str


@dataclass(frozen=True)
class Comment:
    id: str
    author: str
    body: str
    place: str = ""  # of an inline comment: "src/a.py:12", or only the path


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    state: PullState
    branch: str
    base: str
    head: str  # may lag a push by seconds
    merge_sha: str = ""  # the base's tip right after the merge
    conflicted: bool = False  # true only where the host is sure
    enqueued: bool = False  # in the host's own merge queue or train
    author: str = ""  # as the host writes it: "dependabot[bot]"
    title: str = ""
    body: str = ""
    is_from_fork: bool = False  # `branch` is not a branch of this repository
    is_draft: bool = False
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class ChangeRequest:
    """A person's standing "request changes" review. `body` includes its line comments, each with file and line."""

    id: str
    author: str
    body: str


@dataclass(frozen=True)
class Merged:
    sha: str


@dataclass(frozen=True)
class Enqueued:
    """The host's merge queue took it. It is not merged yet."""


@dataclass(frozen=True)
class NotYet:
    """Refused for a cause that passes or that Forge mends itself: still checking, head moved, behind, conflict."""

    reason: str


@dataclass(frozen=True)
class NeedsPerson:
    """Refused until somebody acts: a required review, a draft, uncommitted work in the owner's folder."""

    reason: str


@dataclass(frozen=True)
class Impossible:
    """Refused until the set-up changes: the merge method is not allowed, or the token may not merge."""

    reason: str


MergeResult = Merged | Enqueued | NotYet | NeedsPerson | Impossible


@dataclass(frozen=True)
class Move:
    """The last time that somebody moved a card to Todo."""

    id: str  # differs for each move
    actor: str
    at: datetime


@dataclass(frozen=True)
class Card:
    """An open issue of this repository in a board's Todo column."""

    number: int
    is_current: bool  # in the current iteration, or on a board that has none
    move: Move | None  # None until the host tells who moved it


class Board(ABC):
    """A planning board. Making one sends no request. Columns compare without case."""

    name: str  # the canonical form of what people paste

    @abstractmethod
    def todo(self) -> list[Card]:
        """May lag a move by seconds."""

    @abstractmethod
    def is_in_todo(self, number: int) -> bool:
        """Does not lag."""

    @abstractmethod
    def move(self, number: int, columns: Sequence[str]) -> None:
        """To the first of these columns that exists. An issue that is not on the board stays off it."""

    @abstractmethod
    def iteration(self, title: str) -> tuple[str, list[int]]:
        """Its own title, and this repository's open issues in it. "current" names today's. Raises NotFound."""


class Host(ABC):
    """One repository on one host. Making one sends no request. Logins and labels compare without case."""

    label: ClassVar[str]  # as people write it: "GitHub"
    has_ci: ClassVar[bool] = True

    def __init__(self, source: str, token: str) -> None:
        self.source = source
        self.token = token

    @classmethod
    @abstractmethod
    def normalise(cls, source: str) -> str:
        """The canonical form of a repository's address as people paste it. Raises HostError if it is none."""

    # The repository

    @property
    @abstractmethod
    def git_url(self) -> str:
        """Where git fetches and pushes. It holds no credential."""

    @property
    def git_authorization(self) -> str:
        """The value of the Authorization header for git."""
        return ""

    @abstractmethod
    def repository(self) -> Repository: ...

    @abstractmethod
    def protection(self, branch: str) -> Protection: ...

    @abstractmethod
    def protect(self, branch: str, checks: Sequence[str]) -> None:
        """Pull requests only, no force push, up to date, and `checks` required. It loosens nothing that is there."""

    @abstractmethod
    def is_strict(self, branch: str, checks: Sequence[str]) -> bool:
        """Whether `protect` has nothing to add. Raises HostError where the token or the plan cannot protect."""

    @abstractmethod
    def create_release(self, tag: str, sha: str, notes: str) -> str:
        """Makes whichever of the tag and its release is missing, and returns the release's URL. Moves no tag."""

    @abstractmethod
    def can_write(self, login: str) -> bool:
        """False too where the token may not ask, or the user is gone."""

    @abstractmethod
    def labels(self) -> set[str]:
        """The labels that exist, a group's or an organisation's included."""

    def ensure_label(self, name: str) -> None:
        """Creates it unless it exists in some spelling, so that people can pick it."""
        return

    # Issues

    @abstractmethod
    def issues(self, since: datetime | None) -> Changes:
        """Issues, open or closed, changed at or after `since`; with None, all open ones. Never pull requests."""

    @abstractmethod
    def issue(self, number: int) -> Issue:
        """Raises NotFound if it was deleted or moved away."""

    @abstractmethod
    def create_issue(self, title: str, body: str) -> Issue: ...

    @abstractmethod
    def set_issue_open(self, number: int, is_open: bool) -> None: ...

    def blockers(self, number: int) -> list[int]:
        """This repository's issues, open or closed, that the host's own links name. Empty where it has no links."""
        return []

    @abstractmethod
    def milestone(self, title: str) -> list[int]:
        """Its open issues. Raises NotFound."""

    @abstractmethod
    def labelling(self, number: int, label: str) -> Labelling | None: ...

    @abstractmethod
    def change_labels(self, number: int, add: Sequence[str], remove: Sequence[str]) -> None:
        """Creates a label that does not exist. Adding a present label or removing an absent one does nothing."""

    @abstractmethod
    def comments(self, number: int, *, on_pull: bool = False) -> list[Comment]:
        """What people wrote, oldest first, without the host's own notes."""

    @abstractmethod
    def comment(self, number: int, body: str, *, on_pull: bool = False) -> None: ...

    # Pull requests

    @abstractmethod
    def find_pull(self, branch: str, base: str) -> Pull | None:
        """The open pull request from this repository's `branch`, never a fork's."""

    @abstractmethod
    def open_pulls(self, since: datetime | None) -> list[Pull]:
        """Open ones changed at or after `since`; with None, all. Only `pull` fills `conflicted` and `enqueued`."""

    @abstractmethod
    def open_pull(self, branch: str, base: str, title: str, body: str) -> Pull: ...

    @abstractmethod
    def pull(self, number: int) -> Pull: ...

    @abstractmethod
    def describe_pull(self, number: int, body: str) -> None: ...

    def retitle_pull(self, number: int, title: str) -> None:
        """A draft stays a draft, also where its title is what makes it one."""
        return

    @abstractmethod
    def close_pull(self, number: int) -> None:
        """Does nothing to one that is already closed or merged."""

    @abstractmethod
    def change_requests(self, number: int) -> list[ChangeRequest]:
        """Those that are neither dismissed nor replaced by their author's approval."""

    def discussion(self, number: int) -> list[Comment]:
        """All that people wrote on a pull request, oldest first: comments, reviews' texts and inline comments.

        What is dismissed or resolved counts. What is blank, not yet submitted or the host's own note does not.
        Ids are stable, and unique within the pull request.
        """
        reviews = [Comment(f"review-{found.id}", found.author, found.body) for found in self.change_requests(number)]
        return [comment for comment in [*self.comments(number, on_pull=True), *reviews] if comment.body.strip()]

    @abstractmethod
    def merge(self, number: int, head: str, method: str, message: str) -> MergeResult:
        """Merge exactly `head`, now: one attempt, no auto-merge, no override. `message` is for a new commit."""

    def merge_onto(self, base_tip: str, number: int, head: str, method: str, message: str) -> MergeResult:
        """`merge`, but only while the base is exactly at `base_tip`, on a host that can promise that."""
        return self.merge(number, head, method, message)

    def dequeue(self, number: int) -> None:
        """Take it out of the host's merge queue, if it is in one."""
        return

    def requeue(self, number: int, head: str, method: str, message: str) -> MergeResult:
        """`merge`, after `dequeue`. `merge` itself leaves out what was taken out, since a person may have done that."""
        return self.merge(number, head, method, message)

    # CI

    @abstractmethod
    def checks(self, sha: str, pull: int | None = None) -> list[Check]:
        """Every check of this commit, the latest run of each. `pull` names the pull request that it heads."""

    def why_no_ci(self) -> str:
        """Why CI files in the repository would not run, with the remedy. Empty if no cause is known."""
        return ""

    def job_log(self, check: Check) -> str:
        """A failed job's log, cleaned and cut around the failure; empty where the host keeps none."""
        return ""

    def rerun(self, checks: Sequence[Check]) -> bool:
        """Run these checks again, and say whether the host could."""
        return False

    # Optional

    def board(self, written: str) -> Board:
        """Raises HostError if `written` names no board."""
        raise HostError("Only GitHub has boards that Forge can use.")

    def is_signed(self, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        """Whether a webhook's sender knows `secret`. `headers` compare without case."""
        return False
