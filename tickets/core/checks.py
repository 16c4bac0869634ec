"""Folds a head's checks into green, red or pending."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from fnmatch import fnmatchcase

FIRST_CHECK_WITHIN = timedelta(minutes=1)  # of a merge, after which its branch is taken to have no CI


class CI(StrEnum):
    GREEN = "green"
    RED = "red"
    PENDING = "pending"


@dataclass(frozen=True)
class Check:
    """The latest run of one check. A state that a host adapter does not know is pending."""

    name: str
    state: CI
    description: str = ""
    url: str = ""
    job_id: str = ""  # what the host needs to fetch its log or run it again
    needs_person: bool = False  # pending until somebody starts or approves it


def missing_checks(checks: Sequence[Check], required: Sequence[str]) -> list[str]:
    """The required names, which may be glob patterns, that no check answers to."""
    return [name for name in required if not any(c.name == name or fnmatchcase(c.name, name) for c in checks)]


def combine(checks: Sequence[Check], required: Sequence[str]) -> CI:
    states = {check.state for check in checks}
    if CI.RED in states:
        return CI.RED
    if states == {CI.GREEN} and not missing_checks(checks, required):
        return CI.GREEN
    return CI.PENDING


def describe(checks: Sequence[Check], required: Sequence[str]) -> str:
    """What the combined state rests on, in a few words."""
    if failed := [check.name for check in checks if check.state is CI.RED]:
        return f"{', '.join(failed)} failed"
    if manual := [check.name for check in checks if check.needs_person]:
        return f"a person must start {', '.join(manual)}"
    if running := [check.name for check in checks if check.state is CI.PENDING]:
        return f"{', '.join(running)} has not finished"
    if missing := missing_checks(checks, required):
        return f"the required check {', '.join(missing)} has not started"
    return "all checks passed" if checks else "no check has started"
