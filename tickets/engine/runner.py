"""Runs one step, and turns whatever it raises into a back-off or a block."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django import db
from django.db.models import F, Q
from django.utils import timezone

from agents.git.clone import RemoteDown
from agents.git.runner import GitError
from agents.process import Stopped
from agents.sandbox import SandboxError
from agents.secrets.redaction import redact
from tickets.core.lifecycle import ACTIVE, Cause, Status
from tickets.core.steps import FAILURES_THAT_ALERT, OFFLINE, Step, backoff_seconds
from tickets.core.text import one_line
from tickets.hosts.base import BadToken, HostError, Unavailable
from tickets.models import Chore, Event, Pause, Project, Worker
from tickets.notify import sender
from tickets.runtime import jobs, logs, workers
from tickets.runtime.context import Assignment, Blocked, Interrupted
from tickets.state import transitions
from tickets.steps.develop import stages, triage
from tickets.steps.gates import commands
from tickets.steps.project import draft_tickets, housekeeping, merge_note, preflight, promote, release, retrospect
from tickets.steps.pulls import merge, review, update, watch
from tickets.steps.sync import deliver, issues

log = logging.getLogger(__name__)

STEPS: dict[Step, Callable[[Assignment], object]] = {
    Step.SYNC: issues.sync,
    Step.DELIVER: deliver.deliver,
    Step.PREFLIGHT: preflight.preflight,
    Step.DEVELOP: stages.develop,
    Step.RESTORE: housekeeping.restore,
    Step.RELEASE: housekeeping.release,
    Step.WATCH: watch.watch,
    Step.CHECK: commands.check_head,
    Step.REVIEW: review.review,
    Step.MERGE: merge.merge,
    Step.UPDATE: update.update,
    Step.REPLAY: update.replay,
    Step.TRIAGE: triage.triage,
    Step.TIDY: housekeeping.tidy,
    Step.NOTIFY: sender.notify,
    Step.PLAN: draft_tickets.plan,
    Step.RETROSPECT: retrospect.retrospect,
    Step.REMEMBER: merge_note.remember,
    Step.PROMOTE: promote.promote,
    Step.TAG: release.tag,
}
DISCONNECTED = (db.OperationalError, db.InterfaceError)
OUTAGES = (Unavailable, BadToken, RemoteDown, *DISCONNECTED)  # retried for ever, and never held against a ticket
EXPECTED = (HostError, GitError, SandboxError, Stopped, OSError, *DISCONNECTED)
FAULTS_THAT_BLOCK = 5


def run(job_id: int) -> None:
    with jobs.claim(job_id) as job, suppress(Interrupted):
        if job and not job.stop_asked:
            with logs.about(str(job.ticket or job.project or "")):
                _run(Assignment(job))


def _run(work: Assignment) -> None:
    try:
        STEPS[Step(work.job.step)](work)
    except Interrupted:
        _leave_unfit_machine(work)
        raise
    except Blocked as blocked:
        with work.writing():
            transitions.block(work.ticket, blocked.cause, str(blocked))
    except Exception as error:
        log.warning("The %s step failed: %s", work.job.step, error, exc_info=not isinstance(error, EXPECTED))
        db.close_old_connections()
        message = one_line(redact(str(error) if isinstance(error, EXPECTED) else repr(error)), 700)
        with work.writing():
            _back_off(work, error, message)
    else:
        with work.writing(even_if_stopped=True):
            _forget_failures(work)


def _leave_unfit_machine(work: Assignment) -> None:
    """Where no agent can run, a ticket with nothing to lose does not wait for the owner to mend that."""
    worker, causes = work.job.worker, (Pause.Cause.LOGIN, Pause.Cause.CANNOT_START)
    outages = worker.pauses.filter(Q(project=None) | Q(project=work.job.project_id), cause__in=causes)
    if not (work.job.ticket_id and outages.exists()) or workers.is_main_only(work.project):
        return
    has_help = any(other.is_ticking for other in Worker.objects.exclude(pk=worker.pk))
    if has_help and work.ticket.worker == worker and not work.worktree.uncommitted():
        with work.writing():
            workers.let_go(work.ticket, f"No agent can run on {worker}, so it goes to another machine.")


def _back_off(work: Assignment, error: Exception, message: str) -> None:
    if isinstance(error, Unavailable) and error.retry_after:
        until = timezone.now() + timedelta(seconds=error.retry_after)
        Project.objects.filter(pk=work.project.pk).update(quiet_until=until, problem=message)
    if work.job.ticket_id:
        _back_off_ticket(work, error, message)
    elif work.job.chore_id:
        _back_off_chore(work, message)
    elif work.job.step == Step.PREFLIGHT:
        preflight.back_off(work, message)
    elif work.job.step == Step.SYNC:  # each write in the outbox keeps its own back-off
        _back_off_project(work, error, message)


def _back_off_ticket(work: Assignment, error: Exception, message: str) -> None:
    ticket = work.ticket
    transitions.back_off(ticket, work.job.step, message)
    ticket.faults += not isinstance(error, OUTAGES)
    if isinstance(error, OUTAGES):
        jobs.restart_clocks(ticket.pulls.all())
    can_block = ticket.status in ACTIVE - {Status.BLOCKED} and work.job.step not in OFFLINE and not ticket.taken_over
    if ticket.faults >= FAULTS_THAT_BLOCK and can_block:
        transitions.block(ticket, Cause.ERROR, f"The {work.job.step} step keeps failing. {message}")


def _back_off_chore(work: Assignment, message: str) -> None:
    for chore in Chore.objects.filter(jobs=work.job):
        chore.error, chore.failures = message, chore.failures + 1
        chore.due_at = timezone.now() + timedelta(seconds=backoff_seconds(chore.failures))
        chore.save()
        if chore.failures == FAILURES_THAT_ALERT:
            text = f"{chore.project}: the {chore.step} step keeps failing. {message}"
            chore.project.events.create(kind=Event.Kind.TROUBLE, text=text)


def _back_off_project(work: Assignment, error: Exception, message: str) -> None:
    project = Project.objects.get(pk=work.project.pk)
    project.problem, project.failures = message, project.failures + 1
    project.sync_at = timezone.now() + timedelta(seconds=backoff_seconds(project.failures))
    project.save(update_fields=["problem", "failures", "sync_at"])
    if project.failures == (1 if isinstance(error, BadToken) else FAILURES_THAT_ALERT):
        project.events.create(kind=Event.Kind.TROUBLE, text=f"{project}: {message}")


def _forget_failures(work: Assignment) -> None:
    if work.job.ticket_id:
        work.ticket.error = ""
        if work.ticket.failed_step == work.job.step:
            work.ticket.failures = work.ticket.faults = 0
    elif work.job.chore_id:
        Chore.objects.filter(jobs=work.job, due_at__lte=F("jobs__created_at")).delete()
    elif work.job.step == Step.SYNC and work.project.problem:
        Project.objects.filter(pk=work.project.pk).update(problem="", failures=0)
        # The host is back, so nobody sits out the rest of a back-off.
        work.project.tickets.exclude(not_before=None).update(not_before=None)
        work.project.preflights.update(retry_at=None)
