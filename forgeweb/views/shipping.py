"""What follows a merge: dependency updates, promotion and releases."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from forgeweb.display import tickets as display
from forgeweb.display.remedies import reword_for_web
from forgeweb.views.common import ignore_double_submit, live_page
from tickets.core.lifecycle import ACTIVE, Kind
from tickets.errors import Refused, refusing
from tickets.models import Project
from tickets.shipping import promotions, releases

ROWS_SHOWN = 30


def shipping(request: HttpRequest, name: str) -> HttpResponse:
    project = get_object_or_404(Project, name=name)
    context = {
        "project": project,
        "release_branch": releases.branch_of(project),
        "tickets": display.listed().filter(project=project, status__in=ACTIVE).exclude(kind=Kind.ISSUE)[:ROWS_SHOWN],
    }
    return live_page(request, "shipping/index.html", context)


@require_POST
@ignore_double_submit
def promote(request: HttpRequest, name: str) -> HttpResponse:
    try:
        with refusing():
            ticket = promotions.promote(get_object_or_404(Project, name=name), request.user.get_username())
    except Refused as refusal:
        messages.error(request, reword_for_web(str(refusal)))
        return redirect("shipping", name)
    messages.success(request, "It merges on green.")
    return redirect(ticket)


@require_POST
@ignore_double_submit
def release(request: HttpRequest, name: str) -> HttpResponse:
    """The first POST shows the draft release. The second names its commit, so that nothing newer is released unseen."""
    project, seen = get_object_or_404(Project, name=name), request.POST.get("sha")
    try:
        with refusing():
            draft = releases.draft(project, request.POST.get("version", ""))
            if seen != draft.sha:
                return render(request, "shipping/release.html", {"project": project, "draft": draft, "moved": seen})
            releases.cut(project, draft, request.user.get_username(), unchecked="unchecked" in request.POST)
    except releases.Unchecked:
        return render(request, "shipping/release.html", {"project": project, "draft": draft, "unchecked": True})
    except Refused as refusal:
        messages.error(request, reword_for_web(str(refusal)))
    else:
        messages.success(request, f"Released {draft.tag}.")
    return redirect("shipping", name)
