"""The optional docs pass: an agent brings the documentation in line with a change, and can change nothing else."""

from agents.git.clone import Work
from agents.git.diffs import changed_paths
from agents.git.runner import printable
from agents.replies import DevelopReply
from tickets.core.evidence import INSTRUCTION_PATHS, Paths
from tickets.core.lifecycle import Stage
from tickets.core.packages import DOCUMENTATION
from tickets.core.text import shorten
from tickets.models import AgentRun
from tickets.runtime import agent_runs
from tickets.runtime.context import Assignment
from tickets.state import transitions
from tickets.steps.develop import local_gates

MOST_FILES_NAMED = 200


def update(work: Assignment) -> None:
    """A pass that fails holds nothing up: the change goes on to its gates."""
    if not local_gates.changes_nothing(work):
        _run(work)
    with work.writing():
        work.ticket.stage = Stage.GATES


def _run(work: Assignment) -> None:
    saved = work.worktree.save()
    with work.writing():
        before = work.ticket.before_docs = work.ticket.before_docs or saved.tree
        work.ticket.reason = "Updating the documentation."
    files = [printable(path) for path in changed_paths(work.clone, work.fork_of(*saved.parents), before)]
    sandbox = work.worktree_sandbox()
    outcome = agent_runs.ask(work, AgentRun.Role.DOCS, DevelopReply, sandbox, files=files[:MOST_FILES_NAMED])
    work.say("Checking what the docs pass wrote.")  # ends here if the owner has taken the worktree over
    _keep_documentation(work, before, finished=bool(outcome.reply))
    if not outcome.reply:
        with work.writing():
            transitions.record(work.ticket, f"The docs pass did not finish, and was left out. {outcome.detail}")


def _keep_documentation(work: Assignment, before: str, *, finished: bool) -> None:
    clone, saved, instructions = work.clone, work.worktree.save(), Paths(INSTRUCTION_PATHS)
    changed = changed_paths(clone, before, saved.tree)
    present = [path for path in changed if finished and clone.git.resolve(f"{saved.tree}:{path}")]
    kept = [path for path in present if path in DOCUMENTATION and path not in instructions]
    if dropped := [printable(path) for path in changed if path not in kept]:
        tree = clone.graft(before, saved.tree, kept) if kept else before
        work.worktree.replace(Work(tree, saved.parents), clone.tip(work.project.base))
    with work.writing(even_if_stopped=True):
        work.ticket.documented += "".join(f"{printable(path)}\n" for path in kept)
        if dropped and finished:
            listed = shorten(", ".join(dropped), 1000)
            transitions.record(
                work.ticket, f"The docs pass may only write documentation, so this was undone: {listed}."
            )
