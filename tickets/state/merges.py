"""Records a merge, and starts what follows it for its kind. Call it inside `locked()`."""

from datetime import timedelta
from typing import assert_never

from django.utils import timezone

from tickets.core.kinds import FollowUp, TicketEnd, kinds_that_need
from tickets.core.lifecycle import PullState, Status
from tickets.core.steps import Step
from tickets.core.waiting import ForUpdate
from tickets.models import Event, HostWrite, Project, PullRequest, StepRequest, Ticket
from tickets.models.fields import reset
from tickets.models.ticket_columns import DueWork, Evidence
from tickets.state import outbox, trains, transitions

NEXT_UPDATE_SECONDS = 2.5  # a branch's deletion waits this long, so that the next pull request's push goes first


def record(ticket: Ticket, pull: PullRequest, merge_sha: str, reason: str) -> None:
    """The change has been seen on the base, at `merge_sha`. Only tickets.steps.pulls.endings may say so."""
    if pull.state == PullState.MERGED:
        return
    pull.state, pull.merge_sha, pull.merged_at = PullState.MERGED, merge_sha, timezone.now()
    pull.save()
    pull.reworked_files.all().delete()
    transitions.stop_steps(ticket)
    transitions.withdraw_pull(ticket)
    watch_until = timezone.now() + timedelta(seconds=ticket.project.ci_timeout_seconds)
    Project.objects.filter(pk=ticket.project_id).update(watch_base_until=watch_until)
    reset(ticket, DueWork)
    ticket.has_work = ticket.awaits_base = ticket.fixes_base = ticket.reverting = False
    ticket.known_tip = ticket.pushing = ticket.conflicts = ticket.unresolved = ticket.owners_commits = ""
    ticket.plan, ticket.planning, ticket.unposted_reply = "", False, ""
    ticket.notes.update(awaits_reply=False)
    _end_ticket(ticket, pull, reason)
    if not pull.policy.is_train:
        StepRequest.ask(ticket.project, Step.MERGE_NOTE, pull.pk)
    if pull.seconds_in_line:
        trains.offer_if_it_would_pay(ticket.project)
    for follow_up in pull.policy.follow_ups:
        _start_follow_up(follow_up, ticket, pull)
    _wake_those_that_needed(pull)


def _end_ticket(ticket: Ticket, merged: PullRequest, reason: str) -> None:
    match end := merged.policy.ticket_end:
        case TicketEnd.CLOSE_ISSUE:
            outbox.request(HostWrite.Kind.CLOSE_ISSUE, ticket)
            transitions.move(ticket, Status.MERGED, reason)
        case TicketEnd.MARK_MERGED:
            transitions.move(ticket, Status.MERGED, reason)
        case TicketEnd.REOPEN_ISSUE:
            _reopen(ticket, merged)
        case TicketEnd.ARRIVE:
            transitions.move(ticket, Status.MERGED, reason, kind=Event.Kind.NOTED)
        case _:
            assert_never(end)


def _start_follow_up(follow_up: FollowUp, ticket: Ticket, merged: PullRequest) -> None:
    project = ticket.project
    match follow_up:
        case FollowUp.DELETE_BRANCH:
            others_wait = project.pulls.filter(state=PullState.OPEN, queued_at__isnull=False).exists()
            seconds = NEXT_UPDATE_SECONDS if others_wait else 0
            outbox.request(HostWrite.Kind.DELETE_BRANCH, ticket, merged, seconds=seconds)
        case FollowUp.PROMOTE:
            if project.promote_to and project.promote_when == Project.PromoteWhen.MERGE and merged.base == project.base:
                StepRequest.ask(project, Step.PROMOTE)
        case FollowUp.CUT_RELEASE:
            if project.release_when == Project.ReleaseWhen.PROMOTION:
                StepRequest.ask(project, Step.TAG, merged.pk)
        case _:
            assert_never(follow_up)


def _wake_those_that_needed(merged: PullRequest) -> None:
    """A pull request that waited for this one takes the front of the queue before anything else can."""
    for pull in merged.project.pulls.filter(state=PullState.OPEN, ticket__kind__in=kinds_that_need(merged.kind)):
        pull.waiting = None if isinstance(pull.waiting, ForUpdate) else pull.waiting
        pull.idle_since, pull.poll_at = None, timezone.now()
        pull.save()


def _reopen(ticket: Ticket, revert: PullRequest) -> None:
    reason = f"Its merge was undone. {revert.owner_note}".strip()
    reset(ticket, Evidence)
    ticket.notes.create(author="owner", text=f"An earlier change was merged for this ticket. {reason}", unread=False)
    outbox.request(HostWrite.Kind.REOPEN_ISSUE, ticket)
    outbox.comment(ticket, reason)
    if ticket.status != Status.BACKLOG:
        transitions.move(ticket, Status.BACKLOG, reason)
