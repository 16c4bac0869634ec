"""Folds a head's checks into green, red or pending."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import StrEnum
from fnmatch import fnmatchcase

FIRST_CHECK_WITHIN = timedelta(minutes=1)  # of a merge, after which its branch is taken to have no CI
MOST_NAMED = 6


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
    needs_person: bool = False  # pending until somebody starts or approves it, or mends what kept it from running
    could_not_run: bool = False  # it needs a person, and `description` has the cause, such as an unpaid bill
    is_cancelled: bool = False  # pending until it is run again
    is_skipped: bool = False  # green, though it tested nothing
    failure_allowed: bool = False  # it failed, and is green because its CI file lets it fail

    @property
    def job_name(self) -> str:
        return without_event(self.name)

    @property
    def is_running(self) -> bool:
        """Whether it will finish by itself."""
        return self.state is CI.PENDING and not (self.needs_person or self.is_cancelled)

    @property
    def awaits_go_ahead(self) -> bool:
        """Whether it waits by design, as a deployment does for its approval."""
        return self.needs_person and not self.could_not_run

    def answers_to(self, pattern: str) -> bool:
        return self.name == pattern or fnmatchcase(self.name, pattern)


@dataclass(frozen=True)
class Demands:
    """Which checks must pass. The host's rules go before the project's `advisory_checks`."""

    required: Sequence[str] = ()  # names, which may be glob patterns
    all_required: bool = False  # the host merges only once CI has run, and all of it has passed
    advisory: Sequence[str] = ()

    def is_advisory(self, check: Check) -> bool:
        names = {check.name.casefold(), check.job_name.casefold()}
        patterns = [pattern.casefold() for pattern in self.advisory]
        is_listed = any(name == pattern or fnmatchcase(name, pattern) for name in names for pattern in patterns)
        return is_listed and not (self.all_required or self._names(check))

    def counted(self, checks: Sequence[Check]) -> list[Check]:
        """The checks that decide. The host does not let a check that it requires fail, whatever the CI file says."""
        kept = [
            replace(check, state=CI.RED) if check.failure_allowed and self._names(check) else check
            for check in checks
            if not (self.is_advisory(check) or self._proves_nothing(check))
        ]
        if any(check.state is CI.RED for check in kept):  # the failure comes first, and may be why others did not run
            return [check for check in kept if not check.could_not_run]
        return [] if all(check.is_skipped and not self._names(check) for check in kept) else kept

    def remarks(self, checks: Sequence[Check]) -> list[str]:
        """What there is to say of the checks that decide nothing."""
        advisory = [check for check in checks if self.is_advisory(check)]
        allowed = [check for check in self.counted(checks) if check.failure_allowed and check.state is CI.GREEN]
        groups = (
            ([check for check in advisory if check.state is CI.RED], "failed, but is advisory"),
            ([check for check in advisory if check.state is CI.PENDING], "has not finished, but is advisory"),
            (allowed, "failed, but is allowed to"),
        )
        return [f"{_listed(group)} {words}" for group, words in groups if group]

    def _proves_nothing(self, check: Check) -> bool:
        """Renovate posts statuses of its own, as for a release's age. They can hold a merge, but are no CI."""
        return check.state is CI.GREEN and check.name.startswith("renovate/") and not self._names(check)

    def _names(self, check: Check) -> bool:
        return any(check.answers_to(name) or check.job_name == without_event(name) for name in self.required)


def without_event(name: str) -> str:
    """Gitea names one job "build (push)" on a branch and "build (pull_request)" on a pull request."""
    return re.sub(r" \((push|pull_request)\)$", "", name)


def missing_checks(checks: Sequence[Check], required: Sequence[str]) -> list[str]:
    """The required names, which may be glob patterns, that no check answers to."""
    return [name for name in required if not any(check.answers_to(name) for check in checks)]


def of_a_branch(checks: Sequence[Check], failed_before: Collection[str] = ()) -> list[Check]:
    """The checks that tell whether a branch is sound. One that awaits a go-ahead says only that it fails no more."""
    kept = [check for check in checks if not check.awaits_go_ahead or check.job_name in failed_before]
    return [replace(check, state=CI.GREEN, needs_person=False) if check.awaits_go_ahead else check for check in kept]


def combine(checks: Sequence[Check], required: Sequence[str]) -> CI:
    states = {check.state for check in checks}
    if CI.RED in states:
        return CI.RED
    if states == {CI.GREEN} and not missing_checks(checks, required):
        return CI.GREEN
    return CI.PENDING


def describe(checks: Sequence[Check], required: Sequence[str]) -> str:
    """What the combined state rests on, in a few words."""
    if failed := [check for check in checks if check.state is CI.RED]:
        return f"{_listed(failed)} failed"
    if kept_back := [check for check in checks if check.could_not_run]:
        cause = kept_back[0].description.rstrip(". ")
        return f"{_listed(kept_back)} could not run ({cause}). Mend that on the host, and run it again there"
    if manual := [check for check in checks if check.needs_person]:
        return f"a person must start {_listed(manual)}"
    if running := [check for check in checks if check.is_running]:
        return f"{_listed(running)} has not finished"
    if cancelled := [check for check in checks if check.is_cancelled]:
        return f"{_listed(cancelled)} was cancelled"
    if missing := missing_checks(checks, required):
        return f"the required check {', '.join(missing)} has not started"
    return "all checks passed" if checks else "no check has started"


def _listed(checks: Sequence[Check]) -> str:
    names = list(dict.fromkeys(check.name for check in checks))
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else "")
