"""Forge's own pushes to a pull request that change no content: onto a newer base, or to start CI again."""

from agents.clone import BranchMoved, Work
from tickets import lifecycle
from tickets.core.checks import CI
from tickets.core.lifecycle import Cause, Repair
from tickets.steps import watch
from tickets.steps.assignment import Assignment, Blocked
from tickets.steps.prepare import onto_base


def bring_up_to_date(work: Assignment, base: str) -> None:
    pull, clone = work.pull, work.clone
    change, conflicts = onto_base(clone, Work(clone.tree_of(pull.head), (pull.head,)), base, pull.head)
    if conflicts:
        with work.writing():
            lifecycle.arm(work.ticket, Repair.CONFLICT, ", ".join(conflicts))
    elif change.tree == clone.tree_of(base):
        raise Blocked(Cause.MERGE, f"{pull.base} already has all of this change. Close the ticket.")
    else:
        merged_in = pull.head in change.parents
        message = f"chore: merge {pull.base} into {pull.branch}" if merged_in else clone.summary(base, pull.head)
        _push_same_content(work, clone.commit(change, message), f"Brought up to date with {pull.base}.")


def update_conflicted(work: Assignment) -> None:
    """A host starts no CI on a conflict, so this cannot wait for the front of the queue."""
    base, tip = work.fetch(work.pull.branch, base=work.pull.base)
    if tip != work.pull.head:
        watch.follow_head(work, tip)
    elif not work.clone.git.contains(tip, base):
        bring_up_to_date(work, base)
    with work.writing():
        work.pull.conflicted = False


def replay(work: Assignment) -> None:
    """One more chance for CI or a host that has stopped moving."""
    if not watch.watch(work):
        return
    pull, clone = work.pull, work.clone
    unfinished = [check for check in work.host.checks(pull.head, pull.number) if check.state is CI.PENDING]
    if not (unfinished and work.host.rerun(unfinished)):
        commit = clone.commit(Work(clone.tree_of(pull.head), (pull.head,)), "ci: run the checks again")
        _push_same_content(work, commit, "Pushed the same content again, to restart CI.")
    with work.writing():
        work.pull.wait_afresh()
        work.pull.replayed = True


def _push_same_content(work: Assignment, commit: str, event: str) -> None:
    with work.writing():  # first, so that the verdict carries over even if the push's reply is lost
        work.pull.updating_to = commit
    try:
        work.clone.push(commit, work.pull.branch, lease=work.pull.head)
    except BranchMoved:
        watch.follow_head(work, work.fetch(work.pull.branch, base=work.pull.base)[1])
        return
    with work.writing(even_if_stopped=True):
        work.pull.move_head(commit)
        lifecycle.record(work.ticket, event)
