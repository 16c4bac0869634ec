"""Runs a project's own commands, its gates and its setup, in the sandbox."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agents import process
from agents.output import Tail, one_line
from agents.process import CannotStart, Cause, Stopped
from agents.sandbox import Sandbox, SandboxError, launch_in

OUTPUT_CHARACTERS = 5900


@dataclass(frozen=True)
class Failure:
    command: str
    output: str  # the end of what it printed, then its exit code or its timeout
    timed_out: bool = False


def run_commands(
    commands: Sequence[str], sandbox: Sandbox, *, seconds: float, should_stop: Callable[[], bool]
) -> Failure | None:
    """The first command that fails, if any. Raises `Stopped` or `SandboxError` where the work is not to blame."""
    for command in commands:
        output, launch = Tail(OUTPUT_CHARACTERS), launch_in(sandbox, ["/bin/sh", "-c", command])
        try:
            end = process.run(launch, on_stdout=output.feed, total_seconds=seconds, should_stop=should_stop)
        except CannotStart as error:
            raise SandboxError(one_line(f"Cannot start a command: {error}. Run `forgeweb doctor`.")) from error
        if end.code == 0:
            continue
        # A shutdown may reach the command before it reaches `should_stop`.
        if end.cause in (Cause.STOPPED, Cause.KILLED) or should_stop():
            raise Stopped(command)
        timed_out = end.cause is Cause.TIMED_OUT
        verdict = f"[timed out after {seconds:g} seconds]" if timed_out else f"[exit code {end.code}]"
        return Failure(command, f"{output.text()}\n{verdict}".lstrip(), timed_out)
    return None
