"""Finishes the riders of a merge train that has landed, each as a merge of its own."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from agents.git import history
from tickets.changes.reading import Change
from tickets.core.lifecycle import ACTIVE, Kind, PullState
from tickets.models import HostWrite, Project, PullRequest, Seat
from tickets.runtime.context import StepContext
from tickets.state import merges, outbox, transitions

TIME_TO_NOTICE = timedelta(seconds=20)  # for a host that finds a pull request's head on the base by itself


@dataclass(frozen=True)
class Arrival:
    seat: Seat
    sha: str  # the change's own commit on the base
    change: Change | None  # what rode, if the rider has been pushed to since
    is_noticed: bool


def arrivals(context: StepContext, train: PullRequest, merge_sha: str) -> list[Arrival]:
    """The riders that `merge_sha` has brought. A host's rebase gives their commits other names, but the same files."""
    seats, clone = list(train.seats.exclude(rider__state=PullState.MERGED).select_related("rider")), context.clone
    log = clone.git("log", "--format=%T %H", f"{train.fork}..{merge_sha}") if seats else ""
    by_tree, found = dict(line.split() for line in log.splitlines()), []
    for seat in seats:
        clone.obtain(seat.commit, seat.head)
        sha = by_tree.get(clone.tree_of(seat.commit))
        if sha or history.has_change(clone, merge_sha, seat.onto, seat.commit):  # a person may have squashed it
            change = context.about(seat.rider).read_change(seat.fork, seat.head) if _has_moved(seat) else None
            is_noticed = context.host.notices_merges and clone.git.contains(merge_sha, seat.head)
            found.append(Arrival(seat, sha or merge_sha, change, is_noticed))
    return found


def _has_moved(seat: Seat) -> bool:
    return seat.rider.head != seat.head


def finish(context: StepContext, train: PullRequest, arrived: list[Arrival]) -> None:
    """Call it inside `writing()`."""
    for arrival in arrived:
        rider = context.project.pulls.get(pk=arrival.seat.rider_id)
        if rider.state != PullState.MERGED:
            _finish_rider(context, train, rider, arrival)
    Project.objects.filter(pk=train.project_id).update(train_obstacle="", train_blames=0)
    for other in train.project.tickets.filter(kind=Kind.TRAIN, status__in=ACTIVE).exclude(pk=train.ticket_id):
        transitions.disband(other, f"{train.ticket.name} has landed in its place.")


def _finish_rider(context: StepContext, train: PullRequest, rider: PullRequest, arrival: Arrival) -> None:
    if rider.head != arrival.seat.head:  # its branch is then kept, and an undo takes out only what has landed
        rider.move_head(arrival.seat.head)
        rider.fork = arrival.seat.fork
        if arrival.change:
            arrival.change.keep_on(rider)
    link = context.host.commit_url(arrival.sha)
    named = train.url or train.ticket.name
    outbox.comment_on_pull(rider, f"Merged into {train.base} as {link}, by the merge train {named}.")
    outbox.request(HostWrite.Kind.MARK_MERGED, rider.ticket, rider)
    merges.record(rider.ticket, rider, arrival.sha, f"Merged, in the train of {train.ticket.name}.")
    if arrival.is_noticed:
        closing = (HostWrite.Kind.MARK_MERGED, HostWrite.Kind.DELETE_BRANCH)
        rider.writes.filter(kind__in=closing).update(due_at=timezone.now() + TIME_TO_NOTICE)
