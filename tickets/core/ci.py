"""When Forge believes what a host's checks say: a red may be flaky or the base's fault, and a green may be early."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from tickets.core.checks import CI, Check, Demands, combine, describe
from tickets.core.text import one_line

LATE_CHECKS = "all checks passed, but late ones may still start"


class StandIn(StrEnum):
    """Why the gates stand in for a host's CI that has started no check."""

    SKIPPED = "skipped"  # `ci_skips` expects none for these files
    ABSENT = "absent"  # none came in `no_checks_seconds`


@dataclass(frozen=True)
class Reading:
    """What the checks on one head come to."""

    state: CI
    summary: str
    needs_person: bool = False
    may_grow: bool = False  # no check is required, so a late one may still come
    excused: bool = False  # all of its failed checks failed on the base too
    report: str = ""  # the failed jobs and the ends of their logs
    remarks: str = ""  # on the checks that decide nothing
    has_checks: bool = True
    stand_in: StandIn | None = None


def failed(checks: Sequence[Check]) -> list[Check]:
    return [check for check in checks if check.state is CI.RED]


def may_be_flaky(checks: Sequence[Check], was: CI, *, has_rerun: bool) -> bool:
    """Only a head's first failure is suspected of being flaky."""
    return bool(failed(checks)) and not has_rerun and was is not CI.RED


def can_run_again(checks: Sequence[Check]) -> bool:
    """A host runs jobs again only when all have finished."""
    return not any(check.is_running for check in checks)


def as_pending(checks: Sequence[Check]) -> list[Check]:
    return [replace(check, state=CI.PENDING, needs_person=False, could_not_run=False) for check in checks]


def without_old_failures(checks: Sequence[Check], rerun_jobs: Collection[str]) -> list[Check]:
    """For a moment, a host can still show the failure of a job that is being run again."""
    return [replace(c, state=CI.PENDING) if c.state is CI.RED and c.job_id in rerun_jobs else c for c in checks]


def needs_host_rules(checks: Sequence[Check], advisory: Sequence[str], was: CI, *, before_merge: bool) -> bool:
    """The branch's rules cost requests, so they are read only when they could change the result."""
    demands = Demands(advisory=advisory)
    if any(check.failure_allowed or (check.state is CI.RED and demands.is_advisory(check)) for check in checks):
        return True
    if checks and not demands.counted(checks):
        return True
    return combine(demands.counted(checks), ()) is CI.GREEN and (was is not CI.GREEN or before_merge)


def read(checks: Sequence[Check], required: Sequence[str], remarks: Sequence[str] = ()) -> Reading:
    state = combine(checks, required)
    needs_person = state is CI.PENDING and any(check.needs_person for check in checks)
    summary = "the checks that count passed" if remarks and state is CI.GREEN else describe(checks, required)
    reading = Reading(state, one_line(summary, 700), needs_person, may_grow=not required, has_checks=bool(checks))
    return replace(reading, remarks=one_line("; ".join(remarks), 700))


def stand_in_for(waited: timedelta, patience: timedelta, was: StandIn | None, *, is_skipped: bool) -> StandIn | None:
    """For a head without checks. Giving up on them lasts, though CI's clock starts again after an outage or a hold."""
    if is_skipped:
        return StandIn.SKIPPED
    return StandIn.ABSENT if was is StandIn.ABSENT or waited >= patience else None


def compared_with_base(red: Reading, checks: Sequence[Check], fails_there: bool | None, waits_used: int) -> Reading:
    """`fails_there` is None while the same checks still run on the base. That is waited for, until CI times out."""
    if fails_there is None and not waits_used:
        summary = f"{red.summary}, but has not finished on the base, where it may too"
        return replace(red, state=CI.PENDING, summary=summary, needs_person=any(c.needs_person for c in checks))
    return replace(red, excused=bool(fails_there))


def unsettled_until(
    reading: Reading, was: CI, green_since: datetime | None, settle: timedelta, now: datetime
) -> datetime | None:
    """The moment from which a new green counts, or None if it counts already."""
    is_new_green = reading.state is CI.GREEN and was is not CI.GREEN
    if green_since and is_new_green and reading.may_grow and now < green_since + settle:
        return green_since + settle
    return None


def restarts_the_timeout(was: CI, state: CI, *, needed_person: bool) -> bool:
    """CI's time runs from when it became pending, and not while a person has to start it."""
    return (state is CI.PENDING and was is not CI.PENDING) or needed_person
