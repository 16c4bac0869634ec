"""What an open pull request needs next. Ordered guards: the first that applies decides, and says why."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from tickets.core.checks import CI
from tickets.core.lifecycle import Cause, Repair
from tickets.core.steps import Step, seconds_to_next_gates
from tickets.core.waiting import ForHost, ForPerson, ForUpdate, Waiting

# A host can lose track of a check that it runs on a pull request, and a new push makes it look again.
REPLAY_AFTER_REFUSAL = timedelta(minutes=5)
GATHERING = timedelta(seconds=3)  # people write several comments in a row
ASK_BY_SETTING = "Green and approved by the reviewer. Approve it, or send it back."

Queue = tuple[int, str]  # a project and one of its branches


@dataclass(frozen=True)
class Rules:
    ask_owner: bool = True
    ci_is_gates: bool = False
    ci_timeout: timedelta = timedelta(seconds=1800)
    ci_waits: int = 3
    stall: timedelta = timedelta(seconds=7200)
    train_size: int = 1


@dataclass(frozen=True)
class PullFacts:
    """Everything here is about the pull request's present head."""

    rules: Rules
    queues: tuple[Queue, ...]  # one for each branch that must stand still while it merges
    name: str  # as a reason mentions it: "#12"
    seen_at: datetime  # the last look at the host; clocks run on this, so an outage never times anything out
    ci_since: datetime
    ci: CI = CI.PENDING
    ci_summary: str = ""
    ci_needs_person: bool = False
    ci_waits_used: int = 0
    replayed: bool = False  # Forge has already started its CI again
    idle_since: datetime | None = None  # since when it has waited with no person to wait for
    conflicted: bool = False
    red_base: str = ""  # the checks that fail on its base, unless this is the fix
    excused: bool = False  # all of its failed checks failed on the base too
    preview_due: bool = False
    reviewed: bool = False
    approved: bool = False
    owner_reason: str = ""  # why the owner must decide, whatever the merge setting
    hold: str = ""  # the label or the draft state by which a person holds it
    addressed_at: datetime | None = None  # when somebody last said something that the developer must reply to
    only_reviewed: bool = False
    withdrawn: bool = False  # Forge is closing it
    waiting: Waiting | None = None
    urgent: bool = False  # it goes first, as any other merge would move its head
    enqueued: bool = False  # in the host's own merge queue
    queued_at: datetime | None = None  # when it joined Forge's
    is_for_trains: bool = False  # by its kind and its past
    suspected: bool = False  # of having turned a train red
    update_due: bool = False  # it has left a train, and must be tested alone
    follows: str = ""  # the name of a change that conflicts with it, and lands first


@dataclass(frozen=True)
class Wait:
    reason: str
    for_nobody: bool = False  # no person is awaited, so the time counts toward `stall_seconds`
    park: bool = False  # the ticket gives up its worktree meanwhile
    for_its_turn: bool = False  # and for nothing else, so it gives up its worktree when another needs one


@dataclass(frozen=True)
class Run:
    step: Step
    reason: str
    for_nobody: bool = False
    park: bool = False


@dataclass(frozen=True)
class Arm:
    """Send the ticket back to an agent, for this repair."""

    repair: Repair


@dataclass(frozen=True)
class Talk:
    """Send the ticket back to an agent, for what people have said to it."""


@dataclass(frozen=True)
class Ask:
    """Ask the owner for approval."""

    reason: str


@dataclass(frozen=True)
class TimeOut:
    """CI took too long: wait again, at the back of the queue."""


@dataclass(frozen=True)
class Block:
    cause: Cause
    reason: str


@dataclass(frozen=True)
class Disband:
    """Close this train. Its riders keep their places in the queue."""

    reason: str


@dataclass(frozen=True)
class SetApart:
    """It is the last suspect of a red train."""


Decision = Wait | Run | Arm | Talk | Ask | TimeOut | Block | Disband | SetApart


def needs_owner(pull: PullFacts) -> bool:
    return (pull.rules.ask_owner or bool(pull.owner_reason)) and not pull.approved


def is_judged(pull: PullFacts) -> bool:
    return pull.reviewed and not (needs_owner(pull) or pull.preview_due or pull.addressed_at or pull.only_reviewed)


def may_merge(pull: PullFacts) -> bool:
    return pull.ci is CI.GREEN and is_judged(pull) and not (pull.red_base or pull.hold or pull.withdrawn)


def may_ride(pull: PullFacts) -> bool:
    """A red base holds a whole train, and takes nobody off it."""
    is_detained = pull.hold or pull.withdrawn or pull.waiting or pull.enqueued or pull.update_due or pull.follows
    return pull.is_for_trains and pull.ci is CI.GREEN and is_judged(pull) and not is_detained


def must_leave_host_queue(pull: PullFacts) -> bool:
    """The host's own merge queue would merge over a comment or a hold that came after Forge put it there."""
    return bool(pull.hold) or not is_judged(pull)


def queue_position(pull: PullFacts) -> tuple[bool, bool, datetime] | None:
    """Lowest goes first; None is not in the queue. One that waits for a person lets the others pass."""
    if not is_judged(pull) or pull.ci is CI.RED or pull.ci_needs_person or pull.enqueued or pull.red_base:
        return None
    if pull.hold or pull.follows or isinstance(pull.waiting, ForUpdate):
        return None
    if not (pull.ci is CI.GREEN or pull.queued_at or pull.urgent):
        return None
    return isinstance(pull.waiting, ForPerson), not pull.urgent, pull.queued_at or pull.seen_at


def decide(pull: PullFacts, ahead: str = "", *, is_riding: bool = False) -> Decision:
    """`ahead` names the pull request at the front of the queue if that is another one, or the train that it rides."""
    if pull.only_reviewed:
        reviewed = Wait("Reviewed. Each push gets a new review, and Forge does nothing else with it.")
        return reviewed if pull.reviewed else Run(Step.REVIEW, "Being reviewed.")
    if pull.addressed_at:
        is_gathered = pull.seen_at - pull.addressed_at >= GATHERING
        return Talk() if is_gathered else Wait("Gathering the comments for the developer.")
    if pull.enqueued:
        return _unless_stalled(pull, Wait("In the host's merge queue.", for_nobody=True))
    if pull.hold and not (pull.ci is CI.GREEN and pull.reviewed and needs_owner(pull)):
        return Wait(pull.hold, park=True)  # a person may be at work on it, so it is neither repaired nor reviewed
    if isinstance(waiting := pull.waiting, ForUpdate):
        is_stalled = _has_idled(pull, pull.rules.stall)
        return Block(Cause.STALLED, waiting.reason) if is_stalled else Wait(waiting.reason, for_nobody=True)
    if pull.ci is CI.RED:
        return _when_red(pull)
    if pull.follows and (pull.ci is CI.PENDING or is_judged(pull)):
        return Wait(f"It conflicts with {pull.follows}, and is repaired once that has landed.", park=True)
    if pull.update_due:
        return Run(Step.UPDATE, "Bringing it up to date, to test it alone.")
    if pull.ci is CI.PENDING:
        return _while_pending(pull)
    if pull.preview_due:
        return Run(Step.PREVIEW, "Photographing its pages.")
    if not pull.reviewed:
        return Run(Step.REVIEW, "Being reviewed.")
    if needs_owner(pull):
        return Ask(f"{pull.hold} {pull.owner_reason or ASK_BY_SETTING}".strip())
    if pull.red_base:
        return _wait_for_base(pull)
    if isinstance(waiting, ForPerson):
        return Wait(waiting.reason, park=True) if ahead else Run(Step.MERGE, waiting.reason, park=True)
    if ahead:
        reason = f"In the merge train, {ahead}." if is_riding else f"In the merge queue, behind {ahead}."
        return Wait(reason, for_its_turn=True)
    return _at_the_front(pull, waiting)


def _at_the_front(pull: PullFacts, refusal: ForHost | None) -> Decision:
    if refusal and not pull.replayed and _has_idled(pull, REPLAY_AFTER_REFUSAL):
        return Run(Step.REPLAY, "Making the host look at it again.", for_nobody=True)
    reason = f"The host cannot merge it yet: {refusal.reason}" if refusal else "Merging."
    return _unless_stalled(pull, Run(Step.MERGE, reason, for_nobody=True))


def _when_red(pull: PullFacts) -> Decision:
    if not pull.excused:
        return Arm(Repair.CI)
    is_due = pull.seen_at - pull.ci_since >= timedelta(seconds=seconds_to_next_gates(pull.ci_waits_used))
    if pull.red_base and pull.rules.ci_is_gates and is_due:
        return Run(Step.CHECK, "Running the gates again, in case an outage has ended.", park=True)
    return _wait_for_base(pull) if pull.red_base else Run(Step.UPDATE, "Trying again on the mended base.")


def _wait_for_base(pull: PullFacts) -> Wait:
    _, base = pull.queues[0]
    return Wait(f"Waiting for the base branch {base}, which is red: {pull.red_base} fails there.", park=True)


def _while_pending(pull: PullFacts) -> Decision:
    if pull.rules.ci_is_gates:
        return Run(Step.CHECK, "Running the gates on a clean checkout.")
    if pull.conflicted:
        return Run(Step.UPDATE, "It conflicts with its base, so CI cannot start.")
    reason = f"Waiting for CI: {pull.ci_summary or 'no check has started'}."
    if pull.ci_needs_person:
        return Wait(reason, park=True)
    if pull.ci_waits_used >= pull.rules.ci_waits:
        return _replay_or_block(pull, Cause.CI, f"CI did not finish, even after a replay: {pull.ci_summary}.")
    if pull.seen_at - pull.ci_since >= pull.rules.ci_timeout:
        return TimeOut()
    is_tested_again = is_judged(pull) and bool(pull.queued_at)  # on a base that has moved
    return _unless_stalled(pull, Wait(reason, for_nobody=True, for_its_turn=is_tested_again))


def _has_idled(pull: PullFacts, limit: timedelta) -> bool:
    return bool(pull.idle_since and pull.seen_at - pull.idle_since >= limit)


def _unless_stalled(pull: PullFacts, decision: Wait | Run) -> Decision:
    if _has_idled(pull, pull.rules.stall):
        return _replay_or_block(pull, Cause.STALLED, f"The pull request has stopped moving. {decision.reason}")
    return decision


def _replay_or_block(pull: PullFacts, cause: Cause, reason: str) -> Decision:
    return Block(cause, reason) if pull.replayed else Run(Step.REPLAY, "Starting CI again.", for_nobody=True)
