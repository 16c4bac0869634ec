"""Reads the host's CI on a pull request's head, and records it."""

from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from agents.secrets.detection import scrub
from tickets.changes import host_checks
from tickets.core import ci
from tickets.core.checks import CI, Check, describe
from tickets.core.evidence import Paths
from tickets.core.lifecycle import Repair
from tickets.core.text import shorten, visible
from tickets.hosts.base import HostError
from tickets.models import Event
from tickets.models.fields import lines
from tickets.runtime.context import StepContext
from tickets.state import transitions
from tickets.steps.sync import base_branch

MOST_LOGS = 3
STAND_IN_EVENTS = {
    ci.StandIn.SKIPPED: "ci_skips covers all of its files, so the gates stand in for CI.",
    ci.StandIn.ABSENT: "CI did not run: no check that counts has started. The gates stand in, and the owner decides.",
    "": "A check has started after all, and counts.",
}


def read(context: StepContext, *, before_merge: bool, conflicted: bool) -> ci.Reading:
    every_check = context.host.checks(context.pull.head, context.pull.number)
    pull, demands = context.pull, host_checks.demands_of_project(context.project)
    # No CI starts on a conflict, and the update that follows gets its own.
    stand_in = None if demands.counted(every_check) or conflicted else _stand_in(context)
    may_be_wrong = stand_in and (before_merge or stand_in != pull.stand_in)
    if may_be_wrong or ci.needs_host_rules(every_check, demands.advisory, _was(context), before_merge=before_merge):
        demands = host_checks.demands_on(context.project, context.host, pull.base)
    checks = _after_a_rerun(context, demands.counted(every_check))
    pull, reading = context.pull, ci.read(checks, demands.required, demands.remarks(every_check))
    if stand_in and not (checks or demands.required or demands.all_required):
        return replace(reading, stand_in=stand_in)
    if (reading.state, reading.summary) == (pull.ci, pull.ci_summary):
        return replace(reading, report=pull.ci_report, excused=pull.ci_excused)
    if failed := ci.failed(checks):
        fails_there = base_branch.excuses(context, base_branch.failed_names(failed))
        reading = ci.compared_with_base(reading, checks, fails_there, pull.ci_waits_used)
    if reading.state is not CI.RED:
        return reading
    return replace(reading, report="\n\n".join(_report(context, check) for check in failed[:MOST_LOGS]))


def _was(context: StepContext) -> CI:
    """What the host's checks came to at the last look. The result of gates that stand in is not theirs."""
    return CI.PENDING if context.pull.stand_in else CI(context.pull.ci)


def _stand_in(context: StepContext) -> ci.StandIn | None:
    pull, project = context.pull, context.project
    waited = timezone.now() - pull.ci_since + timedelta(seconds=pull.ci_waits_used * project.ci_timeout_seconds)
    was = ci.StandIn(pull.stand_in) if pull.stand_in else None
    return ci.stand_in_for(waited, timedelta(seconds=project.no_checks_seconds), was, is_skipped=_is_skipped(context))


def _is_skipped(context: StepContext) -> bool:
    """Without gates nothing would test the change. And a check on an earlier head shows that CI does not skip it."""
    if not (context.project.ci_skips and context.project.gates) or context.pull.had_checks:
        return False
    skipped = Paths(lines(context.project.ci_skips))
    changed = [path for paths in context.pull.files.values_list("path", "old_path") for path in paths if path]
    return bool(changed) and all(path in skipped for path in changed)


def _after_a_rerun(context: StepContext, checks: list[Check]) -> list[Check]:
    """With `rerun_flaky`, a head's first failure is not believed."""
    was, has_rerun = _was(context), bool(context.pull.rerun_jobs)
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
    context.pull.ci_remarks = reading.remarks
    context.pull.had_checks |= reading.has_checks
    _follow_stand_in(context, reading)
    if reading.stand_in:
        return  # the gates' result stands
    pull, now, was = context.pull, timezone.now(), CI(context.pull.ci)
    if reading.needs_person and not pull.ci_needs_person:
        transitions.record(context.ticket, f"CI needs you: {reading.summary}.", kind=Event.Kind.TROUBLE)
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


def _follow_stand_in(context: StepContext, reading: ci.Reading) -> None:
    pull, stand_in = context.pull, reading.stand_in or ""
    if bool(stand_in) != bool(pull.stand_in):
        pull.ci, pull.ci_summary, pull.ci_report, pull.ci_excused = CI.PENDING, reading.summary, "", False
        pull.ci_needs_person, pull.green_since = False, None
        pull.ci_since = timezone.now() if reading.has_checks else pull.ci_since
        if stand_in or reading.has_checks:
            transitions.record(context.ticket, STAND_IN_EVENTS[stand_in])
    pull.stand_in = stand_in
    if stand_in == ci.StandIn.ABSENT and not pull.ci_is_absent:
        pull.ci_is_absent, pull.approved_content = True, ""  # whoever approved it counted on CI
        pull.approvals_are_stale = True
    elif reading.has_checks or stand_in == ci.StandIn.SKIPPED:
        pull.ci_is_absent = False
