"""What follows a merge: dependency updates, promotion and releases."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from forgeweb.display import tickets as display
from forgeweb.display.remedies import reword_for_web
from forgeweb.views.common import ignore_double_submit, live_page
from tickets.core.lifecycle import ACTIVE, Kind
from tickets.errors import Refused, check_seen, refusing
from tickets.models import Project
from tickets.runtime import paths
from tickets.shipping import handover, promotions, releases

SHIPPED = set(Kind) - {Kind.ISSUE, Kind.TRAIN, *handover.KINDS}
ROWS_SHOWN = 30


def shipping(request: HttpRequest, name: str) -> HttpResponse:
    project = get_object_or_404(Project, name=name)
    context = {
        "project": project,
        "release_branch": releases.branch_of(project),
        "tickets": display.listed().filter(project=project, status__in=ACTIVE, kind__in=SHIPPED)[:ROWS_SHOWN],
    }
    return live_page(request, "shipping/index.html", context)


@ignore_double_submit
def promote(request: HttpRequest, name: str) -> HttpResponse:
    """A page's first POST has an empty `sha`, and is shown the commits. Its second names the last of them."""
    if request.method != "POST":
        return redirect("shipping", name)
    project, seen = get_object_or_404(Project, name=name), request.POST.get("sha")
    try:
        check_seen(request.POST.get("seen"), f"{project.base} {project.promote_to}", "What is promoted")
        with refusing():
            head, subjects = promotions.pending(project, paths.clone_of(project))
            if seen not in (None, head):
                context = {"project": project, "head": head, "subjects": subjects, "moved": seen}
                return render(request, "shipping/promote.html", context)
            ticket = promotions.promote(project, request.user.get_username(), head)
    except Refused as refusal:
        messages.error(request, reword_for_web(str(refusal)))
        return redirect("shipping", name)
    messages.success(request, "It merges on green.")
    return redirect(ticket)


@ignore_double_submit
def release(request: HttpRequest, name: str) -> HttpResponse:
    """The first POST shows the draft release. The second names its commit, so that nothing newer is released unseen."""
    if request.method != "POST":  # the browser has gone back to a draft
        return redirect("shipping", name)
    project, seen = get_object_or_404(Project, name=name), request.POST.get("sha")
    version = request.POST.get("version", "").strip()
    own_version = "" if version == request.POST.get("proposed") else version  # a proposal goes with its commit
    try:
        with refusing():
            draft = releases.draft(project, may_guess=True)
    except Refused as refusal:
        messages.error(request, reword_for_web(str(refusal)))
        return redirect("shipping", name)
    context: dict[str, object] = {"project": project, "draft": draft, "version": own_version or draft.tag}
    if seen != draft.sha or version not in ("", own_version, draft.tag):
        return render(request, "shipping/release.html", context | {"moved": seen})
    try:
        with refusing():
            chosen = releases.draft(project, own_version, draft.sha) if own_version else draft
            releases.cut(project, chosen, request.user.get_username(), unchecked="unchecked" in request.POST)
    except releases.Unchecked:
        return render(request, "shipping/release.html", context | {"unchecked": True})
    except Refused as refusal:
        return render(request, "shipping/release.html", context | {"problem": reword_for_web(str(refusal))})
    messages.success(request, f"Released {chosen.tag}.")
    return redirect("shipping", name)
