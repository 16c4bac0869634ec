"""Looks at a pull request on the host and records the facts: merged, closed, head moved, CI, people's words."""

from datetime import timedelta
from hashlib import sha256

from django.utils import timezone

from tickets.changes import vetting
from tickets.core import polling
from tickets.core.ci import Reading
from tickets.core.lifecycle import ACTIVE, UNDER_REVIEW, Cause, Repair, Status
from tickets.core.merge_policy import must_leave_host_queue
from tickets.core.text import as_seen, shorten
from tickets.core.waiting import ForHost, ForPerson, ForUpdate
from tickets.hosts.base import ChangeRequest, Pull
from tickets.models import Project
from tickets.models.fields import lines
from tickets.runtime.context import Blocked, StepContext
from tickets.shipping import adoption
from tickets.state import comments, trains, transitions
from tickets.state.trust import Trust
from tickets.steps.pulls import endings, holds, host_approvals, host_ci
from tickets.steps.pulls.heads import follow_head


def watch(context: StepContext, *, before_merge: bool = False) -> bool:
    """Says whether the pull request is open, and the host agrees with git on its head."""
    seen = context.host.pull(context.pull.number)
    if endings.follow(context, context.pull, seen):
        return False
    if context.pull.withdrawn:
        with context.writing():
            context.pull.poll_at = timezone.now() + timedelta(seconds=context.project.poll_seconds)
        return False
    if seen.base != context.pull.base and context.pull.policy.only_reviewed:
        with context.writing():
            context.pull.base = seen.base
    if seen.base != context.pull.base and context.ticket.status in UNDER_REVIEW:
        raise Blocked(Cause.MERGE, f"The pull request now targets {seen.base}. Point it back at {context.pull.base}.")
    if seen.head != context.pull.head:  # the host can lag a push, so git has the last word
        follow_head(context, context.fetch(context.pull.branch, base=context.pull.base)[1])
    agreed = seen.head == context.pull.head
    if agreed and not context.ticket.is_issue and adoption.is_reworded(context.pull, seen):
        _store_title_and_body(context, seen)
    if context.pull.policy.only_reviewed or (context.pull.policy.is_a_persons and context.ticket.status not in ACTIVE):
        if context.ticket.status in ACTIVE and _is_due_a_full_look(context, seen):
            comments.read(Trust(context.project, context.host), context.ticket, context.pull)
        with context.writing():
            _plan_next_looks(context, seen, None, is_full=True)
        return False
    is_full = _is_due_a_full_look(context, seen) or before_merge or seen.enqueued or not agreed
    reads_ci = is_full or polling.reads_ci_at_every_look(context.pull.facts(), host_shows_it_running=seen.ci_is_running)
    ci_now = (
        host_ci.read(context, before_merge=before_merge, conflicted=seen.conflicted)
        if reads_ci and agreed and context.project.ci == Project.CISource.HOST
        else None
    )
    approvals = host_approvals.read(context) if is_full and agreed else None
    requests = _read_what_people_did(context, seen, has_approvals=bool(approvals)) if is_full else []
    issue_labels = _issue_labels(context)

    with context.writing():
        pull, ticket = context.pull, context.ticket
        _plan_next_looks(context, seen, ci_now, is_full=is_full)
        if is_full and not before_merge and isinstance(pull.waiting, ForPerson):
            pull.merge_at = None  # the person may have acted
        pull.conflicted = agreed and seen.conflicted
        if pull.enqueued and not seen.enqueued:
            transitions.record(ticket, "The host's merge queue dropped the pull request.")
            if not isinstance(pull.waiting, ForPerson | ForUpdate):
                pull.waiting = ForHost("its merge queue dropped it")
        pull.enqueued = seen.enqueued
        if ci_now:
            host_ci.record(context, ci_now)
        if ticket.status in ACTIVE:
            holds.record(context, seen, issue_labels)
        if requests and ticket.status in UNDER_REVIEW:
            _answer(context, requests)
        if approvals is not None and ticket.status in UNDER_REVIEW:
            host_approvals.follow(context, approvals)
    if context.ticket.is_train_under_way and context.pull.ci_is_absent and not context.pull.is_stopped_by_a_person:
        with context.writing():
            trains.give_up(context.ticket, "no check starts for a merge train")
        return False
    if seen.enqueued:
        _leave_host_queue(context)
    return agreed


def _revision(context: StepContext, seen: Pull) -> str:
    """What a full look reads depends on the ticket's status too."""
    return seen.revision and sha256(f"{context.ticket.status} {seen.head} {seen.revision}".encode()).hexdigest()


def _is_due_a_full_look(context: StepContext, seen: Pull) -> bool:
    """Until the pull request changes, its reviews, comments and finished CI are read only now and then."""
    is_unchanged = bool(seen.revision) and _revision(context, seen) == context.pull.revision
    return not is_unchanged or bool(context.pull.addressed_at) or context.pull.read_all_at <= timezone.now()


def _read_what_people_did(context: StepContext, seen: Pull, *, has_approvals: bool) -> list[ChangeRequest]:
    """Returns the requests for changes that are still to be answered."""
    trust, status = Trust(context.project, context.host), Status(context.ticket.status)
    requests = _read_change_requests(context, trust) if status in UNDER_REVIEW else []
    policy, has_reviews = context.pull.policy, bool(requests) or has_approvals
    reads = polling.reads_comments(status, has_agent=policy.has_agent, has_reviews=has_reviews, enqueued=seen.enqueued)
    if reads or policy.is_train:  # a comment on a train must be seen before another train replaces it
        comments.read(trust, context.ticket, context.pull)
    return requests


def _issue_labels(context: StepContext) -> list[str]:
    """A hold is lifted only on the host's own word: the landing check can see a label before sync does."""
    if context.pull.hold and context.ticket.is_issue and context.ticket.status in ACTIVE:
        return list(context.host.issue(context.ticket.number).labels)
    return context.ticket.label_names


def _leave_host_queue(context: StepContext) -> None:
    """Forge takes out of the host's queue only a pull request that it put there."""
    pull = context.pull
    if pull.merged_onto and must_leave_host_queue(pull.facts()):
        with context.writing():
            context.pull.dequeued = True
        context.host.dequeue(pull.number)
        with context.writing():
            context.pull.enqueued = False
            transitions.record(context.ticket, "Taken out of the host's merge queue.")


def _store_title_and_body(context: StepContext, seen: Pull) -> None:
    """What a bot says of its update is part of what is vetted."""
    change = context.read_change(context.pull.fork, context.pull.head)
    with context.writing():
        adoption.store_title_and_body(context.ticket, context.pull, seen)
        if context.pull.head == change.head:
            vetting.vet(context.pull, change)


def _plan_next_looks(context: StepContext, seen: Pull, ci_now: Reading | None, *, is_full: bool) -> None:
    pull, ticket, poll, now = context.pull, context.ticket, context.project.poll_seconds, timezone.now()
    if is_full and (revision := _revision(context, seen)) != pull.revision:
        pull.revision, pull.revised_at = revision, now
    unchanged_for = (now - pull.revised_at).total_seconds() if seen.revision else 0
    seconds = polling.seconds_to_next_look(
        pull.facts(),
        Status(ticket.status),
        poll,
        has_agent=ticket.is_issue or (ticket.policy.has_agent and ticket.status in ACTIVE),
        ci_now=ci_now.state if ci_now else None,
        unchanged_for=unchanged_for,
    )
    if is_full:
        is_paced = polling.is_short_of_credit(context.project.paced_until, now)
        held_up_for = (now - pull.poll_at).total_seconds() if is_paced else 0
        pull.read_all_at = now + timedelta(seconds=polling.seconds_to_next_full_look(poll, unchanged_for, held_up_for))
    pull.seen_at, pull.poll_at = now, now + timedelta(seconds=seconds)


def _read_change_requests(context: StepContext, trust: Trust) -> list[ChangeRequest]:
    answered, is_bot = lines(context.pull.requests_answered), context.project.lists_bot
    standing = context.host.change_requests(context.pull.number)
    return [r for r in standing if r.id not in answered and not is_bot(r.author) and r.author in trust]


def _answer(context: StepContext, requests: list[ChangeRequest]) -> None:
    """The verdict stays: if the agent changes nothing, the same content comes back to the owner."""
    pull = context.pull
    pull.requests_answered += "".join(f"{request.id}\n" for request in requests)
    pull.approved_content, pull.refused_content, pull.reply = "", pull.content, ""
    requesters = [request.author for request in requests]  # the reviewer checks that a request is met
    pull.addressed_at, pull.discussed_by = None, "\n".join(name for name in pull.discussers if name not in requesters)
    feedback = "\n\n".join(f"{r.author} requests changes: {shorten(as_seen(r.body), 10_000)}" for r in requests)
    context.ticket.renew_budgets()  # a person is steering
    transitions.arm(context.ticket, pull, Repair.REVIEW, feedback, requests[0].author)
