"""Reads what ready tickets depend on: in their text, and in the host's own links."""

from collections.abc import Collection
from contextlib import suppress

from tickets.core.lifecycle import Cause, Status
from tickets.core.order import MOST_DEPENDENCIES, declared
from tickets.hosts.base import NotFound, PullState
from tickets.models import Project, Ticket
from tickets.runtime.context import StepContext
from tickets.state import transitions


def due(project: Project, changed: Collection[int], *, stuck_too: bool) -> list[Ticket]:
    """Tickets that have just become ready, or have changed. One that is stuck may wait for a pull request."""
    ready = project.issues.filter(status=Status.READY).order_by("-priority", "number")
    return [t for t in ready if not t.order_is_read or t.number in changed or (stuck_too and _awaits_no_issue(t))]


def _awaits_no_issue(ticket: Ticket) -> bool:
    known = ticket.project.issues.filter(number__in=ticket.awaited)
    return bool(ticket.dead_end) and known.count() < len(ticket.awaited)


def read(context: StepContext, ticket: Ticket) -> None:
    numbers = declared(ticket.body, ticket.url.rstrip("0123456789"))
    with suppress(NotFound):  # sync closes a ticket whose issue is gone
        numbers = list(dict.fromkeys([*numbers, *context.host.blockers(ticket.number)]))
    is_too_many = len(numbers) > MOST_DEPENDENCIES
    unmet = [] if is_too_many else [number for number in numbers if not _was_done_before(context, ticket, number)]
    with context.writing():
        # Its text may have been edited meanwhile.
        if fresh := Ticket.objects.filter(pk=ticket.pk, status=Status.READY, body=ticket.body).first():
            fresh.depends_on, fresh.order_is_read = "\n".join(map(str, unmet)), True
            fresh.save()
            if is_too_many:
                reason = f"It depends on more than {MOST_DEPENDENCIES} tickets. Name fewer, and retry."
                transitions.block(fresh, Cause.REQUEST, reason)


def _was_done_before(context: StepContext, ticket: Ticket, number: int) -> bool:
    """An issue that people finished without Forge has no merge to wait for."""
    if other := context.project.issues.filter(number=number).first():
        is_older = bool(ticket.started_at and other.changed_at <= ticket.started_at)
        return is_older and not (other.issue_open or other.started_at)
    with suppress(NotFound):
        return not context.host.issue(number).is_open
    with suppress(NotFound):
        return context.host.pull(number).state is PullState.MERGED
    return False
