"""What merge trains change on their riders and their project. Call these inside `locked()`."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Sum
from django.utils import timezone

from tickets.core.lifecycle import PullState
from tickets.core.text import one_line
from tickets.models import Event, Project, PullRequest, Ticket
from tickets.state import transitions

BLAMES_THAT_SUSPEND = 3  # with no train landing in between. CI may then be refusing trains as such
SUSPENSION = timedelta(hours=1)
WAITING_THAT_OFFERS = timedelta(minutes=30)


def suspend(project: Project, why: str) -> None:
    """Merges are serial for a while. The owner is told each reason once, until a train has landed again."""
    row, text = Project.objects.filter(pk=project.pk), f"{project} merges one change at a time: {one_line(why, 500)}."
    if not row.filter(train_obstacle=text).exists():
        project.events.create(kind=Event.Kind.TROUBLE, text=text)
    row.update(train_obstacle=text, no_trains_until=timezone.now() + SUSPENSION, train_blames=0)
    project.pulls.filter(suspected=True).update(suspected=False)


def give_up(train: Ticket, why: str) -> None:
    suspend(train.project, why)
    transitions.disband(train, f"The train cannot land: {why}.")


def set_apart(pull: PullRequest, why: str) -> None:
    """The change is brought up to date now, and from then on takes the plain path, behind those that wait."""
    pull.rides_alone, pull.update_due, pull.suspected, pull.queued_at = True, True, False, timezone.now()
    pull.save()
    transitions.record(pull.ticket, why)


def blame(pull: PullRequest) -> None:
    set_apart(pull, f"The merge train fails with it, so it is tested alone on today's {pull.base}.")
    row = Project.objects.filter(pk=pull.project_id)
    row.update(train_blames=(blames := row.values_list("train_blames", flat=True).get() + 1))
    if blames >= BLAMES_THAT_SUSPEND:
        suspend(pull.project, "its merge trains keep failing. See whether a check refuses their branch or their title")


def wait_for_those_ahead(pull: PullRequest, conflicts: Sequence[str]) -> bool:
    """Says whether the conflict's repair now waits for another change to these files, which would undo it."""
    if pull.project.merge_train == 1 or not pull.policy.has_agent:
        return False
    pull.conflict_turn = pull.conflict_turn or pull.queued_at or timezone.now()
    others = pull.project.pulls.filter(state=PullState.OPEN, base=pull.base, files__path__in=conflicts).distinct()
    pull.follows = next((other for other in others if other.lands_before(pull)), None)
    pull.save()
    return bool(pull.follows)


def offer_if_it_would_pay(project: Project) -> None:
    unasked = Project.objects.filter(pk=project.pk, merge_train=1, train_offer="")
    of_the_day = project.pulls.filter(state=PullState.MERGED, merged_at__gt=timezone.now() - timedelta(days=1))
    seconds = unasked.exists() and of_the_day.aggregate(sum=Sum("seconds_in_line"))["sum"]
    if seconds and seconds > WAITING_THAT_OFFERS.total_seconds():
        unasked.update(train_offer=Project.TrainOffer.OPEN)
