"""What one merge took. A ticket that was undone or reopened has several, and each keeps its own figures."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from tickets.core.lifecycle import FINISHED, Kind, PullState, Status
from tickets.core.wording import Spend
from tickets.models import AgentRun, Event, PullRequest
from tickets.runtime.agent_runs import COUNTED

BETWEEN_BRANCHES = (Kind.PROMOTION, Kind.CATCH_UP)  # they carry changes that have been counted already


@dataclass(frozen=True)
class Merge:
    event: Event
    spend: Spend
    developer_runs: int = 0
    started_at: datetime | None = None
    is_undone: bool = False
    is_latest: bool = True

    @property
    def is_counted(self) -> bool:
        return not (self.event.ticket and self.event.ticket.kind in BETWEEN_BRANCHES)


def reopened_tickets() -> QuerySet[Event, Any]:
    """Only these can have merged twice, or have had work since their merge."""
    return Event.objects.filter(new_status=Status.BACKLOG, old_status__in=(Status.MERGED, Status.IN_REVIEW)).values(
        "ticket"
    )


def of_events(events: Iterable[Event]) -> list[Merge]:
    events = list(events)
    tickets = [event.ticket_id for event in events]
    reopened = set(reopened_tickets().filter(ticket__in=tickets).values_list("ticket", flat=True))
    unpriced = set(AgentRun.objects.unpriced().filter(ticket__in=tickets).values_list("ticket", flat=True))
    return [
        of_reopened(event)
        if event.ticket_id in reopened
        else Merge(event, Spend(event.ticket.spend_usd if event.ticket else 0, event.ticket_id in unpriced))
        for event in events
    ]


def of_reopened(event: Event) -> Merge:
    moves, merges = Event.objects.filter(ticket=event.ticket_id), Event.merges().filter(ticket=event.ticket_id)
    before, after = merges.filter(pk__lt=event.pk).first(), merges.filter(pk__gt=event.pk).last()
    runs = AgentRun.objects.filter(ticket=event.ticket_id, started_at__lte=event.created_at)
    runs = runs.filter(started_at__gt=before.created_at) if before else runs
    start = moves.filter(pk__lt=event.pk, new_status=Status.READY, old_status__in=(Status.BACKLOG, *FINISHED)).first()
    undos = PullRequest.objects.filter(ticket=event.ticket_id or 0, is_revert=True, state=PullState.MERGED)
    undos = undos.filter(merged_at__lt=after.created_at) if after else undos
    return Merge(
        event,
        runs.spend(),
        developer_runs=runs.filter(role=AgentRun.Role.DEVELOP, ending__in=COUNTED).count(),
        started_at=start.created_at if start else None,
        is_undone=undos.filter(merged_at__gt=event.created_at).exists(),
        is_latest=not after,
    )
