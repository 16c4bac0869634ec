"""The one classifier: which kind of development a ticket is due for, if any."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, assert_never

from tickets.core.lifecycle import Repair, Stage, Status


@dataclass(frozen=True)
class ArmedFix:
    """Has a worktree, and feedback to act on."""

    repair: Repair
    stage: ClassVar[Stage] = Stage.PREPARE


@dataclass(frozen=True)
class IdleResume:
    """Has a worktree, and its work was interrupted."""

    stage: Stage
    repair: Repair | None = None


@dataclass(frozen=True)
class New:
    """Needs a worktree: for the first time, or after parking."""

    parked: bool
    priority: int
    stage: Stage = Stage.PREPARE
    repair: Repair | None = None


# Every mode says at which stage development starts, and what it repairs, if anything.
Mode = ArmedFix | IdleResume | New


class ModeName(StrEnum):
    ARMED_FIX_CI = "armed-fix-ci"
    ARMED_FIX_REVIEW = "armed-fix-review"
    ARMED_FIX_CONFLICT = "armed-fix-conflict"
    IDLE_RESUME = "idle-resume"
    NEW = "new"


@dataclass(frozen=True)
class DevelopmentFacts:
    """All that the classifier may know of a ticket."""

    status: Status
    stage: Stage = Stage.PREPARE
    repair: Repair | None = None
    has_worktree: bool = False
    has_saved_work: bool = False
    taken_over: bool = False
    priority: int = 0


def classify(facts: DevelopmentFacts) -> Mode | None:
    if facts.taken_over or facts.status not in (Status.READY, Status.IN_PROGRESS):
        return None
    if not facts.has_worktree:
        return New(facts.has_saved_work, facts.priority, facts.stage, facts.repair)
    if facts.repair and facts.stage is Stage.PREPARE:
        return ArmedFix(facts.repair)
    return IdleResume(facts.stage, facts.repair)


def name_of(mode: Mode) -> ModeName:
    match mode:
        case ArmedFix(repair):
            return ModeName(f"armed-fix-{repair}")
        case IdleResume():
            return ModeName.IDLE_RESUME
        case New():
            return ModeName.NEW
        case _:
            assert_never(mode)


def mode_named(name: ModeName, facts: DevelopmentFacts) -> Mode:
    """The mode that was stored under `name`. Classifying again would not do: a `new` ticket has its worktree by now."""
    match name:
        case ModeName.NEW:
            return New(facts.has_saved_work, facts.priority, facts.stage, facts.repair)
        case ModeName.IDLE_RESUME:
            return IdleResume(facts.stage, facts.repair)
        case ModeName.ARMED_FIX_CI | ModeName.ARMED_FIX_REVIEW | ModeName.ARMED_FIX_CONFLICT:
            return ArmedFix(Repair(name.removeprefix("armed-fix-")))
        case _:
            assert_never(name)
