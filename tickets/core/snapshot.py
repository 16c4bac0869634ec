"""What the planner is told, and what it answers."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum

from tickets.core.classify import Mode
from tickets.core.lifecycle import Status
from tickets.core.merge_policy import Decision, PullFacts
from tickets.core.steps import READ_ONLY_AGENT_STEPS, Step


class Reach(IntEnum):
    """How much a pause holds back. Each level includes the ones before it."""

    NO_STEP = 0  # the merge policy does the holding
    WORKTREES = 1
    AGENTS = 2
    EVERYTHING = 3


@dataclass(frozen=True)
class Hold:
    id: int
    reach: Reach
    reason: str
    project: int | None = None  # None holds every project
    probe_at: datetime | None = None  # when one agent may try whether the outage is over
    spares_the_fix: bool = False
    machine: int | None = None  # None holds every machine


@dataclass(frozen=True)
class Machine:
    """A worker that is running."""

    id: int
    slots: int
    is_main: bool = False
    preflighted: frozenset[int] = frozenset()  # the projects whose preflight has passed on it
    failing: frozenset[int] = frozenset()  # those whose preflight it cannot run


@dataclass(frozen=True)
class ProjectFacts:
    id: int
    sync_at: datetime
    deliver_at: datetime | None = None  # when the first entry of its outbox is due
    preflight_due: bool = False  # on this machine
    preflight_at: datetime | None = None  # after a failure that was not the gates'
    preflight_problem: str = ""
    problem: str = ""  # why the host cannot be reached
    quiet_until: datetime | None = None  # the host asked for no requests before this
    paced_until: datetime | None = None  # no poll before this. It is one time for all that share a rate limit
    main_only: bool = False  # its repository is a folder on the machine of `serve`


@dataclass(frozen=True)
class TicketFacts:
    id: int
    project: int
    number: int
    status: Status
    mode: Mode | None = None
    slot: int | None = None
    taken_over: bool = False
    not_before: datetime | None = None
    error: str = ""  # why it is backing off
    triage_at: datetime | None = None
    fixes_base: bool = False
    awaits_base: bool = False  # its next try shows whether the base still fails
    holds: tuple[Hold, ...] = ()  # on this ticket alone
    machine: int | None = None  # the one that holds its work


@dataclass(frozen=True)
class OpenPull:
    id: int
    ticket: int
    facts: PullFacts
    poll_at: datetime
    merge_at: datetime | None = None
    head: str = ""
    riders: tuple[tuple[int, str], ...] = ()  # of a train: each pull request, with the head that boarded
    is_as_built: bool = True  # nobody has pushed to the train


@dataclass(frozen=True)
class Folder:
    """A worktree on this worker's disk."""

    name: str
    ticket: int | None = None
    project: int | None = None
    former_ticket: int | None = None  # it was this ticket's, which has since left the machine


@dataclass(frozen=True)
class Start:
    """A step to start, or one that is running."""

    step: Step
    project: int | None = None
    ticket: int | None = None
    pull: int | None = None
    folder: str = ""
    step_request: int | None = None
    slot: int | None = None  # given to a `new` ticket
    probes: tuple[int, ...] = ()  # the holds that this step tests

    @property
    def is_per_machine(self) -> bool:
        """Whether each machine has a lane of its own for this step."""
        return not self.ticket and self.step in (Step.PREFLIGHT, Step.FREE_WORKTREE, Step.TIDY)

    @property
    def lane(self) -> str:
        """Steps in one lane never run at the same time."""
        if self.ticket:
            return f"ticket:{self.ticket}"
        # Sync and the outbox share a lane, so that sync never reads labels that are being written.
        step = Step.SYNC if self.step is Step.DELIVER else self.step
        return f"{step}:{self.folder or self.project}"


@dataclass(frozen=True)
class Snapshot:
    slots: int
    checkouts: int
    short_steps: int
    projects: tuple[ProjectFacts, ...] = ()
    tickets: tuple[TicketFacts, ...] = ()
    pulls: tuple[OpenPull, ...] = ()
    folders: tuple[Folder, ...] = ()
    holds: tuple[Hold, ...] = ()
    step_requests: tuple[tuple[datetime, Start], ...] = ()  # each with the time that it is due
    running: tuple[Start, ...] = ()
    tidy_at: datetime | None = None
    notify_at: datetime | None = None  # when a notification or the heartbeat is due
    here: int = 0  # the machine that this plan is for
    is_main: bool = True
    machines: tuple[Machine, ...] = ()  # with this one
    running_elsewhere: tuple[Start, ...] = ()


@dataclass
class TickPlan:
    starts: list[Start] = field(default_factory=list)
    decisions: dict[int, Decision] = field(default_factory=dict)  # by pull request
    reasons: dict[int, str] = field(default_factory=dict)  # by ticket
    departures: list[int] = field(default_factory=list)  # the projects whose trains are to be put together
    wake_at: datetime | None = None  # when the next thing falls due


def reach_of_requested(step: Step) -> Reach | None:
    """The narrowest pause that holds a requested step. The owner tries a recipe in order to end one."""
    if step in (Step.TRY_RECIPE, Step.FILE):  # a pause holds a new ticket, and not its filing
        return None
    return Reach.AGENTS if step in READ_ONLY_AGENT_STEPS else Reach.EVERYTHING
