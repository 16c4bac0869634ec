"""Follows a pull request that has ended. "Merged" is read from the base branch, whatever the host says."""

from tickets.changes.landed import Landing, find_reported_merge, find_unreported_merge
from tickets.core.lifecycle import ACTIVE, UNDER_REVIEW, Cause, Stage, Status
from tickets.hosts.base import Pull, PullState, Unavailable
from tickets.models import Event, HostWrite, PullRequest, Ticket
from tickets.runtime.context import StepContext
from tickets.shipping import handover
from tickets.state import merges, outbox, transitions
from tickets.steps.pulls import train_arrival

LOOKS_FOR_A_MERGE = 4  # about 15 seconds, as a host's git can lag behind its API


def follow(context: StepContext, pull: PullRequest, seen: Pull) -> bool:
    """Says whether the pull request has ended, or is no longer Forge's to work on."""
    if seen.state is PullState.OPEN and handover.is_taken_back(context.ticket, seen):
        with context.writing():
            if handover.is_taken_back(context.ticket, seen):
                transitions.close(context.ticket, f"Its label {context.ticket.labels} was removed.")
        return True
    if seen.state is PullState.MERGED:
        confirm_merge(context, pull, seen.head, seen.merge_sha)
    elif seen.state is PullState.CLOSED:
        # People also squash or cherry-pick a change by hand, and then close its pull request.
        may_have_landed = pull.merged_onto or (context.ticket.status in ACTIVE and not pull.withdrawn)
        if not (may_have_landed and finish_if_landed(context, pull, context.clone.fetch(pull.base)[0], seen.head)):
            with context.writing(even_if_stopped=True):
                _note_closed(context.ticket, context.ticket.pulls.get(pk=pull.pk))
    return seen.state is not PullState.OPEN


def confirm_merge(context: StepContext, pull: PullRequest, head: str, merge_sha: str) -> None:
    """The host says that it merged `head` as `merge_sha`."""
    (base,) = context.clone.fetch(pull.base)
    context.clone.obtain(*filter(None, {head, pull.head}))
    if landing := base and find_reported_merge(context.clone, pull, base, head, merge_sha):
        by_forge = pull.merged_onto or pull.enqueued
        _finish(context, pull, landing, "Merged." if by_forge else "Merged by hand.")
        return
    missing = f"The host says that pull request {pull.number} has merged, but {pull.base} does not have its change."
    if context.ticket.failures < LOOKS_FOR_A_MERGE:
        raise Unavailable(missing)
    with context.writing(even_if_stopped=True):
        _note_missing(context.ticket, context.ticket.pulls.get(pk=pull.pk), missing)


def finish_if_landed(context: StepContext, pull: PullRequest, base: str, head: str) -> bool:
    """For a change that is on the base though the host shows no merge: after an error, or by a person's hand.

    `head` is the branch's last tip, which may be newer than the one that Forge knows.
    """
    if not (landing := base and find_unreported_merge(context.clone, pull, base, head or pull.head)):
        return False
    reason = "Merged, though the host answered with an error." if pull.merged_onto else f"{pull.base} has all of it."
    _finish(context, pull, landing, reason, close_pull=True)
    return True


def _finish(
    context: StepContext, stale: PullRequest, landing: Landing, reason: str, *, close_pull: bool = False
) -> None:
    more = context.read_change(stale.fork, landing.head) if landing.head not in ("", stale.head) else None
    arrived = train_arrival.arrivals(context, stale, landing.sha) if stale.policy.is_train else []
    with context.writing(even_if_stopped=True):
        pull = context.ticket.pulls.get(pk=stale.pk)
        if arrived:
            train_arrival.finish(context, pull, arrived)
        elif pull.policy.is_train and pull.withdrawn:  # a longer train has brought its commits
            _note_closed(context.ticket, pull)
            return
        if more:
            pull.move_head(more.head)
            more.keep_on(pull)
        elif not landing.head:
            pull.fork = ""  # so that no undo takes out only a part of it
        merges.record(context.ticket, pull, landing.sha, reason)
        if close_pull:
            outbox.request(HostWrite.Kind.CLOSE_PULL, context.ticket, pull)


def _note_closed(ticket: Ticket, pull: PullRequest) -> None:
    if not pull.is_open:
        return
    pull.state = PullState.CLOSED
    pull.save()
    closed_before_this_start = ticket.events.filter(new_status=Status.CLOSED, created_at__gt=pull.opened_at)
    is_wanted = not pull.withdrawn and (ticket.status in UNDER_REVIEW or not closed_before_this_start.exists())
    if ticket.status in ACTIVE and is_wanted:
        transitions.close(ticket, "Its pull request was closed.")


def _note_missing(ticket: Ticket, pull: PullRequest, missing: str) -> None:
    """Its branch and its saved work stay. Somebody may have taken it off the base on purpose, so the owner decides."""
    pull.state = PullState.CLOSED
    pull.save()
    reason = f"{missing} Retry to open another pull request, or close the ticket."
    is_blocked = ticket.status == Status.BLOCKED
    if pull.withdrawn or ticket.status not in ACTIVE or (pull.policy.is_forges_own and is_blocked):
        transitions.record(ticket, missing, kind=Event.Kind.TROUBLE)
        if is_blocked and ticket.cause == Cause.MERGE and not pull.withdrawn:  # that was about this pull request
            ticket.reason = ticket.reason_before_wait = reason
            ticket.save()
    elif pull.policy.is_forges_own:
        ticket.stage = ticket.stage or Stage.PREPARE
        outbox.request(HostWrite.Kind.REOPEN_ISSUE, ticket)  # the host has closed it with the merge
        transitions.block(ticket, Cause.REQUEST, reason)
    else:
        transitions.close(ticket, missing)
