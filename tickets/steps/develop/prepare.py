"""Puts a ticket's work on the right commits: the base, or whatever has been pushed to its branch."""

from agents.git import history
from agents.git.clone import PendingCommit
from agents.git.diffs import changed_paths
from agents.git.runner import printable
from tickets.core.classify import Mode
from tickets.core.kinds import MUST_BE_REBASED
from tickets.core.lifecycle import Cause, Repair
from tickets.models.fields import lines
from tickets.runtime import paths
from tickets.runtime.context import Blocked, Interrupted, StepContext
from tickets.state import transitions


def prepare(context: StepContext, mode: Mode) -> None:
    ticket, clone = context.ticket, context.clone
    base, tip = context.fetch(ticket.branch, tags=True)
    conflicts: list[str] = []
    if ticket.has_work and context.worktree.saved():
        note_earlier_push(context, tip)
        saved = change = context.worktree.save()
        if tip and tip != context.ticket.known_tip:
            if not (ticket.handed_back or _is_merged(context, base, tip) or tip in change.parents):
                _ask_if_anothers(context, tip)
            change, conflicts = _onto_tip(context, change, tip)
    else:
        context.worktree.forget()
        if context.worktree.holds_work:
            paths.rescue(paths.worktree_name(ticket))
        start = _starting_point(context, base, tip)
        saved = change = PendingCommit(clone.tree_of(start), (start,))
    fork = old_fork = context.fork_of(*change.parents)
    has_waited = ticket.awaits_base or ticket.base_waits
    if mode.repair is Repair.CONFLICT or has_waited or not tip or not clone.git.contains(base, fork):
        change, more = _onto_base(context, change, fork, base, tip)
        fork, conflicts = base, [*conflicts, *more]
    conflicted_tree = change.tree if conflicts else _conflicted_tree_on(context, saved, change)
    over_dropped = _left_the_base(context, conflicts, old_fork, base)

    with context.writing():  # before the files change, or after a crash their conflict markers would pass for work
        ticket = context.ticket
        ticket.conflicts = "\n".join(sorted({*lines(ticket.conflicts), *conflicts}))
        ticket.conflicted_tree, ticket.fork, ticket.next_fork = conflicted_tree, old_fork, fork
        if over_dropped:
            _warn_of_dropped(context, over_dropped)
    context.worktree.replace(change, base)
    with context.writing(even_if_stopped=True):
        context.ticket.has_work, context.ticket.known_tip, context.ticket.fork = True, tip, fork


def _conflicted_tree_on(context: StepContext, saved: PendingCommit, change: PendingCommit) -> str:
    """An earlier conflict's files move along with the work, or the base's edits would pass for a resolution."""
    ticket, clone = context.ticket, context.clone
    if not (ticket.conflicts and ticket.conflicted_tree) or change.tree == saved.tree:
        return ticket.conflicted_tree
    return clone.merge(clone.private_commit(saved, "saved"), change.tree, ticket.conflicted_tree).tree


def _left_the_base(context: StepContext, conflicts: list[str], fork: str, base: str) -> list[str]:
    """The conflicts in files that were changed by commits that have since been taken off the base."""
    if not conflicts or context.clone.git.contains(base, fork):
        return []
    common = context.clone.git.attempt("merge-base", base, fork).stdout.strip()
    dropped = set(map(printable, changed_paths(context.clone, common or base, fork)))
    return [path for path in conflicts if path in dropped]


def _warn_of_dropped(context: StepContext, files: list[str]) -> None:
    """A resolution could bring back what somebody took off on purpose, so the owner looks at it."""
    ticket = context.ticket
    ticket.unresolved = "\n".join(sorted({*lines(ticket.unresolved), *files}))
    text = (
        f"Commits that changed {', '.join(files)} were taken off {context.project.base}. Do not bring their lines back."
    )
    ticket.notes.get_or_create(author=transitions.FORGE, text=text, defaults={"unread": False})


def _starting_point(context: StepContext, base: str, tip: str) -> str:
    if not tip or _is_merged(context, base, tip):
        return base
    _ask_if_anothers(context, tip)
    return tip


def _is_merged(context: StepContext, base: str, tip: str) -> bool:
    return context.clone.git.contains(base, tip) or context.ticket.pulls.filter(state="merged", head=tip).exists()


def _ask_if_anothers(context: StepContext, tip: str) -> None:
    """A branch to which Forge has never pushed is built on only at the owner's word."""
    ticket = context.ticket
    if ticket.known_tip or ticket.pushing:
        return
    with context.writing():
        remedy = "Build on its commits (a retry) and merge them too, or use a new branch."
        reason = f"The branch {ticket.branch} exists already, and is not Forge's. {remedy}"
        transitions.block(context.ticket, Cause.BRANCH, reason)
        context.ticket.branch_found = tip
    raise Interrupted


def note_earlier_push(context: StepContext, tip: str) -> bool:
    """Whether the last push went through, though its reply or its step was lost."""
    pushing = context.ticket.pushing
    if not (pushing and tip and context.clone.git.contains(tip, pushing)):
        return False
    note_push(context, pushing, context.worktree.save().tree)
    return True


def note_push(context: StepContext, commit: str, saved_tree: str) -> None:
    context.worktree.reparent(PendingCommit(saved_tree, (commit,)))
    with context.writing(even_if_stopped=True):
        context.ticket.known_tip = commit
        context.ticket.pushing = context.ticket.conflicts = context.ticket.owners_commits = ""


def _onto_tip(context: StepContext, change: PendingCommit, tip: str) -> tuple[PendingCommit, list[str]]:
    """Carry what is new since the known tip over to the branch's present tip, which a person may have pushed."""
    clone, known_tip = context.clone, context.ticket.known_tip
    if tip in change.parents:
        return change, []
    ancestor = known_tip or clone.merge_base(tip, *change.parents)
    merge = clone.merge(ancestor, tip, change.tree, rules_of=clone.tip(context.project.base))
    # Unpushed work can already include a newer base than the tip does.
    fork = context.fork_of(*change.parents)
    has_it = clone.git.contains(tip, fork) or bool(known_tip and clone.git.contains(known_tip, fork))
    return PendingCommit(merge.tree, (tip,) if has_it else (tip, fork)), merge.conflicts


def _onto_base(
    context: StepContext, change: PendingCommit, fork: str, base: str, tip: str
) -> tuple[PendingCommit, list[str]]:
    """Replay the change on the base. A branch with a person's commits has the base merged in."""
    clone = context.clone
    if fork == base:
        return (change if tip else PendingCommit(change.tree, (base,))), []
    merge = clone.merge(fork, base, change.tree, rules_of=base)
    tips_fork = tip and context.fork_of(tip)
    only_adds = context.ticket.policy.only_adds_commits
    # A merge would bring back the commits that were taken off the base.
    can_merge = tip and clone.git.contains(base, tips_fork)
    if only_adds and not can_merge:
        raise Blocked(Cause.REQUEST, MUST_BE_REBASED.format(context.project.base))
    merges_in = can_merge and (only_adds or history.is_shared(history.commits(clone, tip, base)))
    return PendingCommit(merge.tree, (tip, base) if merges_in else (base,)), merge.conflicts
