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
from tickets.runtime.context import Blocked, StepContext
from tickets.state import transitions
from tickets.steps.pulls import endings, landing, update, watch
from tickets.steps.pulls.heads import follow_head
from tickets.steps.sync import base_branch

SOONEST_RETRY, LATEST_RETRY = timedelta(seconds=0.2), timedelta(seconds=30)
POLLS_FOR_A_REWRITE, SECONDS_FOR_A_REWRITE = 12, 120


def merge(context: StepContext) -> None:
    if not watch.watch(context, before_merge=True):
        _retry_soon(context, "it has not seen the last push")
        return
    base, tip = context.fetch(context.pull.branch, base=context.pull.base)
    if context.pull.fork != base and endings.finish_if_landed(context, context.pull, base, tip):
        return
    follow_head(context, tip)
    if context.project.ci == Project.CISource.HOST and context.pull.base == context.project.base:
        base_branch.look(context, base)
    if not landing.is_cleared(context):
        return
    branch = history.commits(context.clone, context.pull.head, base)
    if context.pull.fork == base and update.lands_as_it_is(context, branch):
        _merge(context, base, branch)
    elif _may_yet_be_rewritten(context):
        _retry_soon(context, "Release Please has not yet rewritten it for the last merge")
    else:
        try:
            update.bring_up_to_date(context, base)
        except BranchInUse as error:
            _follow(context, NeedsPerson(str(error)))


def _may_yet_be_rewritten(context: StepContext) -> bool:
    """Release Please rewrites its pull request after a merge that changes the notes, and after no other."""
    patience = timedelta(seconds=min(POLLS_FOR_A_REWRITE * context.project.poll_seconds, SECONDS_FOR_A_REWRITE))
    return (
        context.ticket.kind == Kind.RELEASE and timezone.now() - (context.pull.idle_since or timezone.now()) < patience
    )


def _merge(context: StepContext, base: str, branch: list[history.Commit]) -> None:
    head, method = context.pull.head, context.project.merge_method
    if context.pull.keeps_history:
        method = Project.MergeMethod.MERGE
    elif method == Project.MergeMethod.REBASE and any(commit.is_merge for commit in branch):
        method = Project.MergeMethod.SQUASH  # a rebase would drop what was resolved in those merges
    message = _message(context, branch)
    landing.check(context, base)
    with context.writing():  # the owner's last chance to have stopped it
        context.heed_pause()
        if not landing.is_cleared(context):
            return
        context.pull.merged_onto = base
    order = (context.pull.number, head, method, message)
    _follow(context, context.host.requeue(*order) if context.pull.dequeued else context.host.merge_onto(base, *order))


def _message(context: StepContext, branch: list[history.Commit]) -> str:
    """For a squash or a merge commit."""
    pull = context.pull
    if not context.ticket.is_issue:
        return conventional(pull.title, "", "chore(deps)" if context.ticket.kind == Kind.DEPENDENCY else "chore")
    message = history.joined(pull.message or pull.title, history.by_people(branch))
    return history.credited(conventional(message, pull.title), branch)


def _follow(context: StepContext, result: MergeResult) -> None:
    match result:
        case Merged(sha):
            endings.confirm_merge(context, context.pull, context.pull.head, sha)
        case Enqueued():
            with context.writing(even_if_stopped=True):
                context.pull.enqueued, context.pull.dequeued = True, False
                context.pull.held_reason, context.pull.poll_at = "", timezone.now()
        case NotYet(reason):
            _retry_soon(context, reason)
            _let_others_pass(context)
        case NeedsPerson(reason):
            with context.writing():
                pull, now = context.pull, timezone.now()
                if not pull.held_reason:
                    transitions.record(context.ticket, reason, kind=Event.Kind.TROUBLE)
                pull.held_reason, pull.queued_at = one_line(reason, 700), now
                pull.merge_at = now + timedelta(seconds=context.project.poll_seconds)
        case Impossible(reason):
            if watch.watch(context):  # a refusal can hide a merge that has just landed
                raise Blocked(Cause.MERGE, f"The host refuses the merge: {reason}")
        case _:
            assert_never(result)


def _retry_soon(context: StepContext, refusal: str) -> None:
    with context.writing():
        pull, now = context.pull, timezone.now()
        waited = now - (pull.idle_since or now)
        pull.refusal, pull.held_reason = one_line(refusal, 500), ""
        pull.merge_at = now + min(max(waited / 4, SOONEST_RETRY), LATEST_RETRY)


def _let_others_pass(context: StepContext) -> None:
    """A host can get stuck on one pull request."""
    with context.writing():
        if context.pull.idle_since and timezone.now() - context.pull.idle_since > LATEST_RETRY:
            context.pull.queued_at = timezone.now()
