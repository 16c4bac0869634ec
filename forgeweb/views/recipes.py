"""The page on which a project's setup and gates are tried, mended and accepted."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from agents.sandbox import restriction_problem
from forgeweb.views.common import flashing_outcome, ignore_double_submit, live_page, redirect_back
from tickets.engine import run_inline
from tickets.models import Project, RecipeTrial
from tickets.owner import recipe_checks


def page(request: HttpRequest, name: str) -> HttpResponse:
    project = get_object_or_404(Project, name=name)
    own, by_agent = recipe_checks.latest(project), recipe_checks.latest(project, by_agent=True)
    running, learned = project.trials.filter(state=RecipeTrial.State.RUNNING).last(), recipe_checks.learned(project)
    if learned and not (running and running == own):  # it says more than a preflight that has failed since
        own = learned
    context = {
        "project": project,
        "own": own,
        "by_agent": by_agent,
        "running": running,
        "can_learn": not restriction_problem(settings.FORGE_SANDBOX),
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
        mends, learns = "mend" in request.POST, "learn" in request.POST
        recipe_checks.ask(project, request.user.get_username(), by_agent=mends, learns=learns and not mends)
    return redirect("recipe", name)


@require_POST
@ignore_double_submit
def accept(request: HttpRequest, name: str, trial: int) -> HttpResponse:
    project = get_object_or_404(Project, name=name)
    with flashing_outcome(request, f"{project} now uses that setup and those gates."):
        recipe_checks.accept(project, request.user.get_username(), shown=trial)
    return redirect_back(request)


@require_POST
@ignore_double_submit
def accept_hosts(request: HttpRequest, name: str, trial: int) -> HttpResponse:
    project = get_object_or_404(Project, name=name)
    with flashing_outcome(request, f"The network of {project} is restricted to its allowed hosts."):
        recipe_checks.accept_hosts(project, request.user.get_username(), trial, request.POST.getlist("hosts"))
    return redirect_back(request)
