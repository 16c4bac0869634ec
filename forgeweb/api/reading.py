"""The routes of the scope `read`."""

from collections.abc import Callable
from typing import Annotated, Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from ninja import Path, Query

from forgeweb.api import cards
from forgeweb.api.access import project_named, projects_of, ticket_named, token_of
from forgeweb.api.routing import reads
from forgeweb.api.schemas import (
    LARGEST_ID,
    Diff,
    EventOut,
    EventPaging,
    FileOut,
    Page,
    Paging,
    PlanWithDrafts,
    ProjectOut,
    TicketNumber,
    TicketOut,
    TicketPaging,
)
from forgeweb.display import ticket_json
from forgeweb.display.tickets import needing_the_owner
from tickets.errors import Unknown
from tickets.models import Event, Installation, Pause, Project


@reads("/projects", Page[ProjectOut])
def list_projects(request: HttpRequest, paging: Query[Paging]) -> object:
    return _page(projects_of(request), paging, _project)


@reads("/inbox", Page[TicketOut])
def inbox(request: HttpRequest, paging: Query[Paging]) -> object:
    """The tickets that need the owner, oldest first."""
    waiting = needing_the_owner().filter(project__in=projects_of(request))
    return _page(waiting.order_by("changed_at", "pk"), paging, ticket_json.as_json)


@reads("/events", Page[EventOut])
def list_events(request: HttpRequest, paging: Query[EventPaging]) -> object:
    """Oldest first."""
    events = Event.objects.filter(pk__gt=paging.after).select_related("project", "ticket").order_by("pk")
    if only := token_of(request).project:
        events = events.filter(project=only)
    return _page(events, Paging(limit=paging.limit, offset=0), _event)


@reads("/projects/{project}/tickets", Page[TicketOut])
def list_tickets(request: HttpRequest, project: str, paging: Query[TicketPaging]) -> object:
    """Newest first."""
    tickets = project_named(request, project).tickets.filter(Q(status=paging.status) if paging.status else Q())
    return _page(tickets.order_by("-number", "-pk"), paging, ticket_json.as_json)


@reads("/projects/{project}/tickets/{number}", TicketOut)
def read_ticket(request: HttpRequest, project: str, number: TicketNumber) -> object:
    ticket = ticket_named(request, project, number)
    cards.remember(ticket, token_of(request), shown := ticket_json.as_json(ticket))
    return shown


@reads("/projects/{project}/tickets/{number}/diff", Diff)
def read_diff(request: HttpRequest, project: str, number: TicketNumber, paging: Query[Paging]) -> object:
    # The head is read before its files. If it changes in between, it names the older change, which is refused.
    if not (pull := ticket_named(request, project, number).shown_pull()):
        return {"head": None, "items": [], "count": 0}
    return {"head": pull.head, **_page(pull.files.defer("text"), paging, FileOut.from_orm)}


@reads("/projects/{project}/plans/{plan_id}", PlanWithDrafts)
def read_plan(request: HttpRequest, project: str, plan_id: Annotated[int, Path(ge=0, le=LARGEST_ID)]) -> object:
    if not (plan := project_named(request, project).plans.filter(pk=plan_id).first()):
        raise Unknown(f"That project has no plan {plan_id}.")
    drafts = [vars(draft) | {"criteria": draft.criteria_list} for draft in plan.drafts.all()]
    return vars(plan) | {"url": Installation.public_url() + plan.get_absolute_url(), "drafts": drafts}


def _page(rows: QuerySet[Any], paging: Paging, shown: Callable[[Any], object]) -> dict[str, object]:
    return {"items": [shown(row) for row in rows[paging.offset : paging.offset + paging.limit]], "count": rows.count()}


def _project(project: Project) -> dict[str, object]:
    pause = Pause.objects.filter(Q(project=None) | Q(project=project)).first()
    facts = {name: getattr(project, name) for name in ("name", "host", "source", "base", "merge")}
    return facts | {"paused": pause and pause.reason.partition("\n")[0]}


def _event(event: Event) -> dict[str, object]:
    subject = {"project": event.project and event.project.name, "number": event.ticket and event.ticket.number}
    return vars(event) | subject | {"at": event.created_at, "status": event.new_status or None}
