"""What was found wrong with a ticket's change before, so that a repair undoes no earlier fix."""

from django.utils import timezone

from tickets.core.lifecycle import PullState, Repair
from tickets.models import Review, Ticket
from tickets.state.transitions import REPAIR_CAUSES

MOST_SHOWN = 10


def findings(ticket: Ticket) -> list[str]:
    """The reviewers', oldest first. A change that was merged and undone has had its own."""
    reviews = Review.objects.filter(pull__ticket=ticket).exclude(findings="").exclude(pull__state=PullState.MERGED)
    return list(reviews.values_list("findings", flat=True)[:MOST_SHOWN])[::-1]


def ci_failures(ticket: Ticket) -> list[str]:
    """Of this start, oldest first, without the one that is being repaired."""
    cause = f"{REPAIR_CAUSES[Repair.CI]}: "
    repairs = ticket.events.filter(text__startswith=cause, created_at__gte=ticket.started_at or timezone.now())
    texts = repairs.values_list("text", flat=True)[:MOST_SHOWN]
    return [text for text in reversed(list(texts)) if text.removeprefix(cause).rstrip("…") not in ticket.feedback]
