"""Holds each rider of a merge train to its own landing check, right before the train lands."""

from tickets.core.merge_policy import may_ride
from tickets.models import Seat
from tickets.runtime.context import Blocked, StepContext
from tickets.state import transitions
from tickets.steps.pulls import landing, watch


def check(context: StepContext) -> bool:
    """The train is on the base's tip. If all may still ride, call `is_cleared` next, and then the host at once."""
    seats = _seats(context)
    if context.pull.head != seats[-1].commit:
        return False
    riders = [context.about(seat.rider) for seat in seats]
    if [rider for rider, seat in zip(riders, seats, strict=True) if not _examine(rider, seat)]:
        return False
    for rider in riders:  # apart from the rest, to leave the least time for a comment to be missed
        landing.read_issue_and_comments(rider)
    is_on_the_tip = context.fetch()[0] == context.pull.fork  # all that took a while
    landing.read_issue_and_comments(context)
    return is_on_the_tip


def _examine(rider: StepContext, seat: Seat) -> bool:
    try:
        if not (watch.watch(rider, before_merge=True) and _is_cleared(rider, seat)):
            return False
        landing.examine_change(rider, seat.onto, seat.commit)
    except Blocked as blocked:
        return _stays(rider, str(blocked))
    return host_lets_it_ride(rider)


def host_lets_it_ride(rider: StepContext) -> bool:
    return _stays(rider, rider.host.waits_for_person(rider.pull.number))


def _stays(rider: StepContext, obstacle: str) -> bool:
    if obstacle:  # the plain path meets it too, and knows what to do
        with rider.writing():
            rider.pull.rides_alone = True
            transitions.record(rider.ticket, f"It merges without a train: {obstacle}")
    return not obstacle


def is_cleared(context: StepContext) -> bool:
    return all(_is_cleared(context.about(seat.rider), seat) for seat in _seats(context))


def _is_cleared(rider: StepContext, seat: Seat) -> bool:
    return landing.is_cleared(rider) and rider.pull.head == seat.head and may_ride(rider.pull.facts())


def _seats(context: StepContext) -> list[Seat]:
    return list(context.pull.seats.select_related("rider"))
