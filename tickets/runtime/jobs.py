"""Claiming a job, and taking it back from a process that has died."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import close_old_connections
from django.db.models import Q, QuerySet
from django.utils import timezone
from filelock import FileLock, Timeout

from agents.interface import Ending
from tickets.models import AgentRun, Event, Job, Pause, PullRequest, Ticket, Worker, locked
from tickets.models.scheduling import contained
from tickets.runtime import clock, paths, task_queue
from tickets.state import transitions
from tickets.state.pauses import check_daily_cap

LOST_IN_QUEUE = timedelta(seconds=5)


def _lock(job_id: int) -> FileLock:
    return FileLock(settings.FORGE_HOME / "jobs" / f"{job_id}.lock", timeout=0)


@contextmanager
def claim(job_id: int) -> Iterator[Job | None]:
    """The job, unless it is taken or gone. Its lock is freed by the kernel the moment this process dies."""
    try:
        held = _lock(job_id).acquire()
    except Timeout:
        yield None
        return
    with held:
        mine = Job.objects.filter(pk=job_id)
        if not mine.filter(claimed=False).update(claimed=True):
            yield None
            return
        try:
            yield mine.first()
        finally:
            close_old_connections()
            with locked():
                end(mine)


def is_alive(job: Job) -> bool:
    try:
        with _lock(job.pk):
            return False
    except Timeout:
        return True


def is_running(ticket: Ticket) -> bool:
    """Whether a step is at work on the ticket, or about to be."""
    return any(is_alive(j) if j.claimed and j.worker.is_here else j.worker.is_ticking for j in ticket.jobs.all())


def end(jobs: QuerySet[Job]) -> None:
    unfinished = AgentRun.objects.filter(job__in=jobs, finished_at=None)
    unfinished.update(finished_at=timezone.now(), ending=Ending.STOPPED, detail="Forge was stopped during this run.")
    for job_id in jobs.values_list("pk", flat=True):
        Path(_lock(job_id).lock_file).unlink(missing_ok=True)
    jobs.delete()


def recover(worker: Worker, now: datetime) -> None:
    """A job whose process is gone ends, which makes its step due again."""
    for job in worker.jobs.all():
        if job.claimed:
            if not is_alive(job):
                end(Job.objects.filter(pk=job.pk))
                with contained(f"Backing off after the lost {job.step} step"):
                    if job.ticket:  # the step itself may be what kills its worker
                        transitions.back_off(job.ticket, job.step, "Its worker died. Is the machine short of memory?")
        elif now - job.enqueued_at > LOST_IN_QUEUE:
            Job.objects.filter(pk=job.pk).update(enqueued_at=now)
            task_queue.enqueue(job)


def restart_clocks(pulls: QuerySet[PullRequest]) -> None:
    """Time in which Forge could not look counts against no pull request."""
    now = timezone.now()
    pulls.filter(state="open").update(ci_since=now, idle_since=None, poll_at=now)


def pulls_of(worker: Worker) -> QuerySet[PullRequest]:
    """The pull requests that this worker may have been watching."""
    return PullRequest.objects.filter(Q(ticket__worker=worker) | Q(ticket__has_work=False))


def start_afresh(worker: Worker) -> None:
    """Call it before a cluster starts, when none of this worker's steps can be running."""
    for ticket in filter(None, map(paths.ticket_of, paths.worktree_names())):
        paths.worktree_of(ticket, paths.clone_of(ticket.project)).point_back()
    with locked():
        clock.notice_setback(Worker.objects.get(pk=worker.pk), timezone.now(), starting=True)
        end(worker.jobs.all())
        restart_clocks(pulls_of(worker))
        Ticket.objects.filter(worker=worker).exclude(not_before=None).update(not_before=None)
        # The owner may have restarted Forge with another credential or cap.
        outages = Pause.objects.filter(Q(worker=None) | Q(worker=worker), until=None).exclude(probe_at=None)
        outages.update(probe_at=timezone.now())
        worker.preflights.update(retry_at=None)
        check_daily_cap()
        if Worker.objects.filter(pk=worker.pk, lost=True).update(lost=False):
            Event.objects.create(text=f"The worker {worker} is back.")
        Worker.objects.filter(pk=worker.pk).update(
            serving=True, ticked_at=None, tick_asked_at=None, wake_at=timezone.now()
        )
