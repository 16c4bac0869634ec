"""Merges the pull request at the front of the queue, once the landing check has cleared it."""

from datetime import timedelta
from typing import assert_never

from django.utils import timezone

from agents.git import history
from agents.git.clone import BranchInUse
from tickets.core.lifecycle import Cause, Kind
from tickets.core.text import conventional, one_line
from tickets.hosts.base import Enqueued, Impossible, Merged, MergeResult, NeedsPerson, NotYet
from tickets.models import Event, Project
from tickets.runtime.context import Assignment, Blocked
from tickets.state import transitions
from tickets.steps.pulls import endings, landing, update, watch
from tickets.steps.pulls.heads import follow_head
from tickets.steps.sync import base_branch

SOONEST_RETRY, LATEST_RETRY = timedelta(seconds=0.2), timedelta(seconds=30)
POLLS_FOR_A_REWRITE, SECONDS_FOR_A_REWRITE = 12, 120


def merge(work: Assignment) -> None:
    if not watch.watch(work, before_merge=True):
        _retry_soon(work, "it has not seen the last push")
        return
    base, tip = work.fetch(work.pull.branch, base=work.pull.base)
    if work.pull.fork != base and endings.finish_if_landed(work, work.pull, base, tip):
        return
    follow_head(work, tip)
    if work.project.ci == Project.CISource.HOST and work.pull.base == work.project.base:
        base_branch.look(work, base)
    if not landing.is_cleared(work):
        return
    branch = history.commits(work.clone, work.pull.head, base)
    if work.pull.fork == base and update.lands_as_it_is(work, branch):
        _merge(work, base, branch)
    elif _may_yet_be_rewritten(work):
        _retry_soon(work, "Release Please has not yet rewritten it for the last merge")
    else:
        try:
            update.bring_up_to_date(work, base)
        except BranchInUse as error:
            _follow(work, NeedsPerson(str(error)))


def _may_yet_be_rewritten(work: Assignment) -> bool:
    """Release Please rewrites its pull request after a merge that changes the notes, and after no other."""
    patience = timedelta(seconds=min(POLLS_FOR_A_REWRITE * work.project.poll_seconds, SECONDS_FOR_A_REWRITE))
    return work.ticket.kind == Kind.RELEASE and timezone.now() - (work.pull.idle_since or timezone.now()) < patience


def _merge(work: Assignment, base: str, branch: list[history.Commit]) -> None:
    head, method = work.pull.head, work.project.merge_method
    if work.pull.keeps_history:
        method = Project.MergeMethod.MERGE
    elif method == Project.MergeMethod.REBASE and any(commit.is_merge for commit in branch):
        method = Project.MergeMethod.SQUASH  # a rebase would drop what was resolved in those merges
    message = _message(work, branch)
    landing.check(work, base)
    with work.writing():  # the owner's last chance to have stopped it
        work.heed_pause()
        if not landing.is_cleared(work):
            return
        work.pull.merged_onto = base
    order = (work.pull.number, head, method, message)
    _follow(work, work.host.requeue(*order) if work.pull.dequeued else work.host.merge_onto(base, *order))


def _message(work: Assignment, branch: list[history.Commit]) -> str:
    """For a squash or a merge commit."""
    pull = work.pull
    if not work.ticket.is_issue:
        return conventional(pull.title, "", "chore(deps)" if work.ticket.kind == Kind.DEPENDENCY else "chore")
    message = history.joined(pull.message or pull.title, history.by_people(branch))
    return history.credited(conventional(message, pull.title), branch)


def _follow(work: Assignment, result: MergeResult) -> None:
    match result:
        case Merged(sha):
            endings.confirm_merge(work, work.pull, work.pull.head, sha)
        case Enqueued():
            with work.writing(even_if_stopped=True):
                work.pull.enqueued, work.pull.dequeued = True, False
                work.pull.held_reason, work.pull.poll_at = "", timezone.now()
        case NotYet(reason):
            _retry_soon(work, reason)
            _let_others_pass(work)
        case NeedsPerson(reason):
            with work.writing():
                pull, now = work.pull, timezone.now()
                if not pull.held_reason:
                    transitions.record(work.ticket, reason, kind=Event.Kind.TROUBLE)
                pull.held_reason, pull.queued_at = one_line(reason, 700), now
                pull.merge_at = now + timedelta(seconds=work.project.poll_seconds)
        case Impossible(reason):
            if watch.watch(work):  # a refusal can hide a merge that has just landed
                raise Blocked(Cause.MERGE, f"The host refuses the merge: {reason}")
        case _:
            assert_never(result)


def _retry_soon(work: Assignment, refusal: str) -> None:
    with work.writing():
        pull, now = work.pull, timezone.now()
        waited = now - (pull.idle_since or now)
        pull.refusal, pull.held_reason = one_line(refusal, 500), ""
        pull.merge_at = now + min(max(waited / 4, SOONEST_RETRY), LATEST_RETRY)


def _let_others_pass(work: Assignment) -> None:
    """A host can get stuck on one pull request."""
    with work.writing():
        if work.pull.idle_since and timezone.now() - work.pull.idle_since > LATEST_RETRY:
            work.pull.queued_at = timezone.now()
