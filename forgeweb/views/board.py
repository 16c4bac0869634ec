"""The Board page, with the worktree slots and the tickets by status, and the form for a new ticket."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from forgeweb.display import tickets as display
from forgeweb.display.notices import Notices
from forgeweb.forms.tickets import AdoptForm, TicketForm
from forgeweb.search import matching
from forgeweb.views.common import ignore_double_submit, live_page, uploads
from forgeweb.views.way_back import way_back
from tickets.core.lifecycle import FINISHED, Status
from tickets.core.text import one_line
from tickets.errors import Refused
from tickets.models import Project, Ticket
from tickets.owner import actions, talk

ORDER = (
    *(Status.AWAITING_APPROVAL, Status.BLOCKED, Status.IN_PROGRESS, Status.IN_REVIEW),
    *(Status.READY, Status.BACKLOG, Status.MERGED, Status.CLOSED),
)
PER_GROUP, PER_FINISHED_GROUP, PER_PAGE = 10, 3, 40


@dataclass(frozen=True)
class Group:
    status: Status
    count: int
    tickets: list[Ticket]


def board(request: HttpRequest) -> HttpResponse:
    search, project, status = (one_line(request.GET.get(name, ""), 100) for name in ("q", "project", "status"))
    status = status if status in ORDER else ""
    projects = dict(Project.objects.values_list("name", "pk"))
    tickets = Ticket.objects.filter(project=projects.get(project, 0)) if project else Ticket.objects.all()
    trains = [] if search or status else display.trains(tickets)
    tickets = tickets if search else display.without_trains(tickets)
    context: dict[str, object] = {"search": search, "project": project, "status": status, "projects": list(projects)}
    if search:
        matches = tickets.filter(matching(search, projects))
        counts, context["page"] = _search_page(matches, status, request.GET.get("page"))
    else:
        counts = dict(tickets.values_list("status").annotate(Count("pk")))
        if status:
            context["page"] = Paginator(_ordered(display.listed() & tickets, status), PER_PAGE).get_page(
                request.GET.get("page")
            )
        else:
            context["slots"], context["trains"] = display.slots(), trains
            context["seeks_bad_change"] = trains and display.has_suspects([train for train, _ in trains])
            context["groups"] = _groups(tickets, counts)
    context["counts"] = [(each, counts.get(each, 0)) for each in ORDER if each in counts or each == status]
    return live_page(request, "board.html", context | {"notices": Notices()}, seconds=10 if search else 2)


def _search_page(matches: QuerySet[Ticket], status: str, page_number: str | None) -> tuple[dict[str, int], "Page[Any]"]:
    """A search's counts by status and its page of tickets, newest first, from a single pass over the titles."""
    statuses = dict(matches.order_by("-changed_at").values_list("pk", "status"))
    ids = [pk for pk, its_status in statuses.items() if status in ("", its_status)]
    page: Page[Any] = Paginator(ids, PER_PAGE).get_page(page_number)
    page.object_list = list(display.listed().filter(pk__in=page.object_list).order_by("-changed_at", "pk"))
    return Counter(statuses.values()), page


def _groups(tickets: QuerySet[Ticket], counts: dict[str, int]) -> list[Group]:
    """The first few tickets of each status.

    It selects ids for each status and then all the rows at once, since Django takes longer to build a query for whole
    tickets than the database takes to run it.
    """
    shown = {status: PER_FINISHED_GROUP if status in FINISHED else PER_GROUP for status in ORDER if status in counts}
    ids = {status: list(_ordered(tickets, status).values_list("pk", flat=True)[:n]) for status, n in shown.items()}
    rows = display.listed().in_bulk([pk for group in ids.values() for pk in group])
    return [Group(status, counts[status], [rows[pk] for pk in ids[status] if pk in rows]) for status in shown]


def _ordered(tickets: QuerySet[Ticket], status: str) -> QuerySet[Ticket]:
    orders = {"ready": ("-has_work", "-priority", "number"), "backlog": ("-priority", "-number")}
    return tickets.filter(status=status).order_by(*orders.get(status, ("-changed_at",)), "pk")


@ignore_double_submit
def new_ticket(request: HttpRequest) -> HttpResponse:
    form = TicketForm(request.POST or None, initial={"project": request.GET.get("project")})
    if form.is_valid():
        project, title = form.cleaned_data["project"], form.cleaned_data["title"]
        try:
            ticket = actions.add_ticket(
                project,
                title,
                form.body(),
                request.user.get_username(),
                files=uploads(request),
                plan_first=form.cleaned_data["plan_first"],
            )
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, f"Started {ticket}.")
            return redirect(ticket)
    context = {"form": form, "has_projects": Project.objects.exists(), "back": way_back(request)}
    return render(request, "new_ticket.html", context)


@ignore_double_submit
def adopt(request: HttpRequest) -> HttpResponse:
    form = AdoptForm(request.POST or None, initial={"project": request.GET.get("project")})
    if form.is_valid():
        given, actor = form.cleaned_data, request.user.get_username()
        try:
            ticket = talk.adopt(given["project"], given["pull"], actor, review_only=given["review_only"])
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, f"Forge follows {ticket}.")
            return redirect(ticket)
    return render(request, "adopt.html", {"form": form})
