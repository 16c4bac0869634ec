"""Puts a ticket's work on the right commits: the base, or whatever has been pushed to its branch."""

from agents import history
from agents.clone import Work
from tickets import places
from tickets.core.lifecycle import Cause, Repair
from tickets.models.fields import lines
from tickets.steps.assignment import Assignment, Blocked


def prepare(work: Assignment) -> None:
    ticket, clone = work.ticket, work.clone
    base, tip = work.fetch(ticket.branch)
    conflicts: list[str] = []
    if ticket.has_work and work.worktree.saved():
        note_earlier_push(work, tip)
        change = work.worktree.save()
        if tip and tip != work.ticket.known_tip:
            change, conflicts = _onto_tip(work, change, tip)
    else:
        work.worktree.forget()
        if work.worktree.holds_work:
            places.rescue(places.worktree_name(ticket))
        start = _starting_point(work, base, tip)
        change = Work(clone.tree_of(start), (start,))
    fork = work.fork_of(*change.parents)
    if ticket.repair == Repair.CONFLICT or ticket.awaits_base or not tip or not clone.git.contains(base, fork):
        change, more = _onto_base(work, change, fork, base, tip)
        fork, conflicts = base, [*conflicts, *more]

    with work.writing():  # first: markers that nobody knew of could be committed
        work.ticket.conflicts = "\n".join(sorted({*lines(work.ticket.conflicts), *conflicts}))
        work.ticket.conflicted_tree = change.tree if conflicts else work.ticket.conflicted_tree
    work.worktree.replace(change, base)
    with work.writing(even_if_stopped=True):
        work.ticket.has_work, work.ticket.known_tip, work.ticket.fork = True, tip, fork


def _starting_point(work: Assignment, base: str, tip: str) -> str:
    ticket = work.ticket
    if not tip or work.clone.git.contains(base, tip) or ticket.pulls.filter(state="merged", head=tip).exists():
        return base
    if ticket.known_tip or ticket.pushing:
        return tip
    with work.writing():
        work.ticket.known_tip = tip
    remedy = "Retry to build on its commits and merge them too, or rename it first."
    raise Blocked(Cause.QUESTION, f"The branch {ticket.branch} exists already, and is not Forge's. {remedy}")


def note_earlier_push(work: Assignment, tip: str) -> bool:
    """Whether the last push went through, though its reply or its step was lost."""
    pushing = work.ticket.pushing
    if not (pushing and tip and work.clone.git.contains(tip, pushing)):
        return False
    note_push(work, pushing)
    return True


def note_push(work: Assignment, commit: str) -> None:
    work.worktree.reparent(Work(work.worktree.save().tree, (commit,)))
    with work.writing(even_if_stopped=True):
        work.ticket.known_tip, work.ticket.pushing, work.ticket.conflicts = commit, "", ""


def _onto_tip(work: Assignment, change: Work, tip: str) -> tuple[Work, list[str]]:
    """Carry what is new since the known tip over to the branch's present tip, which a person may have pushed."""
    clone, known_tip = work.clone, work.ticket.known_tip
    if tip in change.parents:
        return change, []
    merge = clone.merge(known_tip or clone.merge_base(tip, *change.parents), tip, change.tree)
    # Unpushed work can already include a newer base than the tip does.
    fork = work.fork_of(*change.parents)
    has_it = clone.git.contains(tip, fork) or bool(known_tip and clone.git.contains(known_tip, fork))
    return Work(merge.tree, (tip,) if has_it else (tip, fork)), merge.conflicts


def _onto_base(work: Assignment, change: Work, fork: str, base: str, tip: str) -> tuple[Work, list[str]]:
    """Replay the change on the base. A branch with a person's commits has the base merged in."""
    clone = work.clone
    if fork == base:
        return (change if tip else Work(change.tree, (base,))), []
    merge = clone.merge(fork, base, change.tree)
    tips_fork = tip and work.fork_of(tip)
    # A merge would bring back the commits that were taken off the base.
    merges_in = tip and clone.git.contains(base, tips_fork) and history.is_shared(history.commits(clone, tip, base))
    return Work(merge.tree, (tip, base) if merges_in else (base,)), merge.conflicts
