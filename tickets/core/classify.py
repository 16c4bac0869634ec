"""The one classifier: which kind of development a ticket is due for, if any."""

from dataclasses import dataclass
from enum import StrEnum
from typing import assert_never

from tickets.core.lifecycle import Repair, Stage, Status


@dataclass(frozen=True)
class ArmedFix:
    """Has a worktree, and feedback to act on."""

    repair: Repair


@dataclass(frozen=True)
class IdleResume:
    """Has a worktree, and its work was interrupted."""

    stage: Stage


@dataclass(frozen=True)
class New:
    """Needs a worktree: for the first time, or after parking."""

    parked: bool
    priority: int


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
        return New(parked=facts.has_saved_work, priority=facts.priority)
    if facts.repair and facts.stage is Stage.PREPARE:
        return ArmedFix(facts.repair)
    return IdleResume(facts.stage)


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
