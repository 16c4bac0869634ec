"""Ends a running sprint that is stuck, and frees the slots of one that has reached its cap. Call it in `locked()`."""

from django.db.models import Max
from django.utils import timezone

from tickets.core.lifecycle import ACTIVE, Stage, Status
from tickets.core.steps import Step
from tickets.models import Sprint, Ticket
from tickets.owner import sprints
from tickets.state import order, sprint_progress, transitions

STALLED_REASON = "What was left of it had waited a day for a person."


def end_or_free_slots(sprint: Sprint) -> None:
    left = list(sprint.tickets.filter(status__in=ACTIVE).select_related("project"))
    moved_at = sprint.tickets.aggregate(last=Max("changed_at"))["last"] or sprint.started_at
    waited, held = timezone.now() - moved_at, order.holds(left)
    # A sprint does not end while it waits for an approval, a takeover, a pause or its cap: one tap resolves each.
    if waited >= sprint_progress.LONGEST_STALL and all(
        _is_stuck(ticket, bool(ticket.awaited) and ticket.pk in held) for ticket in left
    ):
        sprints.end(sprint, "forge", STALLED_REASON)
        return
    if sprint.capped_at:
        for ticket in left:
            _free_slot(ticket, sprint_progress.cap_reason(sprint))
    if sprint.capped_at and any(ticket.slot and not ticket.taken_over for ticket in left):
        sprint_progress.check_again(sprint, sprint_progress.SOON)
    else:
        sprint_progress.check_again(sprint, sprint_progress.LONGEST_STALL - waited % sprint_progress.LONGEST_STALL)


def _is_stuck(ticket: Ticket, awaits_another: bool) -> bool:
    return ticket.status == Status.BLOCKED or (ticket.status == Status.READY and awaits_another)


def _free_slot(ticket: Ticket, reason: str) -> None:
    """Frees an idle ticket's slot, since a sprint at its cap would otherwise keep the worktrees from other tickets."""
    if not ticket.slot or ticket.taken_over or ticket.jobs.exclude(step=Step.WATCH).exists():
        return
    if ticket.status == Status.IN_REVIEW:
        ticket.slot = None
        ticket.save(update_fields=["slot"])
    elif ticket.stage in (Stage.PREPARE, Stage.AGENT):
        ticket.stage = Stage.PREPARE
        transitions.move(ticket, Status.READY, reason)
