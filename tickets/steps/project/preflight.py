"""The preflight: each machine runs the gates on the base first. Gates that fail there would spend every budget."""

from datetime import timedelta

from django.utils import timezone

from tickets.core.steps import FAILURES_THAT_ALERT, backoff_seconds
from tickets.models import Event, Pause, Preflight, RecipeTrial
from tickets.models.fields import lines
from tickets.owner import recipe_checks
from tickets.runtime.context import StepContext
from tickets.state import pauses, transitions
from tickets.steps.gates import commands
from tickets.steps.project import recipe_trials

REMEDY = "Check its setup and gates again, or change them."
REMEDY_FOR_REFUSALS = "Allow the hosts that it needs, or find them with `forgeweb project check {} --learn`."


def preflight(context: StepContext) -> None:
    project = context.project
    result = recipe_trials.try_own_recipe(context, RecipeTrial(project=project))
    with context.writing():
        project.preflights.filter(worker=context.job.worker).delete()
        if not result.failure:
            project.preflights.create(worker=context.job.worker, fingerprint=project.preflight_fingerprint)
            return
        remedy = REMEDY_FOR_REFUSALS.format(project) if result.failure.refused else REMEDY
        remedy = result.failure.excess.remedy if result.failure.excess else remedy
        reason = (
            f"{project} is paused: the preflight failed on the untouched {project.base}. "
            f"{remedy} {commands.report(result.failure)}"
        )
        pauses.pause(Pause.Cause.PREFLIGHT, reason, project)
        # An agent gets one try at a recipe that is only Forge's guess.
        is_a_guess = "gates" in lines(project.proposed) and not recipe_trials.is_forges_doing(result.failure)
        if is_a_guess and not project.trials.filter(by_agent=True).exists():
            recipe_checks.ask(project, transitions.FORGE, by_agent=True)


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
