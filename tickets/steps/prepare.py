"""Puts a ticket's work on the right commits: the base, or whatever has been pushed to its branch."""

from agents.clone import Clone, Work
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
            change, conflicts = onto_tip(clone, change, work.ticket.known_tip, tip, base)
    else:
        work.worktree.forget()
        if work.worktree.holds_work:
            places.rescue(places.worktree_name(ticket))
        start = _starting_point(work, base, tip)
        change = Work(clone.tree_of(start), (start,))
    if ticket.repair == Repair.CONFLICT or ticket.awaits_base or not tip:
        change, more = onto_base(clone, change, base, tip)
        conflicts += more

    with work.writing():  # first: markers that nobody knew of could be committed
        work.ticket.conflicts = "\n".join(sorted({*lines(work.ticket.conflicts), *conflicts}))
    work.worktree.replace(change, base)
    with work.writing(even_if_stopped=True):
        work.ticket.has_work, work.ticket.known_tip = True, tip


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


def onto_tip(clone: Clone, change: Work, known_tip: str, tip: str, base: str) -> tuple[Work, list[str]]:
    """Carry what is new since the known tip over to the branch's present tip, which a person may have pushed."""
    if tip in change.parents:
        return change, []
    merge = clone.merge(known_tip or clone.merge_base(tip, *change.parents), tip, change.tree)
    # Unpushed work can already include a newer base than the tip does.
    newest_base = clone.merge_base(base, *change.parents)
    has_it = clone.git.contains(tip, newest_base) or bool(known_tip and clone.git.contains(known_tip, newest_base))
    return Work(merge.tree, (tip,) if has_it else (tip, newest_base)), merge.conflicts


def onto_base(clone: Clone, change: Work, base: str, tip: str) -> tuple[Work, list[str]]:
    """Replay the change as one commit on the base. A branch with a person's commits has the base merged in."""
    parents = (tip, base) if tip and clone.has_others_commits(base, tip) else (base,)
    ancestor = clone.merge_base(base, *change.parents)
    if ancestor == base:
        return (change if tip else Work(change.tree, parents)), []
    merge = clone.merge(ancestor, base, change.tree)
    return Work(merge.tree, parents), merge.conflicts
