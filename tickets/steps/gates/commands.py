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
from tickets.runtime.context import Assignment
from tickets.steps.sync import base_branch


def first_failure(work: Assignment, commands: Sequence[str], sandbox: Sandbox) -> Failure | None:
    seconds = work.project.gate_timeout_seconds
    try:
        return run_commands(list(filter(None, commands)), sandbox, seconds=seconds, should_stop=work.should_stop)
    except Stopped:
        raise work.stopped() from None


def report(failure: Failure) -> str:
    ending = "timed out" if failure.timed_out else "failed"
    return visible(scrub(f"`{failure.command}` {ending}.\n\n{failure.output}"))


def gates_for(work: Assignment, tree: str, since: str = "") -> list[str]:
    """The project's, then those of each package that `tree` has: all, or only those changed `since` a commit."""
    project, packages, commands = work.project, work.project.package_map, work.project.gate_commands
    if not project.package_gates:
        return commands
    paths = changed_paths(work.clone, since, tree) if since else [""]
    # A file outside them all, such as a lock file, can break any of them.
    changed = {packages.holding(path) for path in paths if packages.holding(path) or path not in DOCUMENTATION}
    for gate in project.gates_by_package:
        if ("" in changed or gate.name.casefold() in changed) and work.clone.git.resolve(f"{tree}:{gate.folder}"):
            commands.append(gate.command)
    return commands


def on_clean_checkout(work: Assignment, commit: str, commands: Sequence[str], tree: str = "") -> Failure | None:
    with work.checkout(commit, writable=True, tree=tree) as sandbox:
        return first_failure(work, [work.project.setup, *commands], sandbox)


def check_head(work: Assignment) -> None:
    """With `ci=gates`, this is CI."""
    head = work.pull.head
    failure = on_clean_checkout(work, head, gates_for(work, head, work.pull.fork))
    excused = bool(failure and _fails_on_base_too(work, failure))
    with work.writing():
        if work.pull.head == head:
            work.pull.ci_excused = excused
            work.pull.ci = CI.RED if failure else CI.GREEN
            work.pull.ci_summary = f"{failure.command} failed" if failure else "the gates passed on a clean checkout"
            work.pull.ci_report = report(failure) if failure else ""


def _fails_on_base_too(work: Assignment, failure: Failure) -> bool:
    if work.pull.base != work.project.base:
        return False
    fork = work.pull.fork
    is_excused = fails_on(work, fork, failure)
    if is_excused and fork == work.fetch()[0]:
        base_branch.record(work, fork, {failure.command})
    return is_excused


def fails_on(work: Assignment, commit: str, failure: Failure) -> bool:
    """Whether the same gate fails on a commit of the base, without any change."""
    if failure.command not in (work.project.setup, *work.project.gate_commands):  # a package's, which may be new
        return failure.command in gates_for(work, commit) and bool(on_clean_checkout(work, commit, [failure.command]))
    project = Project.objects.filter(pk=work.project.pk)
    if project.filter(gates_passed_on=commit).exists():
        return False
    if not (on_base := on_clean_checkout(work, commit, work.project.gate_commands)):
        project.update(gates_passed_on=commit)
    return bool(on_base and on_base.command == failure.command)
