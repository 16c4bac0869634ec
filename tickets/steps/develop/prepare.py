"""Puts a ticket's work on the right commits: the base, or whatever has been pushed to its branch."""

from agents.git import history
from agents.git.clone import Work
from agents.git.diffs import changed_paths
from agents.git.runner import printable
from tickets.core.lifecycle import Cause, Repair
from tickets.models.fields import lines
from tickets.runtime import paths
from tickets.runtime.context import Assignment, Blocked
from tickets.state import transitions


def prepare(work: Assignment) -> None:
    ticket, clone = work.ticket, work.clone
    base, tip = work.fetch(ticket.branch)
    conflicts: list[str] = []
    if ticket.has_work and work.worktree.saved():
        note_earlier_push(work, tip)
        saved = change = work.worktree.save()
        if tip and tip != work.ticket.known_tip:
            change, conflicts = _onto_tip(work, change, tip)
    else:
        work.worktree.forget()
        if work.worktree.holds_work:
            paths.rescue(paths.worktree_name(ticket))
        start = _starting_point(work, base, tip)
        saved = change = Work(clone.tree_of(start), (start,))
    fork = old_fork = work.fork_of(*change.parents)
    if ticket.repair == Repair.CONFLICT or ticket.awaits_base or not tip or not clone.git.contains(base, fork):
        change, more = _onto_base(work, change, fork, base, tip)
        fork, conflicts = base, [*conflicts, *more]
    conflicted_tree = change.tree if conflicts else _conflicted_tree_on(work, saved, change)
    over_dropped = _left_the_base(work, conflicts, old_fork, base)

    with work.writing():  # first: after a crash, the new files and their markers must be known for what they are
        ticket = work.ticket
        ticket.conflicts = "\n".join(sorted({*lines(ticket.conflicts), *conflicts}))
        ticket.conflicted_tree, ticket.fork, ticket.next_fork = conflicted_tree, old_fork, fork
        if over_dropped:
            _warn_of_dropped(work, over_dropped)
    work.worktree.replace(change, base)
    with work.writing(even_if_stopped=True):
        work.ticket.has_work, work.ticket.known_tip, work.ticket.fork = True, tip, fork


def _conflicted_tree_on(work: Assignment, saved: Work, change: Work) -> str:
    """An earlier conflict's files move along with the work, or the base's edits would pass for a resolution."""
    ticket, clone = work.ticket, work.clone
    if not (ticket.conflicts and ticket.conflicted_tree) or change.tree == saved.tree:
        return ticket.conflicted_tree
    return clone.merge(clone.commit(saved, "saved"), change.tree, ticket.conflicted_tree).tree


def _left_the_base(work: Assignment, conflicts: list[str], fork: str, base: str) -> list[str]:
    """Those of the conflicts that are in files of commits that were taken off the base."""
    if not conflicts or work.clone.git.contains(base, fork):
        return []
    common = work.clone.git.attempt("merge-base", base, fork).stdout.strip()
    dropped = set(map(printable, changed_paths(work.clone, common or base, fork)))
    return [path for path in conflicts if path in dropped]


def _warn_of_dropped(work: Assignment, files: list[str]) -> None:
    """A resolution could bring back what somebody took off on purpose, so the owner looks at it."""
    ticket = work.ticket
    ticket.unresolved = "\n".join(sorted({*lines(ticket.unresolved), *files}))
    text = f"Commits that changed {', '.join(files)} were taken off {work.project.base}. Do not bring their lines back."
    ticket.notes.get_or_create(author=transitions.FORGE, text=text, defaults={"unread": False})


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
        work.ticket.known_tip = commit
        work.ticket.pushing = work.ticket.conflicts = work.ticket.owners_commits = ""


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
