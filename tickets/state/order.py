"""Holds a ready ticket until the tickets that it depends on have merged."""

from collections import defaultdict
from collections.abc import Iterable

from tickets.core.lifecycle import Kind, Status
from tickets.core.order import cycle_through
from tickets.core.snapshot import Hold, Reach
from tickets.models import Event, Ticket
from tickets.state import transitions

START_ANYWAY = "Edit the dependency, or start it without waiting."
REMARKS: dict[str | None, str] = {Status.BACKLOG: " (which nobody has started)", Status.BLOCKED: " (which is blocked)"}


def holds(tickets: Iterable[Ticket]) -> dict[int, Hold]:
    """The holds by ticket, for one tick. The owner is told once of a wait that will not end by itself."""
    ready = [ticket for ticket in tickets if ticket.status == Status.READY]
    waiting = [ticket for ticket in ready if ticket.awaited]
    others = Ticket.objects.filter(kind=Kind.ISSUE, number__in={n for ticket in waiting for n in ticket.awaited})
    statuses: dict[int, dict[int, str]] = defaultdict(dict)
    graphs: dict[int, dict[int, list[int]]] = defaultdict(dict)
    for project, number, status in others.values_list("project", "number", "status"):
        statuses[project][number] = status
    for ticket in waiting:
        graphs[ticket.project_id][ticket.number] = ticket.awaited

    reasons = {}
    for ticket in ready:
        known = statuses[ticket.project_id]
        unmet = {n: known.get(n) for n in ticket.awaited if known.get(n) != Status.MERGED}
        dead_end = _dead_end(unmet, cycle_through(ticket.number, graphs[ticket.project_id]))
        _report(ticket, dead_end)
        if unmet:
            names = ", ".join(f"#{number}{REMARKS.get(status, '')}" for number, status in unmet.items())
            reasons[ticket.pk] = dead_end or f"Waiting for {names} to merge."
        elif not ticket.order_is_read:
            reasons[ticket.pk] = ticket.project.problem or "Looking up what it depends on."
    return {pk: Hold(0, Reach.WORKTREES, reason) for pk, reason in reasons.items()}


def _dead_end(unmet: dict[int, str | None], cycle: list[int]) -> str:
    if cycle:
        return f"Its dependencies form a cycle: {' → '.join(f'#{number}' for number in cycle)}. {START_ANYWAY}"
    for number, status in unmet.items():
        if status == Status.CLOSED:
            return f"It depends on #{number}, which was closed without a merge by Forge. {START_ANYWAY}"
        if status is None:
            return f"It depends on #{number}, which is no issue here. If it is a pull request, its merge ends the wait."
    return ""


def _report(ticket: Ticket, dead_end: str) -> None:
    if dead_end != ticket.dead_end:
        ticket.dead_end = dead_end
        ticket.save(update_fields=["dead_end"])
        if dead_end:
            transitions.record(ticket, dead_end, kind=Event.Kind.TROUBLE)
