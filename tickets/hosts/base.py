"""What Forge needs from a code host. Every adapter passes tests/tickets/hosts/test_contract.py."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar

from tickets.core.checks import Check
from tickets.core.lifecycle import PullState as PullState  # adapters import it from here
from tickets.hosts.pacing import RequestMeter


class HostError(Exception):
    """The host refused a request. The message is one line for the owner, with the remedy where there is one."""


class NotFound(HostError):
    pass


class Unavailable(HostError):
    """A temporary fault: no connection, a 5xx, a rate limit. A write may still have taken effect."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class BranchUnseen(Unavailable):
    """The host's API does not know a branch that was just pushed."""


class BadToken(HostError):
    """The host does not accept the token at all."""


class TooLarge(HostError):
    pass


@dataclass(frozen=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True)
class Repository:
    default_branch: str
    can_push: bool
    can_read_rights: bool  # whether the token may ask who else has write access
    merge_methods: frozenset[str]  # of "rebase", "squash" and "merge"
    login: str  # the token's user
    commit_author: str  # the same user, as "Name <email>"
    deletes_merged_branches: bool = False  # the host deletes unprotected ones, whatever a merge asks for
    requires_sign_off: bool = False


@dataclass(frozen=True)
class Protection:
    protected: bool = False
    required_checks: tuple[str, ...] = ()
    up_to_date: bool | None = None  # whether a head must contain the base's tip; None if the token may not know
    token_can_bypass: bool = False
    requires_all_checks: bool = False  # CI must have run, and all of it must pass, whatever its names


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    author: str
    labels: tuple[str, ...]
    is_open: bool
    url: str
    has_comments: bool = field(default=True, compare=False)  # false only where the host is sure


@dataclass(frozen=True)
class Changes:
    issues: list[Issue]
    as_of: datetime  # when the list was read, by the host's clock; no later than the first request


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
    place: str = ""  # where an inline comment is: "src/a.py:12", or only the path
    at: datetime | None = field(default=None, compare=False)  # when it was written, by the host's clock
    thread: str = field(default="", compare=False)  # for `reply`. Empty if it is in none
    is_review: bool = field(default=False, compare=False)  # the text of a submitted review that is no approval
    is_approval: bool = field(default=False, compare=False)  # the text of one that is


@dataclass(frozen=True)
class Approval:
    """A person's approving review that still stands."""

    id: str
    author: str
    head: str  # the commit that they approved
    at: datetime
    comment_id: str = ""  # of its own text in `discussion`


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
    # It changes with a comment or a review, though perhaps late. Empty if the host has no such thing.
    revision: str = field(default="", compare=False)
    ci_is_running: bool = False  # true only where `revision` will change when CI ends


@dataclass(frozen=True)
class ChangeRequest:
    """A "request changes" review that still applies. `body` includes its inline comments, with file and line."""

    id: str
    author: str
    body: str


@dataclass(frozen=True)
class Merged:
    sha: str


@dataclass(frozen=True)
class Enqueued:
    """The host's merge queue took the pull request, which is not merged yet."""


@dataclass(frozen=True)
class NotYet:
    """The merge is refused for a cause that passes or that Forge fixes: checking, head moved, behind, conflict."""

    reason: str


@dataclass(frozen=True)
class NeedsPerson:
    """The merge is refused until somebody acts: a required review, a draft, uncommitted work in the owner's folder."""

    reason: str
    in_checkout: bool = False  # the obstacle is a person's work there, and says nothing about the pull request


@dataclass(frozen=True)
class Impossible:
    """The merge is refused until the set-up changes: the method is not allowed, or the token may not merge."""

    reason: str
    for_every_pull: bool = False  # so that no more work should begin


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
    """A planning board. The constructor sends no request. Columns compare without case."""

    name: str  # the canonical form of what people paste

    @abstractmethod
    def todo(self) -> list[Card]:
        """The cards in the Todo column. The list may lag a move by seconds."""

    @abstractmethod
    def is_in_todo(self, number: int) -> bool:
        """Whether the issue's card is in Todo. Unlike `todo`, the answer does not lag."""

    @abstractmethod
    def move(self, number: int, columns: Sequence[str]) -> None:
        """Moves a card to the first of these columns that exists. An issue that is not on the board stays off it."""

    @abstractmethod
    def iteration(self, title: str) -> tuple[str, list[int]]:
        """The iteration's title, and this repository's open issues in it. "current" is today's. Raises NotFound."""


class Host(ABC):
    """One repository on one host. The constructor sends no request. Logins and labels compare without case."""

    label: ClassVar[str]  # as people write it: "GitHub"
    has_ci: ClassVar[bool] = True
    numbers_pulls_as_issues: ClassVar[bool] = False  # so that #12 may be either
    notices_merges: ClassVar[bool] = False  # it marks a pull request merged once the base has its head
    # Patterns for the path of the pull-request template, in lower case. The first that matches counts.
    pull_templates: ClassVar[tuple[str, ...]] = ()
    signing_key = ""  # for a host whose merge commits Forge makes itself

    def __init__(self, source: str, token: str) -> None:
        self.source = source
        self.token = token
        self.meter = RequestMeter()  # for the adapter's `Api`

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

    def token_problem(self) -> str:
        """What the token proves unable to do in the API, with the remedy. Trying changes nothing."""
        return ""

    def signature_problem(self, branch: str, method: str, *, has_key: bool) -> str:
        """Why the branch's rule on signed commits would refuse Forge's merges, with the remedy. Empty if unknown."""
        return ""

    @abstractmethod
    def protection(self, branch: str) -> Protection: ...

    @abstractmethod
    def protect(self, branch: str, checks: Sequence[str]) -> None:
        """Requires pull requests, an up-to-date branch and `checks`, and forbids force pushes. It loosens no rule."""

    @abstractmethod
    def is_strict(self, branch: str, checks: Sequence[str]) -> bool:
        """Whether `protect` has nothing to add. Raises HostError where the token or the plan cannot protect."""

    @abstractmethod
    def create_release(self, tag: str, sha: str, notes: str) -> str:
        """Makes whichever of the tag and its release is missing, and returns the release's URL. Moves no tag."""

    @abstractmethod
    def can_write(self, login: str) -> bool:
        """Whether the user has write access. False too where the token may not ask, or the user is gone."""

    @abstractmethod
    def labels(self) -> set[str]:
        """The labels that exist, a group's or an organisation's included."""

    def ensure_label(self, name: str) -> None:
        """Creates the label unless it exists in some spelling, so that people can pick it."""
        return

    # Issues

    @abstractmethod
    def issues(self, since: datetime | None) -> Changes:
        """Issues, open or closed, changed at or after `since`; with None, all open ones. Never pull requests."""

    @abstractmethod
    def issue(self, number: int) -> Issue:
        """Raises NotFound if the issue was deleted or moved away."""

    @abstractmethod
    def create_issue(self, title: str, body: str) -> Issue: ...

    @abstractmethod
    def set_issue_open(self, number: int, is_open: bool) -> None: ...

    def blockers(self, number: int) -> list[int]:
        """This repository's issues, open or closed, that the host links as blockers. Empty if it has no links."""
        return []

    @abstractmethod
    def milestone(self, title: str) -> list[int]:
        """The numbers of the milestone's open issues. Raises NotFound."""

    @abstractmethod
    def labelling(self, number: int, label: str, *, on_pull: bool = False) -> Labelling | None: ...

    @abstractmethod
    def change_labels(self, number: int, add: Sequence[str], remove: Sequence[str]) -> None:
        """Creates a label that does not exist. Adding a present label or removing an absent one does nothing."""

    @abstractmethod
    def comments(self, number: int, *, on_pull: bool = False) -> list[Comment]:
        """What people wrote, oldest first, without the host's own notes."""

    @abstractmethod
    def comment(self, number: int, body: str, *, on_pull: bool = False) -> None: ...

    @abstractmethod
    def edit_pull_comment(self, number: int, comment_id: str, body: str) -> None:
        """For one of `comments(number, on_pull=True)`."""

    def reply(self, number: int, thread: str, body: str) -> None:
        """Comments in a thread of a pull request, or on the pull request itself if the thread takes no reply."""
        self.comment(number, body, on_pull=True)

    def is_attachment(self, link: str, issue_url: str) -> bool:
        """Whether a link in that issue leads to a file that somebody uploaded to this host. It sends no request."""
        return False

    def attachment(self, link: str, most_bytes: int) -> File:
        """For a link that `is_attachment`. Raises TooLarge."""
        raise NotFound(f"{self.label} has no attachments.")

    # Pull requests

    @abstractmethod
    def find_pull(self, branch: str, base: str) -> Pull | None:
        """The open pull request from this repository's `branch`, never a fork's."""

    @abstractmethod
    def open_pulls(self, since: datetime | None) -> list[Pull]:
        """Open pull requests changed at or after `since`, or all. Only `pull` fills `conflicted` and `enqueued`."""

    def merged_pulls(self, base: str) -> list[Pull]:
        """Some of the pull requests that were last merged into `base`, newest first."""
        return []

    @abstractmethod
    def open_pull(self, branch: str, base: str, title: str, body: str) -> Pull: ...

    @abstractmethod
    def pull(self, number: int) -> Pull: ...

    @abstractmethod
    def describe_pull(self, number: int, body: str) -> None: ...

    def retitle_pull(self, number: int, title: str) -> None:
        """Changes the title. A draft stays a draft, also where its title is what makes it one."""
        return

    @abstractmethod
    def close_pull(self, number: int) -> None:
        """Does nothing to a pull request that is already closed or merged."""

    @abstractmethod
    def change_requests(self, number: int) -> list[ChangeRequest]:
        """The "request changes" reviews that are neither dismissed nor replaced by their author's approval."""

    def approvals(self, number: int) -> dict[str, bool]:
        """Each user whose last verdict is an approval, and whether it still stands or has been dismissed."""
        return {}

    def standing_approvals(self, number: int) -> list[Approval]:
        return []

    def discussion(self, number: int) -> list[Comment]:
        """All that people wrote on a pull request, oldest first: comments, reviews' texts and inline comments.

        What is dismissed or resolved counts. What is blank, not yet submitted or the host's own note does not.
        Ids are stable, and unique within the pull request.
        """
        reviews = [Comment(f"review-{found.id}", found.author, found.body) for found in self.change_requests(number)]
        return [comment for comment in [*self.comments(number, on_pull=True), *reviews] if comment.body.strip()]

    @abstractmethod
    def merge(self, number: int, head: str, method: str, message: str) -> MergeResult:
        """Merges exactly `head`, now: one attempt, no auto-merge, no override. `message` is for a new commit."""

    def merge_onto(self, base_tip: str, number: int, head: str, method: str, message: str) -> MergeResult:
        """`merge`, but only while the base is exactly at `base_tip`, on a host that can promise that."""
        return self.merge(number, head, method, message)

    def dequeue(self, number: int) -> None:
        """Takes the pull request out of the host's merge queue, if it is in one."""
        return

    def requeue(self, number: int, head: str, method: str, message: str) -> MergeResult:
        """`merge`, after `dequeue`. `merge` does not queue a removed pull request again: a person may have done it."""
        return self.merge(number, head, method, message)

    # Merge trains

    def why_no_train(self, base: str, number: int) -> str:
        """The rule of `base` that a train would pass over or fail on. `number` is an open pull request into it."""
        return ""

    def waits_for_person(self, number: int) -> str:
        """What may keep this pull request from merging that a train with its change would not meet."""
        return ""

    def mark_merged(self, number: int, sha: str) -> None:
        """Ends a pull request whose change has landed as `sha`: as merged if the host allows that, else as closed."""
        self.close_pull(number)

    def commit_url(self, sha: str) -> str:
        return f"{self.source}/commit/{sha}"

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
        """Runs these checks again, and says whether the host could."""
        return False

    # Optional

    def board(self, written: str) -> Board:
        """Raises HostError if `written` names no board."""
        raise HostError("Only GitHub has boards that Forge can use.")

    def is_signed(self, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        """Whether a webhook's sender knows `secret`. `headers` compare without case."""
        return False
