"""Runs a requested step for a command that waits for it: `serve` does so if it is running, or else this process."""

import time

from django.db.models import QuerySet
from django.utils import timezone

from tickets.core.snapshot import Reach, reach_of_requested
from tickets.core.steps import Step
from tickets.engine import runner
from tickets.errors import Refused
from tickets.models import Job, Pause, Project, StepRequest, Worker, locked
from tickets.runtime import jobs, task_queue
from tickets.state import pauses

POLL_SECONDS = 0.3


def why_waiting(project: Project, step: Step, subject: int) -> str:
    """What holds the requested step up, or nothing."""
    step_request = project.step_requests.filter(step=step, subject=subject).first()
    if not step_request or step_request.jobs.exists():
        return step_request.error if step_request else ""
    pause = _pause_on(project, reach_of_requested(step) and Reach.AGENTS)
    return pause.reason if pause else step_request.error


def _pause_on(project: Project, reach: Reach | None) -> Pause | None:
    return next((pause for pause in pauses.affecting(project) if reach and pause.reach >= reach), None)


def run_to_the_end(project: Project, step: Step, subject: int, *, runs_an_agent: bool, again: str) -> None:
    """Returns once the step is done. `again` is the command that picks it up after a failure or a pause."""
    step_requests = project.step_requests.filter(step=step, subject=subject)
    failures = step_requests.values_list("failures", flat=True).first() or 0
    remedy = f"`serve` will go on with it by itself. Without `serve`, run `{again}`."
    while step_request := step_requests.first():
        if step_request.failures > failures:
            raise Refused(f"{step_request.error} {remedy}")
        with locked():
            pauses.update_pauses(timezone.now())
            pause = _pause_on(
                project, reach_of_requested(step) and (Reach.AGENTS if runs_an_agent else Reach.EVERYTHING)
            )
            job = None if pause else _take(step_requests, runs_an_agent)
        if job:
            runner.run(job.pk)
            task_queue.ask_for_tick()
        elif pause and not any(map(jobs.is_alive, step_request.jobs.all())):
            raise Refused(f"{pause.reason} {remedy}")
        else:
            time.sleep(POLL_SECONDS)


def _take(step_requests: QuerySet[StepRequest], runs_an_agent: bool) -> Job | None:
    """A step that runs an agent is left to `serve`, whose environment holds the credential."""
    worker, step_request = Worker.here(), step_requests.first()
    if not step_request or (runs_an_agent and any(other.is_ticking for other in Worker.objects.all())):
        return None
    start = step_request.as_start()
    for job in worker.jobs.filter(lane=start.lane):
        is_lost = job.claimed or timezone.now() - job.enqueued_at > jobs.LOST_IN_QUEUE
        if is_lost and not worker.is_ticking and not jobs.is_alive(job):
            jobs.end(Job.objects.filter(pk=job.pk))
    if Job.objects.filter(lane=start.lane).exists():
        return None
    return worker.jobs.create(lane=start.lane, step=start.step, project_id=start.project, step_request=step_request)
