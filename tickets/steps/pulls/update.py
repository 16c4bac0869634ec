"""Forge's own pushes to a pull request that add no work: onto a newer base, as one commit, or to start CI again."""

from datetime import timedelta

from django.utils import timezone

from agents.git import history
from agents.git.clone import BranchMoved, Work
from tickets.core.checks import CI
from tickets.core.lifecycle import Cause, Kind, Repair
from tickets.errors import Refused
from tickets.models import Project
from tickets.runtime.context import Assignment, Blocked
from tickets.shipping import promotions
from tickets.state import transitions
from tickets.steps.pulls import endings, watch
from tickets.steps.pulls.heads import follow_head
from tickets.steps.sync import bots


def lands_as_it_is(work: Assignment, branch: list[history.Commit]) -> bool:
    """Whether the merge method would put Forge's work on the base as one commit, and people's with their authors."""
    method = work.project.merge_method
    if not work.ticket.is_issue or method == Project.MergeMethod.SQUASH:
        return True
    if method == Project.MergeMethod.REBASE and any(commit.is_merge for commit in branch):
        return False
    return sum(commit.is_forges and not commit.is_merge for commit in branch) <= 1


def bring_up_to_date(work: Assignment, base: str) -> None:
    if work.ticket.kind == Kind.DEPENDENCY:
        bots.ask_to_rebase(work)
    elif work.ticket.kind == Kind.PROMOTION:
        _catch_up(work)
    else:
        _move_onto(work, base)


def _catch_up(work: Assignment) -> None:
    with work.writing():
        work.heed_pause()
    try:
        promotions.catch_up(work.pull)
    except Refused as refusal:
        raise Blocked(Cause.CONFLICTS, str(refusal)) from refusal


def _move_onto(work: Assignment, base: str) -> None:
    pull, clone = work.pull, work.clone
    merge = clone.merge(pull.fork, base, pull.head)
    if merge.conflicts:
        with work.writing():
            transitions.arm(work.ticket, Repair.CONFLICT, ", ".join(merge.conflicts))
    elif merge.tree == clone.tree_of(base) and not pull.keeps_history:
        if not endings.finish_if_landed(work, pull, base, pull.head):
            raise Blocked(Cause.MERGE, f"Its pull request no longer changes anything on {pull.base}. Close it.")
    else:
        event = "Its commits were put in order." if pull.fork == base else f"Brought up to date with {pull.base}."
        _push(work, _commit_on(work, base, merge.tree), base, event)


def _commit_on(work: Assignment, base: str, tree: str) -> str:
    """People's commits stay as they are, with the base merged in, wherever that can land."""
    pull, clone = work.pull, work.clone
    branch = history.commits(clone, pull.head, pull.fork, base)
    is_rebased = work.ticket.is_issue and work.project.merge_method == Project.MergeMethod.REBASE
    keeps_commits = history.is_shared(branch) and not is_rebased and lands_as_it_is(work, branch)
    # A merge would bring back the commits that were taken off the base.
    if pull.keeps_history or (keeps_commits and clone.git.contains(base, pull.fork)):
        return clone.commit(Work(tree, (pull.head, base)), f"chore: merge {pull.base} into {pull.branch}")
    return history.rebuild(clone, base, tree, pull.message or pull.title, branch)


def update(work: Assignment) -> None:
    """For what cannot wait for the front of the queue: a conflict, on which no CI starts, or a base that was red."""
    base, tip = work.fetch(work.pull.branch, base=work.pull.base)
    has_moved = tip and tip != work.pull.head
    follow_head(work, tip)
    if has_moved:
        return
    if work.pull.fork != base:
        bring_up_to_date(work, base)
    elif work.pull.ci_excused and not work.pull.replayed:
        replay(work)
    with work.writing():
        work.pull.conflicted = work.pull.ci_excused = False


def replay(work: Assignment) -> None:
    """One more chance for CI or a host that has stopped moving."""
    watch.watch(work)
    if not work.pull.is_open:
        return
    pull = work.pull
    unfinished = [check for check in work.host.checks(pull.head, pull.number) if check.state is not CI.GREEN]
    is_rerun = bool(unfinished) and work.host.rerun(unfinished)
    if not is_rerun and work.ticket.kind not in (Kind.DEPENDENCY, Kind.PROMOTION):  # theirs get no commit of Forge's
        _push(work, _same_files_again(work), pull.fork, "Pushed the same content again, to restart CI.")
    with work.writing():
        work.pull.wait_afresh()
        work.pull.replayed, work.pull.ci = True, CI.PENDING
        if is_rerun:
            work.pull.rerun_jobs += "".join(f"{check.job_id}\n" for check in unfinished if check.state is CI.RED)


def _same_files_again(work: Assignment) -> str:
    """Forge's own last commit is made anew. Any other gets an empty one on top."""
    pull, clone = work.pull, work.clone
    tree, last = clone.tree_of(pull.head), history.commits(clone, pull.head, pull.fork)[-1:]
    if last and last[0].is_forges:
        return history.made_again(clone, last[0])
    return clone.commit(Work(tree, (pull.head,)), "ci: run the checks again")


def _push(work: Assignment, commit: str, fork: str, event: str) -> None:
    with work.writing():  # first, so that the verdict carries over even if the push's reply is lost
        work.heed_pause()
        work.pull.updating_to, work.pull.updating_onto = commit, fork
        work.pull.queued_at = work.pull.queued_at or timezone.now()
    try:
        work.clone.push(commit, work.pull.branch, lease=work.pull.head)
    except BranchMoved:
        follow_head(work, work.fetch(work.pull.branch, base=work.pull.base)[1])
        return
    follow_head(work, commit)
    with work.writing():
        work.pull.poll_at += timedelta(seconds=min(work.project.poll_seconds, 1))  # the host is still taking it in
        transitions.record(work.ticket, event)
