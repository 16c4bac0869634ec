"""The figures on the Activity page. Each query is bounded by the days shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from statistics import mean, median

from django.db.models import Case, Count, OuterRef, Subquery, Sum, When
from django.utils import timezone

from forgeweb.display import merges
from forgeweb.display.units import duration, usd
from tickets.core.lifecycle import Status
from tickets.core.wording import Spend
from tickets.models import AgentRun, Event
from tickets.models.records import UNPRICED
from tickets.runtime.agent_runs import COUNTED

WIDTH, HEIGHT, BAR_SHARE, LOWEST_BAR = 300, 60, 0.7, 1.5


@dataclass(frozen=True)
class Bar:
    day: date
    label: str  # the value as text; empty on a day with nothing to measure
    is_zero: bool
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Chart:
    name: str
    headline: str
    caption: str
    bars: list[Bar]


@dataclass(frozen=True)
class Figures:
    charts: list[Chart]
    blocks: list[tuple[str, int]]  # counts of blocked tickets by cause, commonest first
    is_empty: bool

    def by_day(self) -> list[tuple[Bar, ...]]:
        """The table's rows: each day's bar from every chart, newest day first."""
        return list(zip(*(chart.bars for chart in self.charts), strict=True))[::-1]


def figures(day_count: int) -> Figures:
    days = [timezone.localdate() - timedelta(days=back) for back in reversed(range(day_count))]
    starts = [start_of(day) for day in days]
    counts: list[float] = [0] * day_count
    waits: list[list[float]] = [[] for _ in days]
    first_passes: list[list[float]] = [[] for _ in days]
    for day, waited, runs in _merges(starts):
        counts[day] += 1
        if runs:  # a merge with no developer run is neither a first pass nor rework
            first_passes[day].append(runs == 1)
        if waited and waited.total_seconds() >= 0:
            waits[day].append(waited.total_seconds())
    spend, blocks = _spend(starts), _blocks(starts[0])

    all_waits, all_passes = [w for day in waits for w in day], [p for day in first_passes for p in day]
    medians, rates = [_or_none(median, day) for day in waits], [_or_none(mean, day) for day in first_passes]
    charts = [
        _chart("Merges", sum(counts), "in all", days, counts, "{:,.0f}".format),
        _spend_chart(days, spend),
        _chart("Time to merge", _or_none(median, all_waits), "median", days, medians, duration),
        _chart("First pass", _or_none(mean, all_passes), "needed no rework", days, rates, "{:.0%}".format),
    ]
    return Figures(charts, blocks, is_empty=not (any(counts) or any(spend) or blocks))


def start_of(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone())


def _or_none(average: Callable[[list[float]], float], values: list[float]) -> float | None:
    return average(values) if values else None


def _day_of(field: str, starts: list[datetime]) -> Case:
    """The index of the day that a row falls on.

    TruncDate would make SQLite call Python for each row, to convert its time zone.
    """
    return Case(*(When(**{f"{field}__gte": start}, then=day) for day, start in reversed(list(enumerate(starts)))))


def _merges(starts: list[datetime]) -> list[tuple[int, timedelta | None, int | None]]:
    runs = AgentRun.objects.filter(ticket=OuterRef("ticket"), role=AgentRun.Role.DEVELOP, ending__in=COUNTED)
    counted = Event.merges().filter(created_at__gte=starts[0]).exclude(ticket__kind__in=merges.BETWEEN_BRANCHES)
    counted = counted.order_by().annotate(day=_day_of("created_at", starts))
    developed = Subquery(runs.values("ticket").annotate(n=Count("pk")).values("n"))
    plain = counted.exclude(ticket__in=merges.reopened_tickets()).annotate(runs=developed)
    rows = list(plain.values_list("day", "created_at", "ticket__started_at", "runs"))
    for event in counted.filter(ticket__in=merges.reopened_tickets()):
        merge = merges.of_reopened(event)
        rows.append((event.day, event.created_at, merge.started_at, merge.developer_runs))
    return [(day, merged - started if started else None, count) for day, merged, started, count in rows]


def _spend(starts: list[datetime]) -> list[Spend]:
    runs = AgentRun.objects.filter(started_at__gte=starts[0]).annotate(day=_day_of("started_at", starts))
    rows = runs.values_list("day").annotate(Sum("cost_usd"), unpriced=Count("pk", filter=UNPRICED))
    by_day = {day: Spend(usd or 0, bool(unpriced)) for day, usd, unpriced in rows}
    return [by_day.get(day, Spend(0)) for day in range(len(starts))]


def _blocks(start: datetime) -> list[tuple[str, int]]:
    blocks = Event.objects.filter(new_status=Status.BLOCKED, created_at__gte=start)
    return list(blocks.values_list("cause").annotate(count=Count("pk")).order_by("-count", "cause"))


def _spend_chart(days: list[date], spend: list[Spend]) -> Chart:
    total = Spend(sum(day.usd for day in spend), any(day.is_partial for day in spend))
    chart = _chart("Spend", total.usd, "at list prices", days, [day.usd for day in spend], usd)
    if not total.is_partial:
        return chart
    bars = [replace(bar, label=str(day)) for bar, day in zip(chart.bars, spend, strict=True)]
    return Chart(chart.name, f"{chart.headline}+" if total.usd else "Unknown", "some runs report no cost", bars)


def _chart(
    name: str,
    overall: float | None,
    caption: str,
    days: list[date],
    values: Sequence[float | None],
    format_value: Callable[[float], str],
) -> Chart:
    top, pitch, bars = max((value or 0 for value in values), default=0), WIDTH / len(days), []
    for index, (day, value) in enumerate(zip(days, values, strict=True)):
        height = max(value / top * HEIGHT, LOWEST_BAR) if value else LOWEST_BAR
        box = ((index + (1 - BAR_SHARE) / 2) * pitch, HEIGHT - height, pitch * BAR_SHARE, height)
        bars.append(
            Bar(day, "" if value is None else format_value(value), not value, *(round(length, 2) for length in box))
        )
    return Chart(name, "None" if overall is None else format_value(overall), caption, bars)
