"""When Forge looks at an open pull request again, and what it reads there."""

from tickets.core.checks import CI
from tickets.core.lifecycle import Status
from tickets.core.merge_policy import PullFacts, is_judged, may_merge
from tickets.core.waiting import ForPerson, ForUpdate

IN_FLIGHT_POLL_SECONDS = 3
POLLS_BETWEEN_LOOKS = 6  # for pull requests that can be dozens: those in the merge queue, and bots' in the Inbox


def seconds_to_next_look(pull: PullFacts, status: Status, poll: float, *, has_issue: bool, ci_now: CI | None) -> float:
    """`poll` is the project's setting. `ci_now` is what the host has just shown, if it was asked."""
    if status is not Status.IN_REVIEW:
        return poll if has_issue else poll * POLLS_BETWEEN_LOOKS
    if pull.hold or isinstance(pull.waiting, ForPerson | ForUpdate):
        return poll
    seconds = min(poll, IN_FLIGHT_POLL_SECONDS)
    if pull.enqueued or not is_judged(pull):
        return seconds
    if may_merge(pull) and ci_now in (None, CI.GREEN):
        return seconds * POLLS_BETWEEN_LOOKS  # it only waits its turn, and its merge will look again
    return seconds / 2 if pull.ci is CI.PENDING and pull.queued_at else seconds  # the whole queue waits for its CI


def reads_comments(status: Status, *, changes_requested: bool, enqueued: bool) -> bool:
    """At other times, comments are read before each agent's run and before the landing."""
    return changes_requested or enqueued or status in (Status.AWAITING_APPROVAL, Status.BLOCKED)
