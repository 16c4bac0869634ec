"""The preflight: each machine runs the gates on the base first. Gates that fail there would spend every budget."""

from datetime import timedelta

from django.utils import timezone

from tickets.core.steps import FAILURES_THAT_ALERT, backoff_seconds
from tickets.models import Event, Pause, Preflight, Project
from tickets.runtime.context import StepContext
from tickets.state import pauses
from tickets.steps.gates import commands


def preflight(context: StepContext) -> None:
    project, fingerprint = context.project, context.project.preflight_fingerprint
    (tip,) = context.fetch()
    failure = commands.on_clean_checkout(context, tip, commands.gates_for(context, tip))
    with context.writing():
        if Project.objects.get(pk=project.pk).preflight_fingerprint != fingerprint:
            return  # the settings have changed again
        project.preflights.filter(worker=context.job.worker).delete()
        if failure:
            reason = (
                f"{project} is paused: the preflight failed on the untouched {project.base}. "
                f"Fix the branch and resume, or change the settings. {commands.report(failure)}"
            )
            pauses.pause(Pause.Cause.PREFLIGHT, reason, project)
        else:
            project.preflights.create(worker=context.job.worker, fingerprint=fingerprint)
            Project.objects.filter(pk=project.pk).update(gates_passed_on=tip)


def back_off(context: StepContext, message: str) -> None:
    """Delays a preflight that could not run at all, as when this machine lacks a file of `copy_files`."""
    project, worker = context.project, context.job.worker
    tried, _ = Preflight.objects.get_or_create(worker=worker, project=project)
    tried.fingerprint, tried.failures = project.preflight_fingerprint, tried.failures + 1
    tried.problem = message if worker.is_main else f"On {worker}: {message}"
    tried.retry_at = timezone.now() + timedelta(seconds=backoff_seconds(tried.failures))
    tried.save()
    if tried.failures == FAILURES_THAT_ALERT and not project.problem:
        project.events.create(kind=Event.Kind.TROUBLE, text=f"{project}: {tried.problem}")
