"""The charts, and the feed of merges."""

from datetime import timedelta

from django.core.cache import cache
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from forgeweb.display import charts, merges
from forgeweb.views.common import live_page
from tickets.models import Event

PERIODS = {"7": 7, "30": 30, "90": 90}
MERGES_PER_PAGE = 25
FIGURES_KEPT_SECONDS = 60


def activity(request: HttpRequest) -> HttpResponse:
    days = PERIODS.get(request.GET.get("days", ""), 30)
    since = charts.start_of(timezone.localdate() - timedelta(days=days - 1))
    events = Event.merges().filter(created_at__gte=since).select_related("ticket__project").order_by("-created_at")
    page = Paginator(events, MERGES_PER_PAGE).get_page(request.GET.get("page"))
    key = f"figures:{days}:{page.paginator.count}:{timezone.localtime():%F%z}"
    figures = cache.get_or_set(key, lambda: charts.figures(days), FIGURES_KEPT_SECONDS)
    context: dict[str, object] = {"page": page, "days": days, "periods": PERIODS.values(), "figures": figures}
    context |= {"merges": merges.of_events(page), "has_merges": bool(page) or Event.merges().exists()}
    return live_page(request, "activity.html", context, seconds=10)
