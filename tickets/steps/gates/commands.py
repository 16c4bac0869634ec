"""Setup and the gates: in a worktree, on a clean checkout, and in place of CI."""

from collections.abc import Sequence

from agents.gates.runner import Failure, run_commands
from agents.git.diffs import changed_paths
from agents.process import Stopped
from agents.sandbox import Sandbox
from agents.secrets.detection import scrub
from tickets.core.checks import CI
from tickets.core.packages import DOCUMENTATION
from tickets.core.text import visible
from tickets.models import Project
from tickets.runtime.context import StepContext
from tickets.steps.sync import base_branch


def first_failure(context: StepContext, commands: Sequence[str], sandbox: Sandbox) -> Failure | None:
    seconds = context.project.gate_timeout_seconds
    try:
        return run_commands(list(filter(None, commands)), sandbox, seconds=seconds, should_stop=context.should_stop)
    except Stopped:
        raise context.stopped() from None


def report(failure: Failure) -> str:
    ending = "timed out" if failure.timed_out else "failed"
    return visible(scrub(f"`{failure.command}` {ending}.\n\n{failure.output}"))


def gates_for(context: StepContext, tree: str, since: str = "") -> list[str]:
    """The project's, then those of each package that `tree` has: all, or only those changed `since` a commit."""
    project, packages, commands = context.project, context.project.package_map, context.project.gate_commands
    if not project.package_gates:
        return commands
    paths = changed_paths(context.clone, since, tree) if since else [""]
    # A file outside them all, such as a lock file, can break any of them.
    changed = {packages.holding(path) for path in paths if packages.holding(path) or path not in DOCUMENTATION}
    for gate in project.gates_by_package:
        if ("" in changed or gate.name.casefold() in changed) and context.clone.git.resolve(f"{tree}:{gate.folder}"):
            commands.append(gate.command)
    return commands


def on_clean_checkout(context: StepContext, commit: str, commands: Sequence[str], tree: str = "") -> Failure | None:
    with context.checkout(commit, writable=True, tree=tree) as sandbox:
        return first_failure(context, [context.project.setup, *commands], sandbox)


def check_head(context: StepContext) -> None:
    """With `ci=gates`, or where the host starts no check, this is CI."""
    head = context.pull.head
    failure = on_clean_checkout(context, head, gates_for(context, head, context.pull.fork))
    excused = bool(failure and _fails_on_base_too(context, failure))
    with context.writing():
        if context.pull.head == head:
            context.pull.ci_excused = excused
            context.pull.ci = CI.RED if failure else CI.GREEN
            result = f"{failure.command} failed" if failure else "the gates passed on a clean checkout"
            result = result if failure or context.project.gates else "there are no gates"
            context.pull.ci_summary = f"CI did not run, and {result}" if context.pull.stand_in else result
            context.pull.ci_report = report(failure) if failure else ""


def _fails_on_base_too(context: StepContext, failure: Failure) -> bool:
    if context.pull.base != context.project.base:
        return False
    fork = context.pull.fork
    is_excused = fails_on(context, fork, failure)
    if is_excused and fork == context.fetch()[0]:
        base_branch.record(context, fork, {failure.command}, by_gates=True)
    return is_excused


def fails_on(context: StepContext, commit: str, failure: Failure) -> bool:
    """Whether the same gate fails on a commit of the base, without any change."""
    if failure.command not in (context.project.setup, *context.project.gate_commands):  # a package's, which may be new
        return failure.command in gates_for(context, commit) and bool(
            on_clean_checkout(context, commit, [failure.command])
        )
    project = Project.objects.filter(pk=context.project.pk)
    if project.filter(gates_passed_on=commit).exists():
        return False
    if not (on_base := on_clean_checkout(context, commit, context.project.gate_commands)):
        project.update(gates_passed_on=commit)
    return bool(on_base and on_base.command == failure.command)
