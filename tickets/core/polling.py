"""When Forge looks at an open pull request again, what it reads there, and how polls are paced."""

from datetime import datetime, timedelta

from tickets.core.checks import CI
from tickets.core.lifecycle import UNDER_REVIEW, Status
from tickets.core.merge_policy import GATHERING, PullFacts, is_judged, may_merge
from tickets.core.waiting import ForPerson, ForUpdate

IN_FLIGHT_POLL_SECONDS = 3
POLLS_BETWEEN_LOOKS = 6  # for pull requests that can be dozens: those in the merge queue, and bots' in the Inbox
POLLS_BETWEEN_FULL_LOOKS = 30
LONGEST_BETWEEN_FULL_LOOKS = 1800
LATENESS = 1 / 30  # of the time for which a pull request has not changed, by which Forge may see its next change late
CREDIT = timedelta(seconds=10)  # of unused pace, which lets a few polls go at once
LONGEST_PACING = timedelta(minutes=2)  # so that Forge never goes blind; at the limit itself, the host says "wait"


def seconds_to_next_look(
    pull: PullFacts, status: Status, poll: float, *, has_agent: bool, ci_now: CI | None, unchanged_for: float = 0
) -> float:
    """`poll` is the project's setting. `ci_now` is what the host has just shown, if it was asked."""
    if pull.addressed_at and status in UNDER_REVIEW:
        return GATHERING.total_seconds()
    after_a_long_wait = min(unchanged_for * LATENESS, poll * POLLS_BETWEEN_LOOKS)
    return max(_seconds_at_first(pull, status, poll, has_agent, ci_now), after_a_long_wait)


def _seconds_at_first(pull: PullFacts, status: Status, poll: float, has_agent: bool, ci_now: CI | None) -> float:
    if pull.only_reviewed:
        return poll * POLLS_BETWEEN_LOOKS  # the look for new pull requests sees a push too
    if status is not Status.IN_REVIEW:
        return poll if has_agent else poll * POLLS_BETWEEN_LOOKS
    if pull.hold or pull.ci_needs_person or isinstance(pull.waiting, ForPerson | ForUpdate):
        return poll
    seconds = min(poll, IN_FLIGHT_POLL_SECONDS)
    if pull.enqueued or not is_judged(pull):
        return seconds
    if may_merge(pull) and ci_now in (None, CI.GREEN):
        return seconds * POLLS_BETWEEN_LOOKS  # it only waits its turn, and its merge will look again
    return seconds / 2 if pull.ci is CI.PENDING and pull.queued_at else seconds  # the whole queue waits for its CI


def seconds_to_next_full_look(poll: float, unchanged_for: float, held_up_for: float) -> float:
    """A pull request shows some changes late or never, such as an edited comment or a job that is run again.

    `held_up_for` is how long the pace has delayed this look. Requests are scarce then, and go to the cheap looks.
    """
    usual = min(max(unchanged_for, poll), poll * POLLS_BETWEEN_FULL_LOOKS)
    return max(usual, min(held_up_for * POLLS_BETWEEN_FULL_LOOKS, LONGEST_BETWEEN_FULL_LOOKS))


def reads_ci_at_every_look(pull: PullFacts, *, host_shows_it_running: bool) -> bool:
    return pull.ci is CI.PENDING and not (pull.ci_needs_person or host_shows_it_running)


def reads_comments(status: Status, *, has_agent: bool, has_reviews: bool, enqueued: bool) -> bool:
    """At other times, comments are read before each agent's run and before the landing."""
    is_listening = status in (Status.AWAITING_APPROVAL, Status.BLOCKED) or (has_agent and status is Status.IN_REVIEW)
    return has_reviews or enqueued or is_listening


def paced_until(before: datetime | None, price: timedelta, now: datetime) -> datetime:
    """When polls may go on, after requests of this price."""
    return min(max(before or now - CREDIT, now - CREDIT) + price, now + LONGEST_PACING)


def is_short_of_credit(until: datetime | None, now: datetime) -> bool:
    return bool(until and until > now - CREDIT / 2)
