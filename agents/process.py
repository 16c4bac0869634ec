"""Runs one program within its limits. Its parent, `agents.keeper`, sees that nothing it started outlives the call."""

import contextlib
import json
import math
import os
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import IO

import psutil

from agents.keeper import process_tree
from agents.limits import Excess, Limits, cgroup
from agents.limits.watch import Watch
from agents.open_input import OpenInput

# An environment variable that names a group of runs. Each run's `process_tree.MARK` begins with its value.
FAMILY = "FORGE_RUN_FAMILY"
POLL_SECONDS = 0.2
WRITE_SECONDS = 0.005  # between tries to write to a full pipe
GRACE_SECONDS = 3  # between the interrupt and the kill
HURRIED_GRACE_SECONDS = 0.3  # the same for a run that is using up the machine
LINGER_SECONDS = 2  # for a program that has given its result to exit
KEEPER_SECONDS = 5  # for the keeper to end the tree
KILLING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)

Sink = Callable[[bytes], None]


class Stopped(Exception):
    """The run was stopped on request or killed from outside, which says nothing about the work."""


class CannotStart(Exception):
    """The program never ran."""


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str] = field(repr=False)
    wrappers: int = 0  # how many generations of sandbox processes stand above the program
    limits: Limits = field(default_factory=Limits)
    memory_folders: Sequence[Path] = ()  # those whose files are in memory, in its sandbox


class Cause(Enum):
    EXITED = auto()
    LINGERED = auto()  # the program gave its result, and did not exit
    TIMED_OUT = auto()
    SILENT = auto()
    OVER_LIMIT = auto()  # of memory, processes or disk
    STOPPED = auto()  # by `should_stop`
    KILLED = auto()  # the keeper or the sandbox was killed from outside


@dataclass(frozen=True)
class Exit:
    cause: Cause
    code: int | None = None  # as a shell gives it: 128 + N after signal N
    excess: Excess | None = None  # set exactly when the cause is OVER_LIMIT

    @property
    def interrupted(self) -> bool:
        """Whether someone ended the program, as opposed to a limit, a crash or its own choice."""
        signalled = self.cause is Cause.EXITED and self.code in [128 + number for number in KILLING_SIGNALS]
        return signalled or self.cause in (Cause.STOPPED, Cause.KILLED)


def run(
    launch: Launch,
    *,
    on_stdout: Sink,
    on_stderr: Sink | None = None,
    stdin: str = "",
    more_stdin: Callable[[], str] | None = None,
    total_seconds: float,
    silence_seconds: float = math.inf,
    should_stop: Callable[[], bool] = lambda: False,
    is_done: Callable[[], bool] = lambda: False,
    on_start: Callable[[int], None] = lambda pid: None,
) -> Exit:
    """Output goes to the sinks as it arrives, and is not kept. Without `on_stderr`, both streams go to `on_stdout`.

    `on_start` gets the id of the process under which all of the run's processes are. With `more_stdin`, which is
    asked a few times a second, standard input stays open until `is_done`.
    """
    if should_stop():
        return Exit(Cause.STOPPED)
    with cgroup.limited(launch.limits) as group:
        watch, cause, excess = Watch(launch.limits, launch.memory_folders, group), None, None
        with _running_keeper(launch, group, None if more_stdin else stdin, on_stdout, on_stderr) as keeper:
            if more_stdin and keeper.process.stdin:
                keeper.input = OpenInput(keeper.process.stdin, stdin, more_stdin)
            on_start(keeper.process.pid)
            deadline = time.monotonic() + total_seconds
            while not cause and keeper.listen(POLL_SECONDS, until=is_done):
                if is_done():
                    keeper.close_input()
                    cause = Cause.LINGERED if keeper.listen(LINGER_SECONDS) else None
                elif should_stop():
                    cause = Cause.STOPPED
                elif excess := watch.excess(keeper.process.pid):
                    cause = Cause.OVER_LIMIT
                elif time.monotonic() > deadline:
                    cause = Cause.TIMED_OUT
                elif time.monotonic() > keeper.last_output + silence_seconds:
                    cause = Cause.SILENT
                elif keeper.input:
                    keeper.input.ask_for_more()
            if cause:
                keeper.stop(HURRIED_GRACE_SECONDS if excess else GRACE_SECONDS)
            keeper.drain()
        end = Exit(cause) if cause else _exit_of(keeper, launch)
        excess = excess if cause else watch.excess_behind(end.code)
        return Exit(Cause.OVER_LIMIT, excess=watch.after_the_end(excess)) if excess else end


def end_family(family: str) -> None:
    """Kills what is left of the runs with this FAMILY. Processes survive if a keeper and its worker are both killed."""

    def members() -> list[psutil.Process]:
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.environ().get(process_tree.MARK, "").startswith(f"{family}/"):
                    found += [process, *process.children(recursive=True)]
        return found

    process_tree.end(members)


class _Keeper:
    """The worker's end of a running `agents.keeper`."""

    def __init__(
        self, process: subprocess.Popen[bytes], connection: socket.socket, selector: selectors.BaseSelector
    ) -> None:
        self.process, self.connection, self.selector = process, connection, selector
        self.report = bytearray()
        self.input: OpenInput | None = None
        self.last_output = time.monotonic()
        selector.register(connection, selectors.EVENT_READ, self.report.extend)

    def pipe(self, stream: IO[bytes] | None, sink: Sink | None) -> None:
        if stream and sink:
            self.selector.register(stream, selectors.EVENT_READ, sink)

    def listen(self, seconds: float, until: Callable[[], bool] = lambda: False) -> bool:
        """Passes output on for a while. Returns whether the keeper is still there."""
        deadline = time.monotonic() + seconds
        while self.connection in self.selector.get_map():
            if until() or time.monotonic() >= deadline:
                return True
            if self.input and self.input.has_unwritten:
                self.input.write()
            is_writing = self.input and self.input.has_unwritten
            self._read(WRITE_SECONDS if is_writing else deadline - time.monotonic())
        return False

    def close_input(self) -> None:
        if self.input:
            self.input.stream.close()
            self.input = None

    def drain(self) -> None:
        deadline = time.monotonic() + 1  # if the keeper was killed, survivors may still be writing
        while self._read(0) and time.monotonic() < deadline:
            pass

    def stop(self, grace_seconds: float) -> None:
        with contextlib.suppress(OSError):
            self.connection.send(b"!")
        self.listen(grace_seconds)
        self.request_kill()
        self.listen(KEEPER_SECONDS)

    def request_kill(self) -> None:
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_WR)

    def _read(self, seconds: float) -> bool:
        ready = self.selector.select(seconds)
        for key, _ in ready:
            try:
                chunk = os.read(key.fd, 1 << 16)
            except ConnectionError:
                chunk = b""
            if chunk:
                key.data(chunk)
                self.last_output = time.monotonic()
            else:
                self.selector.unregister(key.fileobj)
        return bool(ready)


@contextlib.contextmanager
def _running_keeper(
    launch: Launch, group: Path | None, stdin: str | None, on_stdout: Sink, on_stderr: Sink | None
) -> Iterator[_Keeper]:
    mark = f"{os.environ.get(FAMILY, '')}/{uuid.uuid4().hex}"
    request = {
        "argv": list(launch.argv),
        "cwd": str(launch.cwd),
        "env": {**launch.env, process_tree.MARK: mark},
        "wrappers": launch.wrappers,
        "cgroup": group and str(group),
        "mark": mark,
        "worker": os.getpid(),
    }
    connection, keepers_end = socket.socketpair()
    with connection, selectors.DefaultSelector() as selector, _spawn(keepers_end, stdin, bool(on_stderr)) as process:
        keeper = _Keeper(process, connection, selector)
        try:
            keeper.pipe(process.stdout, on_stdout)
            keeper.pipe(process.stderr, on_stderr)
            with contextlib.suppress(ConnectionError):
                connection.sendall(json.dumps(request).encode() + b"\n")
            yield keeper
        finally:
            launch.limits.sizes.pop(process.pid, None)
            keeper.request_kill()
            connection.settimeout(KEEPER_SECONDS)
            with contextlib.suppress(OSError):
                keeper.report += connection.recv(4096)
            if not keeper.report:
                # The keeper is not reaped yet, so its pid still names this run's session and no other.
                process_tree.end(lambda: process_tree.marked(mark, session=process.pid))


def _spawn(keepers_end: socket.socket, stdin: str | None, separate_stderr: bool) -> subprocess.Popen[bytes]:
    """With no `stdin`, the program gets a pipe."""
    # A file, unlike a pipe, takes a prompt of any size whether or not the program reads it.
    with keepers_end, tempfile.TemporaryFile() as prompt:
        prompt.write((stdin or "").encode(errors="replace"))
        prompt.seek(0)
        return subprocess.Popen(
            [sys.executable, "-S", "-P", "-m", "agents.keeper", str(keepers_end.fileno())],
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join([*filter(None, sys.path), str(Path(__file__).parents[1])]),
            },
            stdin=subprocess.PIPE if stdin is None else prompt,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if separate_stderr else subprocess.STDOUT,
            pass_fds=[keepers_end.fileno()],
            start_new_session=True,  # the keeper has to survive a kill of the worker's process group
        )


def _exit_of(keeper: _Keeper, launch: Launch) -> Exit:
    if not keeper.report and keeper.process.returncode > 0:
        raise CannotStart(f"Forge's process keeper failed with exit code {keeper.process.returncode}")
    report = json.loads(keeper.report or "{}")
    if "error" in report:
        raise CannotStart(report["error"])
    code = report.get("code")
    # A sandbox turns its program's signal into an exit code, so a signal here hit the sandbox itself.
    if code is None or (code < 0 and launch.wrappers):
        return Exit(Cause.KILLED)
    return Exit(Cause.EXITED, code if code >= 0 else 128 - code)
