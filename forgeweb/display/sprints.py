"""What the pages say about plans and sprints."""

from django.db.models import Count, Q, QuerySet

from tickets.core.lifecycle import Status
from tickets.models import Lesson, Plan, Sprint
from tickets.state import sprint_progress

PLAN_STATES: dict[str, tuple[str, str, str]] = {  # each state's label, CSS class and icon
    Plan.State.PLANNING: ("Planning", "in_progress", "in_progress"),
    Plan.State.FAILED: ("Planning failed", "blocked", "blocked"),
    Plan.State.DRAFTED: ("Drafts to accept", "warn", "plan"),
    Plan.State.ACCEPTING: ("Opening issues", "in_progress", "in_progress"),
    Plan.State.ACCEPTED: ("Accepted", "ok", "check"),
    Plan.State.DISCARDED: ("Discarded", "closed", "closed"),
}


def with_progress(sprints: QuerySet[Sprint]) -> QuerySet[Sprint]:
    counts = {"total": Count("tickets"), "merged": Count("tickets", filter=Q(tickets__status=Status.MERGED))}
    return sprints.select_related("project").defer("facts").annotate(**counts).order_by("-pk")


def plans_waiting() -> QuerySet[Plan]:
    waiting = Plan.objects.filter(state__in=(Plan.State.DRAFTED, Plan.State.FAILED)).defer("specification")
    return waiting.select_related("project").annotate(size=Count("drafts")).order_by("pk")


def sprints_waiting() -> QuerySet[Sprint]:
    """The sprints that need the owner: those at their spend cap, or with suggestions still to decide on."""
    advised = Lesson.objects.filter(state=Lesson.State.SUGGESTED).values("sprint")
    return Sprint.objects.filter(Q(capped_at__isnull=False) | Q(pk__in=advised))


def count_waiting() -> int:
    return plans_waiting().count() + sprints_waiting().count()


def running() -> QuerySet[Sprint]:
    return with_progress(sprint_progress.running())
