"""Looks at a pull request on the host and records the facts: merged, closed, head moved, CI, people's reviews."""

from datetime import timedelta

from django.utils import timezone

from tickets import lifecycle, promotions, proposals
from tickets.core.checks import CI
from tickets.core.lifecycle import ACTIVE, UNDER_REVIEW, Cause, Kind, Repair, Status
from tickets.core.merge_policy import is_judged, may_merge
from tickets.core.text import as_seen, shorten
from tickets.hosts.base import ChangeRequest, Pull, PullState
from tickets.models import Project, PullRequest
from tickets.models.fields import lines
from tickets.steps import host_ci
from tickets.steps.assignment import Assignment, Blocked
from tickets.steps.changes import read_change
from tickets.steps.trust import Trust

IN_FLIGHT_POLL_SECONDS = 3
POLLS_BETWEEN_LOOKS = 6  # at one in the merge queue, or a bot's in the Inbox: there can be dozens


def watch(work: Assignment, *, before_merge: bool = False) -> bool:
    """Says whether the pull request is open, and the host agrees with git on its head."""
    seen = work.host.pull(work.pull.number)
    if follow_ending(work, work.pull, seen):
        return False
    if seen.base != work.pull.base and work.ticket.status in UNDER_REVIEW:
        raise Blocked(Cause.MERGE, f"The pull request now targets {seen.base}. Point it back at {work.pull.base}.")
    if seen.head != work.pull.head:  # the host can lag a push, so git has the last word
        follow_head(work, work.fetch(work.pull.branch, base=work.pull.base)[1])
    agreed = seen.head == work.pull.head
    if agreed and not work.ticket.is_issue and proposals.is_reworded(work.pull, seen):
        vet_again(work, seen)
    verdict = (
        host_ci.read(work, before_merge=before_merge) if agreed and work.project.ci == Project.CISource.HOST else None
    )
    requests = _read_change_requests(work) if work.ticket.status in UNDER_REVIEW else []

    with work.writing():
        pull, ticket, now = work.pull, work.ticket, timezone.now()
        pull.seen_at, pull.poll_at = now, now + timedelta(seconds=_seconds_to_next_look(work, verdict))
        pull.conflicted = agreed and seen.conflicted
        if pull.enqueued and not seen.enqueued:
            lifecycle.record(ticket, "The host's merge queue dropped the pull request.")
            pull.refusal = "its merge queue dropped it"
        pull.enqueued = seen.enqueued
        if verdict:
            host_ci.record(work, verdict)
        if requests and ticket.status in UNDER_REVIEW:
            _answer(work, requests)
    return agreed


def vet_again(work: Assignment, reworded: Pull | None = None) -> None:
    head = work.pull.head
    change = read_change(work.clone, work.pull.fork, head)
    with work.writing():
        if reworded:
            proposals.take_words(work.ticket, work.pull, reworded)
        if work.pull.head == head:
            proposals.vet(work.ticket, work.pull, change)


def _seconds_to_next_look(work: Assignment, verdict: host_ci.Verdict | None) -> float:
    poll = work.project.poll_seconds
    if work.ticket.status != Status.IN_REVIEW:
        return poll if work.ticket.is_issue else poll * POLLS_BETWEEN_LOOKS
    if work.pull.held_reason or work.pull.awaits:
        return poll
    seconds, facts = min(poll, IN_FLIGHT_POLL_SECONDS), work.pull.facts()
    if facts.enqueued or not is_judged(facts):
        return seconds
    if may_merge(facts) and (not verdict or verdict.state is CI.GREEN):
        return seconds * POLLS_BETWEEN_LOOKS  # it only waits its turn, and its merge will look again
    return seconds / 2 if facts.ci is CI.PENDING and facts.queued_at else seconds  # the whole queue waits for its CI


def follow_ending(work: Assignment, pull: PullRequest, seen: Pull) -> bool:
    if seen.state is PullState.OPEN:
        return False
    with work.writing(even_if_stopped=True):
        ticket = work.ticket
        pull = ticket.pulls.get(pk=pull.pk)
        if seen.state is PullState.MERGED:
            if seen.head != pull.head:
                pull.fork = ""  # more was merged than Forge saw, so it could not undo it all
            by_forge = pull.merged_onto or pull.enqueued
            lifecycle.finish(ticket, pull, seen.merge_sha, "Merged." if by_forge else "Merged by hand.")
        elif pull.is_open:
            pull.state = PullState.CLOSED
            pull.save()
            closed_before_this_start = ticket.events.filter(new_status=Status.CLOSED, created_at__gt=pull.opened_at)
            if ticket.status in ACTIVE and (ticket.status in UNDER_REVIEW or not closed_before_this_start.exists()):
                lifecycle.close(ticket, "Its pull request was closed.")
    return True


def follow_head(work: Assignment, tip: str) -> None:
    if not tip or tip == work.pull.head:
        return
    change = read_change(work.clone, work.clone.tip(work.pull.base), tip)
    has_caught_up = work.ticket.kind == Kind.PROMOTION and promotions.has_caught_up(work.clone, work.pull, tip)
    with work.writing():
        pull, ticket = work.pull, work.ticket
        pull.updating_to = tip if has_caught_up else pull.updating_to
        is_forges_own = tip in (pull.updating_to, ticket.pushing, ticket.known_tip)
        pull.move_head(tip)
        change.keep_on(pull)
        if not ticket.is_issue:
            proposals.vet(ticket, pull, change)
        if not is_forges_own:
            lifecycle.record(ticket, f"Somebody pushed {tip[:8]}. It goes through CI and review like any change.")
        if has_caught_up or not is_forges_own:
            lifecycle.reconsider_block(ticket, "Somebody pushed to its pull request.")


def _read_change_requests(work: Assignment) -> list[ChangeRequest]:
    trust, answered = Trust(work.project, work.host), lines(work.pull.requests_answered)
    return [r for r in work.host.change_requests(work.pull.number) if r.id not in answered and r.author in trust]


def _answer(work: Assignment, requests: list[ChangeRequest]) -> None:
    pull = work.pull
    pull.requests_answered += "".join(f"{request.id}\n" for request in requests)
    pull.approved_content, pull.refused_content = "", pull.content
    if work.ticket.is_issue:
        pull.reviewed_content = ""
    feedback = "\n\n".join(f"{r.author} requests changes: {shorten(as_seen(r.body), 10_000)}" for r in requests)
    work.ticket.notes.create(author=requests[0].author, text=feedback, unread=False)  # for the reviewer too
    work.ticket.renew_budgets()  # a person is steering
    lifecycle.arm(work.ticket, Repair.REVIEW, feedback, requests[0].author)
