"""The worktree slots, the tickets by status, and writing a new one."""

import re
import unicodedata
from dataclasses import dataclass

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from forgeweb.display import tickets as display
from forgeweb.display.notices import Notices
from forgeweb.forms.tickets import TicketForm
from forgeweb.views.common import live_page, once
from tickets import actions
from tickets.core.lifecycle import FINISHED, Status
from tickets.core.text import one_line
from tickets.errors import Refused
from tickets.models import Project, Ticket

ORDER = (
    *(Status.AWAITING_APPROVAL, Status.BLOCKED, Status.IN_PROGRESS, Status.IN_REVIEW),
    *(Status.READY, Status.BACKLOG, Status.MERGED, Status.CLOSED),
)
PER_GROUP, PER_FINISHED_GROUP, PER_PAGE = 10, 3, 40
LATIN = [chr(code) for code in range(0x250) if chr(code).isalpha()]


@dataclass(frozen=True)
class Group:
    status: Status
    count: int
    tickets: list[Ticket]


def board(request: HttpRequest) -> HttpResponse:
    search, project, status = (one_line(request.GET.get(name, ""), 100) for name in ("q", "project", "status"))
    status = status if status in ORDER else ""
    tickets = display.listed().filter(_matching(search))
    if project:
        tickets = tickets.filter(project__name=project)
    counts = dict(tickets.values_list("status").annotate(Count("pk")))
    context: dict[str, object] = {
        "search": search,
        "project": project,
        "status": status,
        "counts": [(each, counts.get(each, 0)) for each in ORDER if each in counts or each == status],
        "projects": list(Project.objects.values_list("name", flat=True)),
        "notices": Notices(),
    }
    if status or search:
        found = _in_order(tickets, status) if status else tickets.order_by("-changed_at")
        context["page"] = Paginator(found, PER_PAGE).get_page(request.GET.get("page"))
    else:
        context["slots"] = display.slots()
        context["groups"] = [_group(tickets, each, counts[each]) for each in ORDER if each in counts]
    return live_page(request, "board.html", context, seconds=10 if search else 2)


def _group(tickets: QuerySet[Ticket], status: Status, count: int) -> Group:
    shown = PER_FINISHED_GROUP if status in FINISHED else PER_GROUP
    return Group(status, count, list(_in_order(tickets, status)[:shown]))


def _in_order(tickets: QuerySet[Ticket], status: str) -> QuerySet[Ticket]:
    orders = {"ready": ("-has_work", "-priority", "number"), "backlog": ("-priority", "-number")}
    return tickets.filter(status=status).order_by(*orders.get(status, ("-changed_at",)), "pk")


def _matching(search: str) -> Q:
    """Every word is in the title, whatever its accents and letter case, or is the ticket's number."""
    query = Q()
    for word in search.split():
        number = Q(number=int(found[1])) if (found := re.fullmatch(r"#?(\d{1,9})", word)) else Q()
        query &= Q(title__iregex="".join(map(_any_accent, unicodedata.normalize("NFC", word)))) | number
    return query


def _any_accent(letter: str) -> str:
    plain = unicodedata.normalize("NFD", letter)[0].lower()
    alike = "".join(other for other in LATIN if unicodedata.normalize("NFD", other)[0].lower() == plain)
    return f"[{alike}]" if alike else re.escape(letter)


@once
def new_ticket(request: HttpRequest) -> HttpResponse:
    form = TicketForm(request.POST or None, initial={"project": request.GET.get("project")})
    if form.is_valid():
        project, title = form.cleaned_data["project"], form.cleaned_data["title"]
        try:
            ticket = actions.add_ticket(project, title, form.body(), request.user.get_username())
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, f"Started {ticket}.")
            return redirect(ticket)
    return render(request, "new_ticket.html", {"form": form, "has_projects": Project.objects.exists()})
