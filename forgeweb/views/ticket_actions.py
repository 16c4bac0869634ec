"""The owner's actions. Each is a plain form that redirects, so none needs JavaScript."""

from collections.abc import Callable

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from forgeweb.views.common import find_ticket, flashing_outcome, ignore_double_submit, redirect_back, uploads
from tickets.core.text import one_line
from tickets.errors import Refused, check_seen
from tickets.models import Project, Ticket
from tickets.owner import actions, reverts, talk

FormAction = Callable[[Ticket, HttpRequest, str], None]


def _approve(ticket: Ticket, request: HttpRequest, actor: str) -> None:
    actions.approve_as_seen(ticket, actor, request.POST.get("content", ""), request.POST.get("card", ""))


def _answer(ticket: Ticket, request: HttpRequest, actor: str) -> None:
    actions.answer_as_seen(
        ticket, request.POST.get("text", ""), actor, request.POST.get("asked_at", ""), uploads(request)
    )


def _reject(ticket: Ticket, request: HttpRequest, actor: str) -> None:
    actions.reject(ticket, request.POST.get("text", ""), actor, uploads(request))


def _tell(ticket: Ticket, request: HttpRequest, actor: str) -> None:
    talk.tell(ticket, request.POST.get("text", ""), actor, uploads(request))


def _comment(ticket: Ticket, request: HttpRequest, actor: str) -> None:
    """Each quotes its line, whose number the developer's next change may move."""
    remarks = [
        talk.Remark(f"```diff\n{one_line(quote, 300)}\n```\n{text}" if quote else text, place)
        for place, quote, text in zip(*map(request.POST.getlist, ("place", "quote", "text")), strict=False)
        if text.strip()
    ]
    talk.comment(ticket, remarks, actor)


def _revert(ticket: Ticket, request: HttpRequest, actor: str) -> None:
    reverts.revert(ticket, request.POST.get("text", ""), actor)


def _choose_model(ticket: Ticket, request: HttpRequest, actor: str) -> None:
    actions.set_model(ticket, request.POST.get("model", ""), actor)


def _detach(ticket: Ticket, request: HttpRequest, actor: str) -> None:
    pk, _, name = request.POST.get("file", "").partition(" ")
    actions.remove_upload(ticket, name, actor, pk=int(pk) if pk.isdecimal() else None)


def _prioritise(ticket: Ticket, request: HttpRequest, actor: str) -> None:
    check_seen(request.POST.get("seen_priority"), ticket.priority, ticket)
    actions.set_priority(ticket, request.POST.get("priority", ""), actor)


def _hand_back(ticket: Ticket, request: HttpRequest, actor: str) -> None:
    actions.hand_back(ticket, actor, request.POST.get("text", ""), to_gates=request.POST.get("to") == "gates")


def _plain(action: Callable[[Ticket, str], None]) -> FormAction:
    return lambda ticket, request, actor: action(ticket, actor)


VERBS: dict[str, tuple[FormAction, str]] = {
    "start": (_plain(actions.start), "Started {}."),
    "start-anyway": (_plain(actions.stop_waiting), "{} no longer waits."),
    "approve": (_approve, "Approved {}."),
    "reject": (_reject, "Sent {} back."),
    "answer": (_answer, "Answered {}."),
    "tell": (_tell, "Sent to {}."),
    "comment": (_comment, "Sent the comments on {}."),
    "approve-plan": (_plain(actions.approve_plan), "Approved the plan of {}."),
    "retry": (_plain(actions.retry), "Retrying {} with fresh budgets."),
    "new-branch": (_plain(actions.use_new_branch), "{} gets a new branch."),
    "keep-merged": (_plain(actions.keep_merged), "{} stays merged."),
    "cancel": (_plain(actions.cancel), "Closed {}."),
    "priority": (_prioritise, "Changed the priority of {}."),
    "revert": (_revert, "Undoing {}."),
    "model": (_choose_model, "Changed the model of {}."),
    "detach": (_detach, "Removed the file from {}."),
    "fixes-base": (_plain(actions.mark_as_fix), "{} may merge onto the red base."),
    "lift-hold": (_plain(actions.lift_hold), "Took the hold label off {}."),
    "takeover": (_plain(actions.take_over), "{} is yours."),
    "handback": (_hand_back, "Handed {} back."),
}


@require_POST
@ignore_double_submit
def ticket_action(request: HttpRequest, project: str, key: str, verb: str) -> HttpResponse:
    if verb not in VERBS:
        raise Http404
    ticket, (action, done) = find_ticket(project, key), VERBS[verb]
    ticket.seen, ticket.seen_change = request.POST.get("seen", ""), request.POST.get("seen_change", "")
    if verb == "cancel" and ticket.reverting:
        done = "Cancelled the undo. {} stays merged."
    if verb == "cancel" and ticket.policy.is_a_persons:
        done = "Forge no longer follows {}."
    if verb == "retry" and ticket.branch_found:
        done = "{} builds on those commits."
    try:
        action(ticket, request, request.user.get_username())
    except Refused as refusal:
        if text := "\n\n".join(request.POST.getlist("text")).strip():
            return render(
                request, "ticket/unsent.html", {"ticket": ticket, "refusal": refusal, "text": text}, status=409
            )
        messages.error(request, str(refusal))
        return redirect(ticket)
    messages.success(request, done.format(ticket))
    return redirect_back(request, ticket.get_absolute_url())


def _named_project(request: HttpRequest) -> Project | None:
    name = request.POST.get("project")
    return get_object_or_404(Project, name=name) if name else None


@require_POST
def pause(request: HttpRequest) -> HttpResponse:
    actions.pause(_named_project(request), request.user.get_username())
    messages.success(request, "Paused. Runs that are under way will finish.")
    return redirect_back(request)


@require_POST
@ignore_double_submit
def resume(request: HttpRequest) -> HttpResponse:
    """Lifts only the pauses that the page showed."""
    project = _named_project(request)
    shown = [int(pk) for pk in request.POST.getlist("pause") if pk.isdecimal()]
    with flashing_outcome(request, "Resumed."):
        actions.resume(project, request.user.get_username(), only=shown or None, red_base=request.POST.get("seen", ""))
    return redirect_back(request)
