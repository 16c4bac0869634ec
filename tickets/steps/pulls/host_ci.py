"""Reads the host's CI on a pull request's head, and records it."""

from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from agents.secrets.detection import scrub
from tickets.core import ci
from tickets.core.checks import CI, Check, describe
from tickets.core.lifecycle import Repair
from tickets.core.text import shorten, visible
from tickets.hosts.base import HostError
from tickets.models.fields import lines
from tickets.runtime.context import StepContext
from tickets.state import transitions
from tickets.steps.sync import base_branch

MOST_LOGS = 3


def read(context: StepContext, *, before_merge: bool) -> ci.Reading:
    checks = _after_a_rerun(context, context.host.checks(context.pull.head, context.pull.number))
    pull = context.pull
    needs_names = ci.needs_required_names(checks, CI(pull.ci), before_merge=before_merge)
    reading = ci.read(checks, context.host.protection(pull.base).required_checks if needs_names else ())
    if (reading.state, reading.summary) == (pull.ci, pull.ci_summary):
        return replace(reading, report=pull.ci_report, excused=pull.ci_excused)
    if failed := ci.failed(checks):
        fails_there = base_branch.excuses(context, base_branch.failed_names(failed))
        reading = ci.compared_with_base(reading, checks, fails_there, pull.ci_waits_used)
    if reading.state is not CI.RED:
        return reading
    return replace(reading, report="\n\n".join(_report(context, check) for check in failed[:MOST_LOGS]))


def _after_a_rerun(context: StepContext, checks: list[Check]) -> list[Check]:
    """With `rerun_flaky`, a head's first failure is not believed."""
    was, has_rerun = CI(context.pull.ci), bool(context.pull.rerun_jobs)
    if context.project.rerun_flaky and ci.may_be_flaky(checks, was, has_rerun=has_rerun):
        if not ci.can_run_again(checks):
            return ci.as_pending(checks)
        if context.host.rerun(failed := ci.failed(checks)):
            with context.writing():
                context.pull.rerun_jobs = "".join(f"{check.job_id}\n" for check in failed)
                transitions.record(context.ticket, f"Running again, in case it is flaky: {describe(failed, ())}.")
    return ci.without_old_failures(checks, lines(context.pull.rerun_jobs))


def _report(context: StepContext, check: Check) -> str:
    try:
        log = context.host.job_log(check)
    except HostError as error:  # the repair can do without it
        log = f"(Its log could not be read: {error})"
    return visible(scrub(f"{check.name} failed. {shorten(check.description, 2000)}\n{check.url}\n\n{log}")).strip()


def record(context: StepContext, reading: ci.Reading) -> None:
    """Call it inside `writing()`."""
    pull, now, was = context.pull, timezone.now(), CI(context.pull.ci)
    pull.green_since = (pull.green_since or now) if reading.state is CI.GREEN else None
    settle = timedelta(seconds=context.project.ci_settle_seconds)
    if settled_at := ci.unsettled_until(reading, was, pull.green_since, settle, now):
        reading = replace(reading, state=CI.PENDING, summary=ci.LATE_CHECKS)
        pull.poll_at = min(pull.poll_at, settled_at)
    if settled_at or ci.restarts_the_timeout(was, reading.state, needed_person=pull.ci_needs_person):
        pull.ci_since = now
    pull.ci, pull.ci_summary, pull.ci_report = reading.state, reading.summary, reading.report
    pull.ci_needs_person, pull.ci_excused = reading.needs_person, reading.excused
    if pull.ci != was and pull.ci != CI.PENDING:
        pull.idle_since = None
        if pull.ci == CI.GREEN and context.ticket.repair in ("", Repair.CI):
            transitions.reconsider_block(context.ticket, "Its pull request's CI is now green.")
        else:
            transitions.ask_for_triage(context.ticket, f"Its pull request's CI is now {pull.ci}.")
