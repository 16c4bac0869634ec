"""The page on which a project's setup and gates are tried, mended and accepted."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from forgeweb.views.common import flashing_outcome, ignore_double_submit, live_page, redirect_back
from tickets.engine import run_inline
from tickets.models import Project, RecipeTrial
from tickets.owner import recipe_checks


def page(request: HttpRequest, name: str) -> HttpResponse:
    project = get_object_or_404(Project, name=name)
    own, by_agent = recipe_checks.latest(project), recipe_checks.latest(project, by_agent=True)
    running = next((trial for trial in (own, by_agent) if trial and trial.state == RecipeTrial.State.RUNNING), None)
    context = {
        "project": project,
        "own": own,
        "by_agent": by_agent,
        "running": running,
        "waiting": running and run_inline.why_waiting(project, recipe_checks.step_of(running), running.pk),
    }
    return live_page(request, "settings/recipe.html", context, seconds=1 if running else 2)


@require_POST
@ignore_double_submit
def start(request: HttpRequest, name: str) -> HttpResponse:
    project = get_object_or_404(Project, name=name)
    if "stop" in request.POST:
        for trial in project.trials.filter(state=RecipeTrial.State.RUNNING):
            recipe_checks.cancel(trial)
    else:
        recipe_checks.ask(project, request.user.get_username(), by_agent="mend" in request.POST)
    return redirect("recipe", name)


@require_POST
@ignore_double_submit
def accept(request: HttpRequest, name: str, trial: int) -> HttpResponse:
    project = get_object_or_404(Project, name=name)
    with flashing_outcome(request, f"{project} now uses that setup and those gates."):
        recipe_checks.accept(project, request.user.get_username(), shown=trial)
    return redirect_back(request)
