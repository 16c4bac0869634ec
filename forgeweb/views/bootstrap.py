"""A project's bootstrap: the plan, and one button that applies it. Only a POST calls the host."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents.git.runner import GitError
from forgeweb.views.common import ignore_double_submit
from tickets.errors import Refused
from tickets.hosts.base import PullState
from tickets.models import Project
from tickets.owner import bootstrap
from tickets.shipping.bootstrap import planning
from tickets.shipping.bootstrap.changes import BRANCH, BootstrapPlan, State

HEADINGS = {
    State.TO_DO: "Forge will",
    State.FOR_YOU: "Left to you",
    State.SKIPPED: "Skipped",
    State.IN_PLACE: "Already in place",
}


@ignore_double_submit
def page(request: HttpRequest, name: str) -> HttpResponse:
    project, develop = get_object_or_404(Project, name=name), "develop" in request.POST
    plan, problem = None, ""
    if shown := request.POST.get("apply"):
        try:
            done = bootstrap.apply(project, request.user.get_username(), develop=develop, shown=shown)
            return _applied(request, project, done)
        except (Refused, GitError) as refusal:
            problem = str(refusal)
            project.refresh_from_db()
    if request.method == "POST":
        try:
            plan = planning.plan(project, develop=develop)
        except (Refused, GitError) as refusal:
            problem = problem or str(refusal)
    groups = (
        {heading: [s for s in plan.items if s.state is state] for state, heading in HEADINGS.items()} if plan else {}
    )
    context = {"project": project, "develop": develop, "plan": plan, "groups": groups, "problem": problem}
    return render(request, "settings/bootstrap.html", context)


def _applied(request: HttpRequest, project: Project, plan: BootstrapPlan) -> HttpResponse:
    messages.success(request, f"Bootstrapped {project}." if plan.changes else "There was nothing to change.")
    pull = project.pulls.filter(branch=BRANCH, state=PullState.OPEN).first()
    return redirect(pull.ticket) if pull else redirect("project", project.name)
