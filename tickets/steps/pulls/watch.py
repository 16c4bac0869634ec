"""Looks at a pull request on the host and records the facts: merged, closed, head moved, CI, people's words."""

from datetime import timedelta

from django.utils import timezone

from tickets.changes import vetting
from tickets.core.checks import CI
from tickets.core.lifecycle import ACTIVE, UNDER_REVIEW, Cause, Repair, Status
from tickets.core.merge_policy import is_judged, may_merge
from tickets.core.text import as_seen, shorten
from tickets.hosts.base import ChangeRequest, Pull
from tickets.models import Project
from tickets.models.fields import lines
from tickets.runtime.context import Assignment, Blocked
from tickets.shipping import adoption
from tickets.state import comments, transitions
from tickets.state.trust import Trust
from tickets.steps.pulls import endings, holds, host_ci
from tickets.steps.pulls.heads import follow_head

IN_FLIGHT_POLL_SECONDS = 3
POLLS_BETWEEN_LOOKS = 6  # at one in the merge queue, or a bot's in the Inbox: there can be dozens


def watch(work: Assignment, *, before_merge: bool = False) -> bool:
    """Says whether the pull request is open, and the host agrees with git on its head."""
    seen = work.host.pull(work.pull.number)
    if endings.follow(work, work.pull, seen):
        return False
    if work.pull.withdrawn:
        with work.writing():
            work.pull.poll_at = timezone.now() + timedelta(seconds=work.project.poll_seconds)
        return False
    if seen.base != work.pull.base and work.ticket.status in UNDER_REVIEW:
        raise Blocked(Cause.MERGE, f"The pull request now targets {seen.base}. Point it back at {work.pull.base}.")
    if seen.head != work.pull.head:  # the host can lag a push, so git has the last word
        follow_head(work, work.fetch(work.pull.branch, base=work.pull.base)[1])
    agreed = seen.head == work.pull.head
    if agreed and not work.ticket.is_issue and adoption.is_reworded(work.pull, seen):
        _take_words(work, seen)
    verdict = (
        host_ci.read(work, before_merge=before_merge) if agreed and work.project.ci == Project.CISource.HOST else None
    )
    trust = Trust(work.project, work.host)
    requests = _read_change_requests(work, trust) if work.ticket.status in UNDER_REVIEW else []
    # While it is on its way, comments are read before each agent's run and before the landing.
    if requests or seen.enqueued or work.ticket.status in (Status.AWAITING_APPROVAL, Status.BLOCKED):
        comments.read(trust, work.ticket, work.pull)
    issue_labels = _issue_labels(work)

    with work.writing():
        pull, ticket, now = work.pull, work.ticket, timezone.now()
        pull.seen_at, pull.poll_at = now, now + timedelta(seconds=_seconds_to_next_look(work, verdict))
        pull.conflicted = agreed and seen.conflicted
        if pull.enqueued and not seen.enqueued:
            transitions.record(ticket, "The host's merge queue dropped the pull request.")
            pull.refusal = "its merge queue dropped it"
        pull.enqueued = seen.enqueued
        if verdict:
            host_ci.record(work, verdict)
        if ticket.status in ACTIVE:
            holds.record(work, seen, issue_labels)
        if requests and ticket.status in UNDER_REVIEW:
            _answer(work, requests)
    if seen.enqueued:
        _leave_host_queue(work)
    return agreed


def _issue_labels(work: Assignment) -> list[str]:
    """A hold is lifted only on the host's own word: the landing check can see a label before sync does."""
    if work.pull.hold and work.ticket.is_issue and work.ticket.status in ACTIVE:
        return list(work.host.issue(work.ticket.number).labels)
    return work.ticket.label_names


def _leave_host_queue(work: Assignment) -> None:
    """What Forge put in the host's merge queue must not merge over a later comment or hold."""
    pull = work.pull
    if pull.merged_onto and (pull.hold or not is_judged(pull.facts())):
        with work.writing():
            work.pull.dequeued = True
        work.host.dequeue(pull.number)
        with work.writing():
            work.pull.enqueued = False
            transitions.record(work.ticket, "Taken out of the host's merge queue.")


def _take_words(work: Assignment, seen: Pull) -> None:
    """What a bot says of its update is part of what is vetted."""
    change = work.read_change(work.pull.fork, work.pull.head)
    with work.writing():
        adoption.take_words(work.ticket, work.pull, seen)
        if work.pull.head == change.head:
            vetting.vet(work.pull, change)


def _seconds_to_next_look(work: Assignment, verdict: host_ci.Verdict | None) -> float:
    poll = work.project.poll_seconds
    if work.ticket.status != Status.IN_REVIEW:
        return poll if work.ticket.is_issue else poll * POLLS_BETWEEN_LOOKS
    if work.pull.hold or work.pull.held_reason or work.pull.awaits:
        return poll
    seconds, facts = min(poll, IN_FLIGHT_POLL_SECONDS), work.pull.facts()
    if facts.enqueued or not is_judged(facts):
        return seconds
    if may_merge(facts) and (not verdict or verdict.state is CI.GREEN):
        return seconds * POLLS_BETWEEN_LOOKS  # it only waits its turn, and its merge will look again
    return seconds / 2 if facts.ci is CI.PENDING and facts.queued_at else seconds  # the whole queue waits for its CI


def _read_change_requests(work: Assignment, trust: Trust) -> list[ChangeRequest]:
    answered, is_bot = lines(work.pull.requests_answered), work.project.lists_bot
    standing = work.host.change_requests(work.pull.number)
    return [r for r in standing if r.id not in answered and not is_bot(r.author) and r.author in trust]


def _answer(work: Assignment, requests: list[ChangeRequest]) -> None:
    """The verdict stays: if the agent changes nothing, the same content comes back to the owner."""
    pull = work.pull
    pull.requests_answered += "".join(f"{request.id}\n" for request in requests)
    pull.approved_content, pull.refused_content, pull.reply = "", pull.content, ""
    feedback = "\n\n".join(f"{r.author} requests changes: {shorten(as_seen(r.body), 10_000)}" for r in requests)
    work.ticket.renew_budgets()  # a person is steering
    transitions.arm(work.ticket, Repair.REVIEW, feedback, requests[0].author)
