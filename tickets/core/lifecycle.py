"""A ticket's whole lifecycle: its statuses, the legal moves between them, and why it can stop."""

from enum import StrEnum


class Status(StrEnum):
    BACKLOG = "backlog"
    READY = "ready"
    IN_PROGRESS = "in_progress"
    IN_REVIEW = "in_review"
    AWAITING_APPROVAL = "awaiting_approval"
    BLOCKED = "blocked"
    MERGED = "merged"
    CLOSED = "closed"


S = Status
# A person can merge or close on the host at any moment, so every started status leads to both ends.
TRANSITIONS: dict[Status, set[Status]] = {
    S.BACKLOG: {S.READY, S.IN_REVIEW, S.CLOSED, S.MERGED},
    S.READY: {S.IN_PROGRESS, S.BACKLOG, S.BLOCKED, S.MERGED, S.CLOSED},
    S.IN_PROGRESS: {S.IN_REVIEW, S.READY, S.BLOCKED, S.MERGED, S.CLOSED},
    S.IN_REVIEW: {S.BACKLOG, S.IN_PROGRESS, S.READY, S.AWAITING_APPROVAL, S.BLOCKED, S.MERGED, S.CLOSED},
    S.AWAITING_APPROVAL: {S.IN_REVIEW, S.IN_PROGRESS, S.READY, S.BLOCKED, S.MERGED, S.CLOSED},
    S.BLOCKED: {S.READY, S.IN_PROGRESS, S.IN_REVIEW, S.MERGED, S.CLOSED},
    S.MERGED: {S.BACKLOG, S.IN_REVIEW},  # a revert is in review, and ends in the backlog
    S.CLOSED: {S.BACKLOG, S.READY, S.MERGED},
}
MAY_HOLD_WORKTREE = {S.IN_PROGRESS, S.IN_REVIEW}
UNDER_REVIEW = {S.IN_REVIEW, S.AWAITING_APPROVAL}
FINISHED = {S.MERGED, S.CLOSED}
ACTIVE = set(Status) - FINISHED - {S.BACKLOG}
REVIEW_LABEL, PLAN_LABEL = "forge:review", "plan-first"


def status_label(status: str) -> str:
    """The label that shows a status on the host."""
    return f"forge:{status.replace('_', '-')}"


class IllegalMove(Exception):
    pass


def check_move(old: Status, new: Status) -> None:
    if new not in TRANSITIONS[old]:
        raise IllegalMove(f"A ticket that is {old} cannot become {new}.")


class Kind(StrEnum):
    """What a pull request is for. kinds.py has the policy of each.

    A ticket has the kind of its pull requests, but a revert belongs to the ticket of the issue that it undoes. Any
    ticket but an issue's is a pull request alone, and starts in review.
    """

    ISSUE = "issue"
    REVERT = "revert"
    DEPENDENCY = "dependency"
    PROMOTION = "promotion"
    CATCH_UP = "catch_up"  # brings the base up to date with the branch that it is promoted to
    RELEASE = "release"
    BOOTSTRAP = "bootstrap"
    ADOPTED = "adopted"  # a person's, which Forge takes through the loop
    REVIEW_ONLY = "review_only"  # a person's, which Forge only reviews
    TRAIN = "train"  # carries several approved changes


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


class Stage(StrEnum):
    """How far development has come. The ticket stores each stage, so a crash repeats one at most."""

    PREPARE = "prepare"
    AGENT = "agent"
    DOCS = "docs"
    GATES = "gates"
    PUBLISH = "publish"


class Repair(StrEnum):
    """What an agent is sent back to mend in work that was pushed."""

    CI = "ci"
    REVIEW = "review"
    CONFLICT = "conflict"


class Budget(StrEnum):
    """The counted budgets. Each value names a setting."""

    ATTEMPTS = "dev_attempts"
    GATE_FIXES = "gate_fixes"
    ROUNDS = "review_rounds"
    CONFLICTS = "conflict_fixes"
    RESUMES = "resumes"
    RUNS = "ticket_runs"
    DOLLARS = "ticket_usd"


def budget_for(repair: Repair | None) -> Budget:
    """What a piece of development is paid from."""
    if repair is None:
        return Budget.ATTEMPTS
    return Budget.CONFLICTS if repair is Repair.CONFLICT else Budget.ROUNDS


class Cause(StrEnum):
    """Why a ticket is blocked."""

    QUESTION = "question"
    ANSWER = "answer"  # the developer has answered, and changed nothing
    PLAN = "plan"  # the developer's plan awaits approval
    ATTEMPTS = "attempts"
    ROUNDS = "rounds"
    CONFLICTS = "conflicts"
    TIMEOUTS = "timeouts"
    SPEND = "spend"
    CI = "ci"
    RED = "red"
    STALLED = "stalled"
    VERDICT = "verdict"
    MERGE = "merge"
    ERROR = "error"
    OWNER = "owner"
    BRANCH = "branch"  # somebody else's branch has its name, or is in the way of it
    REQUEST = "request"  # Forge itself needs the owner to do something


AWAIT_A_REPLY = (Cause.ANSWER, Cause.PLAN)  # any word from a person goes to the developer, with no triage
SAID_BY_THE_DEVELOPER = (Cause.QUESTION, *AWAIT_A_REPLY)
NO_FAILURES = (*SAID_BY_THE_DEVELOPER, Cause.OWNER, Cause.BRANCH, Cause.REQUEST)

CAUSE_WITHOUT_AN_AGENT = {Repair.CI: Cause.RED, Repair.REVIEW: Cause.OWNER, Repair.CONFLICT: Cause.CONFLICTS}
CAUSE_WHEN_SPENT = {Budget.ATTEMPTS: Cause.ATTEMPTS, Budget.ROUNDS: Cause.ROUNDS, Budget.CONFLICTS: Cause.CONFLICTS}
AWAITED = {Cause.QUESTION: "answer", Cause.ANSWER: "reply", Cause.PLAN: "plan_approval"}


def awaits(status: str, cause: str) -> str | None:
    """What a ticket needs from the owner, as JSON names it."""
    if status == Status.BLOCKED:
        return AWAITED.get(Cause(cause or Cause.ERROR), "help")
    return "approval" if status == Status.AWAITING_APPROVAL else None
