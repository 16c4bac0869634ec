"""Forge's own pushes to a pull request that change no content: onto a newer base, or to start CI again."""

from datetime import timedelta

from django.utils import timezone

from agents.clone import BranchMoved, Work
from tickets import lifecycle, promotions
from tickets.core.checks import CI
from tickets.core.lifecycle import Cause, Kind, Repair
from tickets.errors import Refused
from tickets.steps import bots, watch
from tickets.steps.assignment import Assignment, Blocked
from tickets.steps.prepare import onto_base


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
    if pull.keeps_history:
        merge = clone.merge(clone.merge_base(base, pull.head), base, pull.head)
        change, conflicts = Work(merge.tree, (pull.head, base)), merge.conflicts
    else:
        change, conflicts = onto_base(clone, Work(clone.tree_of(pull.head), (pull.head,)), base, pull.head)
    if conflicts:
        with work.writing():
            lifecycle.arm(work.ticket, Repair.CONFLICT, ", ".join(conflicts))
    elif change.tree == clone.tree_of(base) and not pull.keeps_history:
        raise Blocked(Cause.MERGE, f"{pull.base} already has all of this change. Close the ticket.")
    else:
        merged_in = pull.head in change.parents
        message = f"chore: merge {pull.base} into {pull.branch}" if merged_in else clone.summary(base, pull.head)
        _push_same_content(work, clone.commit(change, message), f"Brought up to date with {pull.base}.")


def update(work: Assignment) -> None:
    """For what cannot wait for the front of the queue: a conflict, on which no CI starts, or a base that was red."""
    base, tip = work.fetch(work.pull.branch, base=work.pull.base)
    if tip and tip != work.pull.head:
        watch.follow_head(work, tip)
    elif not work.clone.git.contains(work.pull.head, base):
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
    pull, clone = work.pull, work.clone
    unfinished = [check for check in work.host.checks(pull.head, pull.number) if check.state is not CI.GREEN]
    is_rerun = bool(unfinished) and work.host.rerun(unfinished)
    if not is_rerun and work.ticket.kind not in (Kind.DEPENDENCY, Kind.PROMOTION):  # theirs get no commit of Forge's
        commit = clone.commit(Work(clone.tree_of(pull.head), (pull.head,)), "ci: run the checks again")
        _push_same_content(work, commit, "Pushed the same content again, to restart CI.")
    with work.writing():
        work.pull.wait_afresh()
        work.pull.replayed, work.pull.ci = True, CI.PENDING
        if is_rerun:
            work.pull.rerun_jobs += "".join(f"{check.job_id}\n" for check in unfinished if check.state is CI.RED)


def _push_same_content(work: Assignment, commit: str, event: str) -> None:
    with work.writing():  # first, so that the verdict carries over even if the push's reply is lost
        work.heed_pause()
        work.pull.updating_to, work.pull.queued_at = commit, work.pull.queued_at or timezone.now()
    try:
        work.clone.push(commit, work.pull.branch, lease=work.pull.head)
    except BranchMoved:
        watch.follow_head(work, work.fetch(work.pull.branch, base=work.pull.base)[1])
        return
    watch.follow_head(work, commit)
    with work.writing():
        work.pull.poll_at += timedelta(seconds=min(work.project.poll_seconds, 1))  # the host is still taking it in
        lifecycle.record(work.ticket, event)
