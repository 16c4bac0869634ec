"""Forge's own pushes to a pull request that add no work: onto a newer base, as one commit, or to start CI again."""

from datetime import timedelta
from typing import assert_never

from django.utils import timezone

from agents.git import history
from agents.git.clone import BranchMoved, PendingCommit
from tickets.changes import host_checks
from tickets.core import merging
from tickets.core.checks import CI
from tickets.core.kinds import MUST_BE_REBASED, Merge, Update
from tickets.core.lifecycle import Cause, Repair
from tickets.errors import Refused
from tickets.runtime.context import Blocked, StepContext
from tickets.shipping import promotions
from tickets.state import trains, transitions
from tickets.steps.pulls import dismissals, endings, watch
from tickets.steps.pulls.heads import follow_head
from tickets.steps.sync import bots


def bring_up_to_date(context: StepContext, base: str) -> None:
    match how := context.pull.policy.update:
        case Update.PUSH | Update.PUSH_UNLESS_REWRITTEN | Update.ADD_COMMITS:
            _move_onto(context, base)
        case Update.ASK_BOT:
            bots.ask_to_rebase(context)
        case Update.CATCH_UP:
            _catch_up(context)
        case Update.REBUILD:
            with context.writing():
                transitions.disband(context.ticket, "Its base has moved, so another train takes its changes.")
        case _:
            assert_never(how)


def _catch_up(context: StepContext) -> None:
    with context.writing():
        context.stop_if_paused()
    try:
        promotions.catch_up(context.pull)
    except Refused as refusal:
        raise Blocked(Cause.CONFLICTS, str(refusal)) from refusal


def _move_onto(context: StepContext, base: str) -> None:
    pull, clone = context.pull, context.clone
    if pull.policy.only_adds_commits and not clone.git.contains(base, pull.fork):
        raise Blocked(Cause.REQUEST, MUST_BE_REBASED.format(pull.base))
    merge = clone.merge(pull.fork, base, pull.head, rules_of=base)
    if merge.conflicts:
        with context.writing():
            if not trains.wait_for_those_ahead(context.pull, merge.conflicts):
                transitions.arm(context.ticket, context.pull, Repair.CONFLICT, ", ".join(merge.conflicts))
    elif merge.tree == clone.tree_of(base) and not pull.keeps_history:
        if not endings.finish_if_landed(context, pull, base, pull.head):
            raise Blocked(Cause.MERGE, f"Its pull request no longer changes anything on {pull.base}. Close it.")
    else:
        event = "Its commits were put in order." if pull.fork == base else f"Brought up to date with {pull.base}."
        _push(context, _commit_on(context, base, merge.tree), base, event)


def _commit_on(context: StepContext, base: str, tree: str) -> str:
    """People's commits stay as they are, with the base merged in, wherever that can land."""
    pull, clone = context.pull, context.clone
    branch = history.commits(clone, pull.head, pull.fork, base)
    can_land = merging.can_land_with_base_merged_in(pull.policy, context.project.merge_method, branch)
    keeps_commits = history.is_shared(branch) and can_land and not must_be_signed_again(context, branch)
    # A merge would bring back the commits that were taken off the base.
    if pull.keeps_history or pull.policy.only_adds_commits or (keeps_commits and clone.git.contains(base, pull.fork)):
        subject = context.project.own_subject("chore", f"merge {pull.base} into {pull.branch}")
        return clone.commit(PendingCommit(tree, (pull.head, base)), subject)
    return history.rebuild(clone, base, tree, pull.message or pull.title, branch)


def must_be_signed_again(context: StepContext, branch: list[history.Commit]) -> bool:
    return context.pull.policy.merge is Merge.FORGES_COMMIT and history.needs_signing(context.clone, branch)


def update(context: StepContext) -> None:
    """Updates a pull request ahead of its turn: it has a conflict, on which no CI starts, or its base was red."""
    base, tip = context.fetch(context.pull.branch, base=context.pull.base)
    has_moved = tip and tip != context.pull.head
    follow_head(context, tip)
    if has_moved:
        return
    if context.pull.fork != base:
        bring_up_to_date(context, base)
    elif context.pull.ci_excused and not context.pull.replayed:
        replay(context)
    with context.writing():
        context.pull.conflicted = context.pull.ci_excused = context.pull.update_due = False


def replay(context: StepContext) -> None:
    """One more chance for CI or a host that has stopped moving."""
    watch.watch(context)
    if not context.pull.is_open:
        return
    pull = context.pull
    counted = host_checks.demands_of_project(context.project).counted(context.host.checks(pull.head, pull.number))
    unfinished = [check for check in counted if check.state is not CI.GREEN]
    is_rerun = bool(unfinished) and context.host.rerun(unfinished)
    if not is_rerun and pull.policy.may_push:
        _push(context, _same_files_again(context), pull.fork, "Pushed the same content again, to restart CI.")
    with context.writing():
        context.pull.wait_afresh()
        context.pull.replayed, context.pull.ci = True, CI.PENDING
        if is_rerun:
            context.pull.rerun_jobs += "".join(f"{check.job_id}\n" for check in unfinished if check.state is CI.RED)


def _same_files_again(context: StepContext) -> str:
    """Forge's own last commit is made anew. Any other gets an empty one on top."""
    pull, clone = context.pull, context.clone
    tree, last = clone.tree_of(pull.head), history.commits(clone, pull.head, pull.fork)[-1:]
    if last and last[0].is_forges and not pull.policy.only_adds_commits:
        return history.made_again(clone, last[0])
    return clone.commit(PendingCommit(tree, (pull.head,)), context.project.own_subject("ci", "run the checks again"))


def _push(context: StepContext, commit: str, fork: str, event: str) -> None:
    dismissals.note_before_update(context, commit)
    with context.writing():  # before the push, so that the verdict carries over even if the push's reply is lost
        context.stop_if_paused()
        context.pull.updating_to, context.pull.updating_onto = commit, fork
        context.pull.queued_at = context.pull.queued_at or timezone.now()
    try:
        context.clone.push(commit, context.pull.branch, lease=context.pull.head)
    except BranchMoved:
        follow_head(context, context.fetch(context.pull.branch, base=context.pull.base)[1])
        return
    follow_head(context, commit)
    with context.writing():
        context.pull.poll_at += timedelta(
            seconds=min(context.project.poll_seconds, 1)
        )  # the host is still taking it in
        transitions.record(context.ticket, event)
