"""Follows running sprints: their spend, their cap and their end. Call what writes inside `locked()`."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from tickets.core.lifecycle import ACTIVE, Status
from tickets.core.snapshot import Hold, Reach
from tickets.core.steps import Step
from tickets.models import AgentRun, Event, Project, Sprint, StepRequest, Ticket
from tickets.models.records import AgentRunQuerySet

LONGEST_STALL = timedelta(hours=24)  # how long a sprint in which nothing can move waits for a person
SOON = timedelta(seconds=10)
NOT_WORK = "This is a sprint's retrospective, and no agent works on it. Close it when you have read it."


def running() -> QuerySet[Sprint]:
    return Sprint.objects.filter(ended_at=None)


def runs_of(sprint: Sprint) -> AgentRunQuerySet:
    runs = AgentRun.objects.filter(ticket__sprints=sprint, finished_at__gte=sprint.started_at)
    return runs.filter(started_at__lte=sprint.ended_at) if sprint.ended_at else runs


def spend_of(sprint: Sprint) -> float:
    return runs_of(sprint).spend().usd


def cap_reason(sprint: Sprint) -> str:
    return f"The sprint “{sprint}” has reached its cap of ${sprint.cap_usd:,.2f}. Raise the cap, or end the sprint."


def holds(tickets: Iterable[Ticket]) -> dict[int, Hold]:
    capped = Sprint.tickets.through.objects.filter(sprint__in=running().exclude(capped_at=None))
    reasons = {member.ticket_id: cap_reason(member.sprint) for member in capped.select_related("sprint")}
    reasons |= dict.fromkeys(Sprint.objects.filter(issue__status__in=ACTIVE).values_list("issue", flat=True), NOT_WORK)
    return {ticket.pk: Hold(0, Reach.AGENTS, reasons[ticket.pk]) for ticket in tickets if ticket.pk in reasons}


def check_cap_reached(sprint: Sprint) -> None:
    """Call it after a run, and when the cap changes. The owner is told once each time that the cap is reached."""
    is_reached = sprint.cap_usd is not None and round(spend_of(sprint), 6) >= sprint.cap_usd
    if is_reached != bool(sprint.capped_at):
        sprint.capped_at = timezone.now() if is_reached else None
        sprint.save(update_fields=["capped_at"])
        if is_reached:
            record(sprint, cap_reason(sprint), kind=Event.Kind.PAUSED)
            check_again(sprint, SOON)


def record(sprint: Sprint, text: str, actor: str = "forge", kind: Event.Kind = Event.Kind.NOTED) -> None:
    sprint.project.events.create(kind=kind, actor=actor, text=text, page=sprint.get_absolute_url())


def after_move(ticket: Ticket) -> None:
    sprint = running().filter(tickets=ticket).first()
    if not sprint and ticket.status == Status.READY and (sprint := running().filter(left_out=ticket).first()):
        sprint.left_out.remove(ticket)  # the owner has read it and started it
        sprint.tickets.add(ticket)
    if not sprint:
        return
    if sprint.tickets.filter(status__in=ACTIVE).exists():
        check_again(sprint, SOON if sprint.capped_at else LONGEST_STALL)
    else:
        conclude(sprint, "None of its tickets had anything left to do.")


def check_again(sprint: Sprint, after: timedelta) -> None:
    """Schedules the retrospect step, which checks whether the sprint has stalled."""
    later = {"due_at": timezone.now() + after}
    sprint.project.step_requests.update_or_create(step=Step.RETROSPECT, subject=sprint.pk, defaults=later)


def conclude(sprint: Sprint, why: str, actor: str = "forge") -> None:
    sprint.ended_at, sprint.ending, sprint.capped_at = timezone.now(), why, None
    sprint.save()
    record(sprint, f"The sprint “{sprint}” has ended. {why}", actor)
    project = sprint.project
    StepRequest.ask(project, Step.RETROSPECT, sprint.pk, actor)
    if project.promote_to and project.promote_when == Project.PromoteWhen.SPRINT:
        StepRequest.ask(project, Step.PROMOTE)
