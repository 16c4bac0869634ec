"""Reads the host's CI on a pull request's head, and records it."""

from dataclasses import dataclass, replace
from datetime import timedelta

from django.utils import timezone

from agents.secrets.detection import scrub
from tickets.core.checks import CI, Check, combine, describe
from tickets.core.lifecycle import Repair
from tickets.core.text import one_line, shorten, visible
from tickets.hosts.base import HostError
from tickets.models.fields import lines
from tickets.runtime.context import StepContext
from tickets.state import transitions
from tickets.steps.sync import base_branch

MOST_LOGS = 3


@dataclass(frozen=True)
class Verdict:
    """CI's, on one head."""

    state: CI
    summary: str
    report: str
    needs_person: bool
    settles: bool  # no check is required, so a late one may still come
    excused: bool


def read(context: StepContext, *, before_merge: bool) -> Verdict:
    checks = _after_a_rerun(context, context.host.checks(context.pull.head, context.pull.number))
    pull = context.pull
    would_turn_green = combine(checks, ()) is CI.GREEN and (pull.ci != CI.GREEN or before_merge)
    required = context.host.protection(pull.base).required_checks if would_turn_green else ()
    state, summary = combine(checks, required), one_line(describe(checks, required), 500)
    report, excused = pull.ci_report, pull.ci_excused
    if (state, summary) != (pull.ci, pull.ci_summary):
        failed = [check for check in checks if check.state is CI.RED]
        excuse = bool(failed) and base_branch.excuses(context, base_branch.failed_names(failed))
        if excuse is None and not pull.ci_waits_used:
            state, summary, failed = CI.PENDING, f"{summary}, but has not finished on the base, where it may too", []
        report, excused = "\n\n".join(_report(context, check) for check in failed[:MOST_LOGS]), bool(excuse)
    needs_person = state is CI.PENDING and any(check.needs_person for check in checks)
    return Verdict(state, summary, report, needs_person, settles=not required, excused=excused)


def _after_a_rerun(context: StepContext, checks: list[Check]) -> list[Check]:
    """With `rerun_flaky`, a head's first failure is not believed."""
    failed = [check for check in checks if check.state is CI.RED]
    if failed and context.project.rerun_flaky and not context.pull.rerun_jobs and context.pull.ci != CI.RED:
        if any(check.state is CI.PENDING and not check.needs_person for check in checks):
            return [replace(check, state=CI.PENDING) for check in checks]  # a host re-runs only what has finished
        if context.host.rerun(failed):
            with context.writing():
                context.pull.rerun_jobs = "".join(f"{check.job_id}\n" for check in failed)
                transitions.record(context.ticket, f"Running again, in case it is flaky: {describe(failed, ())}.")
    rerun = lines(context.pull.rerun_jobs)  # the host can still show these for a moment
    return [
        replace(check, state=CI.PENDING) if check.job_id in rerun and check in failed else check for check in checks
    ]


def _report(context: StepContext, check: Check) -> str:
    try:
        log = context.host.job_log(check)
    except HostError as error:  # the repair can do without it
        log = f"(Its log could not be read: {error})"
    return visible(scrub(f"{check.name} failed. {shorten(check.description, 2000)}\n{check.url}\n\n{log}")).strip()


def record(context: StepContext, verdict: Verdict) -> None:
    pull, now, was = context.pull, timezone.now(), context.pull.ci
    pull.green_since = (pull.green_since or now) if verdict.state is CI.GREEN else None
    pull.ci, pull.ci_summary, pull.ci_report = verdict.state, verdict.summary, verdict.report
    if pull.green_since and verdict.settles and was != CI.GREEN:
        settled_at = pull.green_since + timedelta(seconds=context.project.ci_settle_seconds)
        if now < settled_at:
            pull.ci, pull.ci_summary = CI.PENDING, "all checks passed, but late ones may still start"
            pull.poll_at, pull.ci_since = min(pull.poll_at, settled_at), now
    if (pull.ci == CI.PENDING and was != CI.PENDING) or pull.ci_needs_person:
        pull.ci_since = now
    pull.ci_needs_person, pull.ci_excused = verdict.needs_person, verdict.excused
    if pull.ci != was and pull.ci != CI.PENDING:
        pull.idle_since = None
        if pull.ci == CI.GREEN and context.ticket.repair in ("", Repair.CI):
            transitions.reconsider_block(context.ticket, "Its pull request's CI is now green.")
        else:
            transitions.ask_for_triage(context.ticket, f"Its pull request's CI is now {pull.ci}.")
