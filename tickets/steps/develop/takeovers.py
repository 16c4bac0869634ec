"""What the owner did in a worktree that they took over."""

from agents.git import history
from agents.git.diffs import changed_paths
from agents.git.leaks import find_leaks
from agents.git.runner import printable
from tickets.core.evidence import Paths
from tickets.core.lifecycle import Stage
from tickets.models.fields import lines
from tickets.runtime.context import StepContext
from tickets.state import transitions

MOST_FILES_NAMED = 200


def note_owners_changes(context: StepContext) -> None:
    """Forge saves nothing during a takeover, so what is unsaved at its end is the owner's."""
    before = context.worktree.saved()
    commits = _new_commits(context, before.parents) if before else []
    paths = changed_paths(context.clone, before.tree, context.worktree.save().tree) if before else []
    listed = ", ".join(map(printable, paths[:MOST_FILES_NAMED])) + ", and more" * (len(paths) > MOST_FILES_NAMED)
    with context.writing():
        ticket = context.ticket
        ticket.handed_back = False
        ticket.owners_commits = "\n".join(dict.fromkeys([*lines(ticket.owners_commits), *commits]))
        if paths:
            ticket.planning = False  # a plan's files are dropped, and the owner's must not be
            note = f"I took the worktree over, and changed these files myself. Keep what I did: {listed}"
            ticket.notes.create(author="owner", text=note, unread=False)
            transitions.record(ticket, f"The owner changed {listed}.")
            if ticket.stage == Stage.GATES:  # no agent will describe the change as it now is
                ticket.pr_body = f"{ticket.pr_body}\n\nThe owner then changed {listed} by hand.".strip()


def unpushed_commits(context: StepContext) -> list[history.Commit]:
    """The owner's commits, oldest first. No ref holds them, so git may drop them in time; their files are saved."""
    wanted = lines(context.ticket.owners_commits)
    gone = context.clone.lacks(*wanted) if wanted else []
    return [history.commits(context.clone, sha, f"{sha}^")[0] for sha in wanted if sha not in gone]


def _new_commits(context: StepContext, parents: tuple[str, ...]) -> list[str]:
    """None if a commit has a secret in it: the gates take that out of the files, but could not out of a commit."""
    clone = context.clone
    if not (head := clone.git.resolve(f"refs/heads/{context.ticket.branch}")):
        return []
    known = filter(None, [clone.tip(context.project.base), clone.tip(context.ticket.branch), *parents])
    commits = [commit.sha for commit in history.by_people(history.commits(clone, head, *known))]
    has_secret = commits and find_leaks(clone, head, head, Paths(lines(context.project.unscanned_paths)), commits)
    return [] if has_secret else commits
