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
    PREVIEW = "preview"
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
    TRY_RECIPE = "recipe"
    MEND_RECIPE = "mend"
    TRAIN = "train"
    FILE = "file"


READ_ONLY_AGENT_STEPS = {Step.REVIEW, Step.TRIAGE, Step.PLAN, Step.RETROSPECT, Step.MEND_RECIPE}


class Pool(Enum):
    WORKTREE = auto()  # capped by the slots
    CHECKOUT = auto()  # slow work in a temporary checkout
    SHORT = auto()  # over in seconds


def pool_of(step: Step) -> Pool:
    if step is Step.DEVELOP:
        return Pool.WORKTREE
    in_a_checkout = (Step.PREFLIGHT, Step.TRY_RECIPE, Step.CHECK, Step.PREVIEW, *READ_ONLY_AGENT_STEPS)
    return Pool.CHECKOUT if step in in_a_checkout else Pool.SHORT


OFFLINE = {Step.RESTORE_WORKTREE, Step.FREE_WORKTREE, Step.TIDY, Step.MERGE_NOTE}
POLLS = {Step.SYNC, Step.WATCH}
LONGEST_BACKOFF = 60
LONGEST_WAIT_FOR_GATES = 900
FAILURES_THAT_ALERT = 8  # about three minutes


def backoff_seconds(failures: int) -> float:
    return float(min(2 ** min(failures - 1, 10), LONGEST_BACKOFF))


def seconds_to_next_gates(tries: int) -> float:
    """After gates have failed on the base too. A try runs them twice, so it backs off further than a request does."""
    return float(min(2 ** min(tries, 10), LONGEST_WAIT_FOR_GATES))
