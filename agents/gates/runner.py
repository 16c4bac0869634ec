"""Runs a project's own commands, its gates and its setup, in the sandbox."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from agents import process
from agents.limits import Excess
from agents.network.proxy import Call
from agents.output import Tail, one_line
from agents.process import CannotStart, Cause, Exit, Sink, Stopped
from agents.sandbox import Sandbox, SandboxError, launch_in

OUTPUT_CHARACTERS = 5900


@dataclass(frozen=True)
class Failure:
    command: str
    output: str  # the end of what it printed, then a line on how it ended
    timed_out: bool = False
    is_service: bool = False  # it should have kept running
    excess: Excess | None = None  # the limit at which it was stopped
    refused: Sequence[Call] = ()  # the calls that its network did not let through


def run_commands(
    commands: Sequence[str],
    sandbox: Sandbox,
    *,
    seconds: float,
    should_stop: Callable[[], bool],
    on_output: Sink = lambda chunk: None,
) -> Failure | None:
    """The first command that fails, if any. Raises `Stopped` or `SandboxError` where the work is not to blame.

    `on_output` gets empty chunks while a command is silent, so that it can pass on what it has held back.
    """

    def poll() -> bool:
        on_output(b"")
        return should_stop()

    for command in commands:
        output, launch = Tail(OUTPUT_CHARACTERS), launch_in(sandbox, ["/bin/sh", "-c", command])
        earlier = refused_in(sandbox)
        on_output(f"$ {command}\n".encode())
        feed = partial(_feed, [output.feed, on_output])
        try:
            end = process.run(launch, on_stdout=feed, total_seconds=seconds, should_stop=poll)
        except CannotStart as error:
            raise SandboxError(one_line(f"Cannot start a command: {error}. Run `forgeweb doctor`.")) from error
        if end.code == 0:
            continue
        # A shutdown may reach the command before it reaches `should_stop`.
        if end.cause in (Cause.STOPPED, Cause.KILLED) or should_stop():
            raise Stopped(command)
        timed_out = end.cause is Cause.TIMED_OUT
        refused = tuple(call for call, times in refused_in(sandbox).items() if times != earlier.get(call))
        verdict = f"[timed out after {seconds:g} seconds]" if timed_out else verdict_on(end)
        if dead := ", ".join(map(str, sandbox.network.dead_ends() if sandbox.network else ())):
            verdict += f" [nothing listens on {dead} on this machine]"
        return Failure(command, output.followed_by(verdict), timed_out, excess=end.excess, refused=refused)
    return None


def refused_in(sandbox: Sandbox) -> dict[Call, int]:
    return sandbox.network.refused() if sandbox.network else {}


def verdict_on(end: Exit) -> str:
    return f"[stopped, as {end.excess.text}]" if end.excess else f"[exit code {end.code}]"


def _feed(sinks: Sequence[Sink], chunk: bytes) -> None:
    for sink in sinks:
        sink(chunk)
