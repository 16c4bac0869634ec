"""Runs setup, the gates and the services beside them: in a worktree, or on a clean checkout."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext

from agents.gates.runner import Failure, run_commands
from agents.gates.services import Services, running_services
from agents.git.diffs import changed_paths
from agents.process import Sink, Stopped
from agents.sandbox import Sandbox
from agents.secrets.detection import scrub
from tickets.core.packages import DOCUMENTATION
from tickets.core.text import one_line, visible
from tickets.runtime.context import StepContext
from tickets.state import transitions

QUICK_SECONDS = 180  # gates this short are worth another run, if that may save an agent's


def first_failure(
    context: StepContext, commands: Sequence[str], sandbox: Sandbox, on_output: Sink = lambda chunk: None
) -> Failure | None:
    commands, seconds = list(filter(None, commands)), context.project.gate_timeout_seconds
    try:
        return run_commands(commands, sandbox, seconds=seconds, should_stop=context.should_stop, on_output=on_output)
    except Stopped:
        raise context.stopped() from None


@contextmanager
def services(context: StepContext, sandbox: Sandbox) -> Iterator[Services]:
    with ExitStack() as stack:
        try:
            starting = running_services(context.project.service_commands, sandbox, should_stop=context.should_stop)
            running = stack.enter_context(starting)
        except Stopped:
            raise context.stopped() from None
        yield running


@contextmanager
def beside_services(context: StepContext) -> Iterator[Sandbox]:
    """The worktree for an agent. It runs though a service has died, since its own change may be the cause."""
    watching = context.worktree.running_only_services if context.project.services else nullcontext
    with context.in_worktree() as sandbox, ExitStack() as running:
        with watching():
            first_death = running.enter_context(services(context, sandbox)).first_death
        try:
            yield sandbox
        finally:
            death = first_death()
            with watching():
                running.close()
        if death:
            with context.writing(even_if_stopped=True):
                transitions.record(context.ticket, f"While the agent ran, {report(death)}")


def run_gates(context: StepContext, gates: Sequence[str], sandbox: Sandbox) -> Failure | None:
    """With the services beside them. One that has died is the failure, as a gate would only show its effect."""
    if not gates:
        return None
    with services(context, sandbox) as running:
        if death := running.first_death():
            return death
        failure = first_failure(context, gates, sandbox)
        death = running.first_death()
        return death if death and (failure or death.excess) else failure


def report(failure: Failure) -> str:
    """One line, and then the output."""
    said = f"`{one_line(failure.command, 300)}` {_ending(failure)}.{network_note(failure)}"
    return visible(scrub(f"{said}\n\n{failure.output}"))


def _ending(failure: Failure) -> str:
    if failure.excess:
        return f"{'(a service) ' * failure.is_service}was stopped, as {failure.excess.text}"
    return "timed out" if failure.timed_out else "(a service) ended" if failure.is_service else "failed"


def network_note(failure: Failure) -> str:
    """Empty, or a sentence with a space before it."""
    refused = one_line(", ".join(dict.fromkeys(map(str, failure.refused))), 400)
    return refused and f" The restricted network refused {refused}, which allowed_hosts lacks."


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
    with context.checkout_for_gates(commit, tree) as (sandbox, end_setup):
        if setup := context.project.setup:
            if failure := first_failure(context, [setup], sandbox):
                return failure
            end_setup()
        return run_gates(context, commands, sandbox)


def fails_on(context: StepContext, commit: str, failure: Failure) -> bool:
    """Whether the same command, or what it needs, fails on a commit of the base. That holds only for the moment."""
    project, command = context.project, failure.command
    if failure.excess:  # as an outage it would be tried for ever, and use up the machine each time
        return False
    if command in project.gate_commands:  # a gate may need what those before it have built
        gates = project.gate_commands[: project.gate_commands.index(command) + 1]
    elif failure.is_service or command == project.setup:
        gates = project.gate_commands
    elif command in gates_for(context, commit):  # a package's, unless the package is new
        gates = [command]
    else:
        return False
    on_base = on_clean_checkout(context, commit, gates)
    return bool(on_base and not on_base.excess and (on_base.command in (command, project.setup) or on_base.is_service))


def blame(run: Callable[[], Failure | None], fails_on_base: Callable[[Failure], bool]) -> tuple[Failure | None, bool]:
    """Runs the gates on a change. Returns the failure, if any, and whether the base has it too."""
    began, failure = time.monotonic(), run()
    is_quick = time.monotonic() - began < QUICK_SECONDS
    if not failure or fails_on_base(failure):
        return failure, bool(failure)
    # An outage may have ended while the base was being set up, or have reached an earlier gate by now.
    again = run() if is_quick and not (failure.timed_out or failure.excess) else failure
    return again, bool(again and again.command != failure.command and fails_on_base(again))
