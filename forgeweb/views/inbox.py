"""Home: one card for each decision, and below them what is running and what has merged."""

from datetime import UTC, datetime

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from forgeweb.display import sprints
from forgeweb.display import tickets as display
from forgeweb.display.notices import Notices
from forgeweb.views.common import is_htmx, live_page
from tickets.core.lifecycle import Kind, Status

CARDS_PER_PAGE, ROWS_SHOWN = 20, 10
SECONDS_BETWEEN_VISITS = 30 * 60


def inbox(request: HttpRequest) -> HttpResponse:
    # Cards are listed oldest first, so that a new one never appears where the owner is about to tap.
    waiting = display.needing_the_owner().select_related("project").order_by("changed_at", "pk")
    page = Paginator(waiting, CARDS_PER_PAGE).get_page(request.GET.get("page"))
    open_pulls = (
        display.pulls()
        .filter(ticket__in=list(page), state="open", withdrawn=False)
        .prefetch_related("project", "pairs")
    )
    pulls = {pull.ticket_id: pull for pull in open_pulls.reverse()}
    active = display.listed().filter(status__in=(Status.IN_PROGRESS, Status.IN_REVIEW)).order_by("started_at")
    active = active.exclude(kind=Kind.REVIEW_ONLY, jobs=None)  # between its reviews, nothing is under way
    merged = display.listed().filter(status=Status.MERGED, undo_failed=False, changed_at__gte=_last_visit(request))
    merged, active = display.without_trains(merged), display.without_trains(active)
    context = {
        "notices": Notices(),
        "page": page,
        "cards": [(ticket, pulls.get(ticket.pk)) for ticket in page],
        "plans_waiting": sprints.plans_waiting(),
        "sprints_waiting": sprints.with_progress(sprints.sprints_waiting()).reverse(),
        "sprints": sprints.running().filter(capped_at=None),
        "running": active.exclude(pk__in=[ticket.pk for ticket in page]).filter(taken_over=False)[:ROWS_SHOWN],
        "taken_over": active.filter(taken_over=True),
        "queued": display.listed().filter(status=Status.READY).count(),
        "merged": merged.order_by("-changed_at")[:ROWS_SHOWN],
        "merged_count": merged.count(),
    }
    return live_page(request, "inbox.html", context)


def _last_visit(request: HttpRequest) -> datetime:
    """When the owner's previous visit ended.

    Page loads close together count as one visit, so that the list of merges since then survives a reload.
    """
    now = timezone.now().timestamp()
    last_visit, last_load = request.session.get("visits", (now - 86400, now))
    if not is_htmx(request):
        if now - last_load > SECONDS_BETWEEN_VISITS:
            last_visit = last_load
        request.session["visits"] = (last_visit, now)
    return datetime.fromtimestamp(last_visit, UTC)
