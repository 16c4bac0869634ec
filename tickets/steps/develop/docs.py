"""The optional docs pass: an agent brings the documentation in line with a change, and can change nothing else."""

from agents.git.clone import PendingCommit
from agents.git.diffs import changed_paths
from agents.git.runner import printable
from agents.replies import DevelopReply
from tickets.core.classify import Mode
from tickets.core.evidence import INSTRUCTION_PATHS, Paths
from tickets.core.lifecycle import Stage
from tickets.core.packages import DOCUMENTATION
from tickets.core.text import shorten
from tickets.models import AgentRun
from tickets.runtime import agent_runs
from tickets.runtime.context import StepContext
from tickets.state import transitions
from tickets.steps.develop import local_gates

MOST_FILES_NAMED = 200


def update(context: StepContext, mode: Mode) -> None:
    """A pass that fails holds nothing up: the change goes on to its gates."""
    if not local_gates.changes_nothing(context, mode):
        _run(context)
    with context.writing():
        context.ticket.stage = Stage.GATES


def _run(context: StepContext) -> None:
    saved = context.worktree.save()
    with context.writing():
        before = context.ticket.before_docs = context.ticket.before_docs or saved.tree
        context.ticket.reason = "Updating the documentation."
    files = [printable(path) for path in changed_paths(context.clone, context.fork_of(*saved.parents), before)]
    with context.in_worktree() as sandbox:
        outcome = agent_runs.ask(context, AgentRun.Role.DOCS, DevelopReply, sandbox, files=files[:MOST_FILES_NAMED])
    context.say("Checking what the docs pass wrote.")  # ends here if the owner has taken the worktree over
    _keep_documentation(context, before, finished=bool(outcome.reply))
    if not outcome.reply:
        with context.writing():
            transitions.record(context.ticket, f"The docs pass did not finish, and was left out. {outcome.detail}")


def _keep_documentation(context: StepContext, before: str, *, finished: bool) -> None:
    clone, saved, instructions = context.clone, context.worktree.save(), Paths(INSTRUCTION_PATHS)
    changed = changed_paths(clone, before, saved.tree)
    present = [path for path in changed if finished and clone.git.resolve(f"{saved.tree}:{path}")]
    kept = [path for path in present if path in DOCUMENTATION and path not in instructions]
    if dropped := [printable(path) for path in changed if path not in kept]:
        tree = clone.graft(before, saved.tree, kept) if kept else before
        context.worktree.replace(PendingCommit(tree, saved.parents), clone.tip(context.project.base))
    with context.writing(even_if_stopped=True):
        context.ticket.documented += "".join(f"{printable(path)}\n" for path in kept)
        if dropped and finished:
            listed = shorten(", ".join(dropped), 1000)
            transitions.record(
                context.ticket, f"The docs pass may only write documentation, so this was undone: {listed}."
            )
