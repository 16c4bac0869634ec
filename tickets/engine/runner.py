"""Runs one step, and turns whatever it raises into a back-off or a block."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django import db
from django.db.models import F, Q
from django.utils import timezone

from agents.git.clone import RemoteDown
from agents.git.objects import shared_readers
from agents.git.runner import GitError
from agents.process import Stopped
from agents.sandbox import SandboxError
from agents.secrets.redaction import redact
from tickets.core.lifecycle import ACTIVE, Cause, Status
from tickets.core.steps import FAILURES_THAT_ALERT, OFFLINE, Step, backoff_seconds
from tickets.core.text import one_line
from tickets.hosts.base import BadToken, HostError, Unavailable
from tickets.models import Event, Pause, Project, StepRequest, Worker
from tickets.notify import sender
from tickets.runtime import jobs, logs, pacing, workers
from tickets.runtime.context import Blocked, Interrupted, StepContext
from tickets.state import transitions
from tickets.steps.develop import stages, triage
from tickets.steps.gates import in_place_of_ci
from tickets.steps.preview import compare
from tickets.steps.project import (
    draft_tickets,
    file_ticket,
    housekeeping,
    mend_recipe,
    merge_note,
    preflight,
    promote,
    recipe_trials,
    release,
    retrospect,
    train_departure,
)
from tickets.steps.pulls import merge, review, update, watch
from tickets.steps.sync import deliver, issues

log = logging.getLogger(__name__)


def _develop(context: StepContext) -> None:
    if mode := context.ticket.typed_mode():  # it has none if it has left development since the job was queued
        stages.develop(context, mode)


STEPS: dict[Step, Callable[[StepContext], object]] = {
    Step.SYNC: issues.sync,
    Step.DELIVER: deliver.deliver,
    Step.PREFLIGHT: preflight.preflight,
    Step.DEVELOP: _develop,
    Step.RESTORE_WORKTREE: housekeeping.restore_worktree,
    Step.FREE_WORKTREE: housekeeping.free_worktree,
    Step.WATCH: watch.watch,
    Step.CHECK: in_place_of_ci.check_head,
    Step.PREVIEW: compare.preview,
    Step.REVIEW: review.review,
    Step.MERGE: merge.merge,
    Step.UPDATE: update.update,
    Step.REPLAY: update.replay,
    Step.TRIAGE: triage.triage,
    Step.TIDY: housekeeping.tidy,
    Step.NOTIFY: sender.notify,
    Step.PLAN: draft_tickets.plan,
    Step.RETROSPECT: retrospect.retrospect,
    Step.MERGE_NOTE: merge_note.write,
    Step.PROMOTE: promote.promote,
    Step.TAG: release.tag,
    Step.TRY_RECIPE: recipe_trials.try_as_asked,
    Step.MEND_RECIPE: mend_recipe.mend,
    Step.FILE: file_ticket.file_ticket,
    Step.TRAIN: train_departure.depart,
}
DISCONNECTED = (db.OperationalError, db.InterfaceError)
OUTAGES = (Unavailable, BadToken, RemoteDown, *DISCONNECTED)  # retried for ever, and never held against a ticket
EXPECTED = (HostError, GitError, SandboxError, Stopped, OSError, *DISCONNECTED)
FAULTS_THAT_BLOCK = 5


def run(job_id: int) -> None:
    with jobs.claim(job_id) as job, suppress(Interrupted):
        if job and not job.stop_asked:
            with logs.about(str(job.ticket or job.project or "")), shared_readers():
                _run(StepContext(job))


def _run(context: StepContext) -> None:
    try:
        STEPS[Step(context.job.step)](context)
    except Interrupted:
        _leave_unfit_machine(context)
        raise
    except Blocked as blocked:
        with context.writing():
            transitions.block(context.ticket, blocked.cause, str(blocked))
    except Exception as error:
        log.warning("The %s step failed: %s", context.job.step, error, exc_info=not isinstance(error, EXPECTED))
        db.close_old_connections()
        message = one_line(redact(str(error) if isinstance(error, EXPECTED) else repr(error)), 700)
        with context.writing():
            _back_off(context, error, message)
    else:
        with context.writing(even_if_stopped=True):
            _forget_failures(context)
    finally:
        _charge_requests(context)


def _charge_requests(context: StepContext) -> None:
    if context.job.project_id and context.job.step not in OFFLINE:
        with suppress(Project.DoesNotExist, *EXPECTED):  # the step has met the same fault, and has reported it
            pacing.charge(context.project)


def _leave_unfit_machine(context: StepContext) -> None:
    """Where no agent can run, a ticket with nothing to lose does not wait for the owner to mend that."""
    worker, causes = context.job.worker, (Pause.Cause.LOGIN, Pause.Cause.CANNOT_START)
    outages = worker.pauses.filter(Q(project=None) | Q(project=context.job.project_id), cause__in=causes)
    if not (context.job.ticket_id and outages.exists()) or workers.is_main_only(context.project):
        return
    has_help = any(other.is_ticking for other in Worker.objects.exclude(pk=worker.pk))
    if has_help and context.ticket.worker == worker and not context.worktree.uncommitted():
        with context.writing():
            workers.detach_from_worker(context.ticket, f"No agent can run on {worker}, so it goes to another machine.")


def _back_off(context: StepContext, error: Exception, message: str) -> None:
    if isinstance(error, Unavailable) and error.retry_after:
        until = timezone.now() + timedelta(seconds=error.retry_after)
        Project.objects.filter(pk=context.project.pk).update(quiet_until=until, problem=message)
    if context.job.ticket_id:
        _back_off_ticket(context, error, message)
    elif context.job.step_request_id:
        _back_off_step_request(context, message)
    elif context.job.step == Step.PREFLIGHT:
        preflight.back_off(context, message)
    elif context.job.step == Step.SYNC:  # each write in the outbox keeps its own back-off
        _back_off_project(context, error, message)


def _back_off_ticket(context: StepContext, error: Exception, message: str) -> None:
    ticket = context.ticket
    transitions.back_off(ticket, context.job.step, message)
    ticket.faults += not isinstance(error, OUTAGES)
    if isinstance(error, OUTAGES):
        jobs.restart_clocks(ticket.pulls.all())
    can_block = ticket.status in ACTIVE - {Status.BLOCKED} and context.job.step not in OFFLINE and not ticket.taken_over
    if ticket.faults >= FAULTS_THAT_BLOCK and can_block:
        transitions.block(ticket, Cause.ERROR, f"The {context.job.step} step keeps failing. {message}")


def _back_off_step_request(context: StepContext, message: str) -> None:
    for step_request in StepRequest.objects.filter(jobs=context.job):
        step_request.error, step_request.failures = message, step_request.failures + 1
        step_request.due_at = timezone.now() + timedelta(seconds=backoff_seconds(step_request.failures))
        step_request.save()
        if step_request.failures == FAILURES_THAT_ALERT:
            text = f"{step_request.project}: the {step_request.step} step keeps failing. {message}"
            step_request.project.events.create(kind=Event.Kind.TROUBLE, text=text)


def _back_off_project(context: StepContext, error: Exception, message: str) -> None:
    project = Project.objects.get(pk=context.project.pk)
    project.problem, project.failures = message, project.failures + 1
    project.sync_at = timezone.now() + timedelta(seconds=backoff_seconds(project.failures))
    project.save(update_fields=["problem", "failures", "sync_at"])
    if project.failures == (1 if isinstance(error, BadToken) else FAILURES_THAT_ALERT):
        project.events.create(kind=Event.Kind.TROUBLE, text=f"{project}: {message}")


def _forget_failures(context: StepContext) -> None:
    if context.job.ticket_id:
        context.ticket.error = ""
        if context.ticket.failed_step == context.job.step:
            context.ticket.failures = context.ticket.faults = 0
    elif context.job.step_request_id:
        StepRequest.objects.filter(jobs=context.job, due_at__lte=F("jobs__created_at")).delete()
    elif context.job.step == Step.SYNC and context.project.problem:
        Project.objects.filter(pk=context.project.pk).update(problem="", failures=0)
        # The host is back, so nobody sits out the rest of a back-off.
        context.project.tickets.exclude(not_before=None).update(not_before=None)
        context.project.preflights.update(retry_at=None)
