"""The routes of the scopes `write` and `approve`."""

from typing import Annotated

from django.http import HttpRequest
from ninja import Header, Status

from forgeweb.api import cards
from forgeweb.api.access import actor_of, project_named, ticket_named, token_of
from forgeweb.api.routing import approves, writes
from forgeweb.api.schemas import (
    Answer,
    Approval,
    NewTicket,
    Paused,
    PlanApproval,
    PlanOut,
    Receipt,
    Scope,
    Specification,
    TicketNumber,
    Undo,
    Words,
)
from tickets.errors import Invalid, check_seen
from tickets.models import Installation, Pause, Project, PullRequest, Ticket, locked
from tickets.owner import actions, filings, plans, reverts, talk
from tickets.state import pauses

TICKET = "/projects/{project}/tickets/{number}"
IdempotencyKey = Annotated[str, Header(alias="Idempotency-Key", max_length=255, pattern=r"^[ -~]*$")]


@writes("/projects/{project}/tickets", Receipt, 201)
def add_ticket(request: HttpRequest, project: str, new: NewTicket, key: IdempotencyKey = "") -> object:
    """A repeat with the same Idempotency-Key gives the same ticket."""
    ticket = filings.add(project_named(request, project), actor=actor_of(request), idempotency_key=key, **dict(new))
    return Status(201, _receipt(ticket))


@writes(f"{TICKET}/start")
def start(request: HttpRequest, project: str, number: TicketNumber) -> object:
    actions.start(ticket := ticket_named(request, project, number, asks_host=True), actor_of(request))
    return _receipt(ticket)


@writes(f"{TICKET}/tell")
def tell(request: HttpRequest, project: str, number: TicketNumber, said: Words) -> object:
    """Says something to its developer, at any status."""
    talk.tell(ticket := ticket_named(request, project, number), said.text, actor_of(request))
    return _receipt(ticket)


@writes(f"{TICKET}/answer")
def answer(request: HttpRequest, project: str, number: TicketNumber, said: Answer) -> object:
    """Answers a blocked ticket."""
    ticket = ticket_named(request, project, number)
    actions.answer_as_seen(ticket, said.text, actor_of(request), said.changed_at or ticket.changed_at.isoformat())
    return _receipt(ticket)


@writes(f"{TICKET}/reject")
def reject(request: HttpRequest, project: str, number: TicketNumber, said: Words) -> object:
    """Sends its change back with a note."""
    actions.reject(ticket := ticket_named(request, project, number), said.text, actor_of(request))
    return _receipt(ticket)


@writes(f"{TICKET}/retry")
def retry(request: HttpRequest, project: str, number: TicketNumber) -> object:
    actions.retry(ticket := ticket_named(request, project, number), actor_of(request))
    return _receipt(ticket)


@writes(f"{TICKET}/cancel")
def cancel(request: HttpRequest, project: str, number: TicketNumber) -> object:
    actions.cancel(ticket := ticket_named(request, project, number), actor_of(request))
    return _receipt(ticket)


@writes("/projects/{project}/plans", PlanOut, 202)
def plan(request: HttpRequest, project: str, given: Specification) -> object:
    """Has an agent split a specification into drafts, for the owner to accept."""
    made = plans.ask_for_a_program(project_named(request, project), given.specification, actor_of(request))
    return Status(202, {"id": made.pk, "state": made.state, "url": Installation.public_url() + made.get_absolute_url()})


@writes("/pause", Paused)
def pause(request: HttpRequest, scope: Scope = Scope(), project: str = "") -> object:  # noqa: B008  it is not changed
    actions.pause(_project_or_all(request, scope.project or project), actor_of(request))
    return {"paused": True}


@writes("/resume", Paused)
def resume(request: HttpRequest, scope: Scope = Scope(), project: str = "") -> object:  # noqa: B008
    """A project stays paused while all of Forge is. A red base is not overruled, as a repeat must be harmless."""
    only = _project_or_all(request, scope.project or project)
    with locked():
        if (only.pauses if only else Pause.objects).exclude(cause=Pause.Cause.RED_BASE).exists():
            actions.resume(only, actor_of(request))
    return {"paused": (pauses.affecting(only) if only else pauses.on_this_machine()).exists()}


@approves(f"{TICKET}/approve")
def approve(request: HttpRequest, project: str, number: TicketNumber, seen: Approval) -> object:
    """409 if that head's content is no longer the one to approve."""
    ticket = ticket_named(request, project, number)
    card = seen.card or cards.last_shown(ticket, token_of(request))
    actions.approve_as_seen(ticket, actor_of(request), _content_at(seen.head, ticket.pulls.first()), card)
    return _receipt(ticket)


@approves(f"{TICKET}/approve-plan")
def approve_plan(request: HttpRequest, project: str, number: TicketNumber, seen: PlanApproval) -> object:
    if not seen.changed_at:
        raise Invalid("The approval names no plan. Give the ticket's changed_at.")
    with locked():
        ticket = ticket_named(request, project, number)
        check_seen(seen.changed_at, ticket.changed_at.isoformat(), ticket)
        actions.approve_plan(ticket, actor_of(request))
    return _receipt(ticket)


@approves(f"{TICKET}/revert")
def revert(request: HttpRequest, project: str, number: TicketNumber, undo: Undo = Undo()) -> object:  # noqa: B008
    """Undoes its merge."""
    ticket = ticket_named(request, project, number)
    ticket.seen_change = _content_at(undo.head, ticket.shown_pull())
    reverts.revert(ticket, undo.text, actor_of(request))
    return _receipt(ticket)


def _content_at(written: str, pull: PullRequest | None) -> str:
    """A head that does not have the present content stands for itself, and so is refused."""
    head = written.strip().lower()
    return pull.content if pull and pull.has_had_content_at(head) else head


def _project_or_all(request: HttpRequest, name: str) -> Project | None:
    return project_named(request, name) if name else token_of(request).project


def _receipt(ticket: Ticket) -> dict[str, object]:
    ticket.refresh_from_db()
    url = Installation.public_url() + ticket.get_absolute_url()
    return {"project": ticket.project.name, "number": ticket.number, "status": ticket.status, "url": url}
