"""The kinds of step, and what each one occupies while it runs."""

from enum import Enum, StrEnum, auto


class Step(StrEnum):
    """The values are stored in jobs and shown to the owner, so they never change."""

    SYNC = "sync"
    DELIVER = "deliver"
    PREFLIGHT = "preflight"
    DEVELOP = "develop"
    RESTORE_WORKTREE = "restore"
    FREE_WORKTREE = "release"
    WATCH = "watch"
    CHECK = "check"
    REVIEW = "review"
    MERGE = "merge"
    UPDATE = "update"
    REPLAY = "replay"
    TRIAGE = "triage"
    TIDY = "tidy"
    NOTIFY = "notify"
    PLAN = "plan"
    RETROSPECT = "retrospect"
    MERGE_NOTE = "remember"
    PROMOTE = "promote"
    TAG = "tag"


READ_ONLY_AGENT_STEPS = {Step.REVIEW, Step.TRIAGE, Step.PLAN, Step.RETROSPECT}


class Pool(Enum):
    WORKTREE = auto()  # capped by the slots
    CHECKOUT = auto()  # slow work in a temporary checkout
    SHORT = auto()  # over in seconds


def pool_of(step: Step) -> Pool:
    if step is Step.DEVELOP:
        return Pool.WORKTREE
    return Pool.CHECKOUT if step in (Step.PREFLIGHT, Step.CHECK, *READ_ONLY_AGENT_STEPS) else Pool.SHORT


OFFLINE = {Step.RESTORE_WORKTREE, Step.FREE_WORKTREE, Step.TIDY, Step.MERGE_NOTE}
POLLS = {Step.SYNC, Step.WATCH}
LONGEST_BACKOFF = 60
FAILURES_THAT_ALERT = 8  # about three minutes


def backoff_seconds(failures: int) -> float:
    return float(min(2 ** min(failures - 1, 10), LONGEST_BACKOFF))
