"""Reads what ready tickets depend on: in their text, and in the host's own links."""

from collections.abc import Collection
from contextlib import suppress

from tickets.core.lifecycle import Cause, Status
from tickets.core.order import MOST_DEPENDENCIES, declared, declared_elsewhere
from tickets.hosts.base import Host, HostError, NotFound, PullState
from tickets.hosts.registry import host_of
from tickets.models import Project, Ticket
from tickets.runtime.context import StepContext
from tickets.state import order, transitions


def due(project: Project, changed: Collection[int], *, stuck_too: bool) -> list[Ticket]:
    """Tickets that have just become ready, or have changed. One that is stuck may wait for a pull request."""
    ready = project.issues.filter(status=Status.READY).order_by("-priority", "number")
    return [t for t in ready if not t.order_is_read or t.number in changed or (stuck_too and _awaits_no_issue(t))]


def _awaits_no_issue(ticket: Ticket) -> bool:
    places = (order.locate(written, ticket.project) for written in ticket.awaited)
    return bool(ticket.dead_end) and any(place and not _ticket_at(place) for place in places)


def _ticket_at(place: order.Place) -> Ticket | None:
    return None if place.is_pull else place.project.issues.filter(number=place.number).first()


def read(context: StepContext, ticket: Ticket) -> None:
    numbers = declared(ticket.body, ticket.issues_url)
    with suppress(NotFound):  # sync closes a ticket whose issue is gone
        numbers = [*numbers, *context.host.blockers(ticket.number)]
    named = list(dict.fromkeys([*map(str, numbers), *declared_elsewhere(ticket.body, ticket.issues_url)]))
    is_too_many = len(named) > MOST_DEPENDENCIES
    unmet = [] if is_too_many else [written for written in named if not _was_done_before(context, ticket, written)]
    with context.writing():
        # Its text may have been edited meanwhile.
        if fresh := Ticket.objects.filter(pk=ticket.pk, status=Status.READY, body=ticket.body).first():
            fresh.depends_on, fresh.order_is_read = "\n".join(unmet), True
            fresh.save()
            if is_too_many:
                reason = f"It depends on more than {MOST_DEPENDENCIES} tickets. Name fewer, and retry."
                transitions.block(fresh, Cause.REQUEST, reason)


def _was_done_before(context: StepContext, ticket: Ticket, written: str) -> bool:
    """An issue that people finished without Forge has no merge to wait for."""
    if not (place := order.locate(written, context.project)):
        return False
    if other := _ticket_at(place):
        is_older = bool(ticket.started_at and other.changed_at <= ticket.started_at)
        return is_older and not (other.issue_open or other.started_at)
    if place.project == context.project:
        return _is_done_on(context.host, place)
    with suppress(HostError):  # another project's outage must not stop this one's sync, and a later pass asks again
        return _is_done_on(host_of(place.project), place)
    return False


def _is_done_on(host: Host, place: order.Place) -> bool:
    if not place.is_pull:
        with suppress(NotFound):
            return not host.issue(place.number).is_open
    with suppress(NotFound):
        return host.pull(place.number).state is PullState.MERGED
    return False
