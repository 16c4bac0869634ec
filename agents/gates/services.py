"""Keeps a project's services, such as a database, running beside an agent or the gates."""

import math
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from agents import process
from agents.gates.runner import OUTPUT_CHARACTERS, Failure, refused_in, verdict_on
from agents.output import Tail
from agents.process import CannotStart, Cause, Launch, Stopped
from agents.sandbox import Sandbox, launch_in

SECONDS_TO_LISTEN = 60
SECONDS_TO_REST = 5
POLL_SECONDS = 0.1
TCP_LISTEN = "0A"  # a state in /proc/net/tcp


class Service:
    def __init__(self, command: str, launch: Launch, ending: threading.Event) -> None:
        self.command = command
        self.failure: Failure | None = None
        self._pid = 0
        self.thread = threading.Thread(target=self._run, args=(launch, ending), daemon=True)

    def _run(self, launch: Launch, ending: threading.Event) -> None:
        output = Tail(OUTPUT_CHARACTERS)
        try:
            end = process.run(
                launch, on_stdout=output.feed, total_seconds=math.inf, should_stop=ending.is_set, on_start=self._note
            )
        except CannotStart as error:
            self.failure = Failure(self.command, str(error), is_service=True)
            return
        if end.cause is not Cause.STOPPED:
            verdict = "[it must stay in the foreground]" if end.code == 0 else verdict_on(end)
            said = f"{output.text()}\n{verdict}".lstrip()
            self.failure = Failure(self.command, said, is_service=True, excess=end.excess)

    def _note(self, pid: int) -> None:
        self._pid = pid

    def listens(self) -> bool:
        """Whether one of its processes listens on a port, or has made a Unix socket."""
        return self._any(_listens if psutil.LINUX else _listens_in_this_namespace)

    def rests(self) -> bool:
        return not self._any(lambda child: child.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP))

    def _any(self, test: Callable[[psutil.Process], bool]) -> bool:
        with suppress(psutil.Error, OSError):
            return bool(self._pid) and any(map(test, psutil.Process(self._pid).children(recursive=True)))
        return False


def _explained(death: Failure, sandbox: Sandbox) -> Failure:
    taken = ", ".join(map(str, sandbox.network.forwarded)) if sandbox.network and "in use" in death.output else ""
    remark = taken and f"\n[allowed_hosts takes {taken} from this machine, so no service can listen there]"
    return replace(death, output=death.output + remark, refused=list(refused_in(sandbox)))


def _listens(child: psutil.Process) -> bool:
    """psutil reads the tables of Forge's own network namespace, and a restricted service is in another."""
    folder, listening = Path("/proc", str(child.pid)), set[str]()
    for table in ("tcp", "tcp6", "unix"):
        with suppress(OSError):
            rows = [line.split() for line in (folder / "net" / table).read_text(errors="replace").splitlines()[1:]]
            if table == "unix":
                listening |= {row[6] for row in rows if len(row) > 7}  # it has a path
            else:
                listening |= {row[9] for row in rows if row[3] == TCP_LISTEN}
    for descriptor in folder.glob("fd/*"):
        with suppress(OSError):
            if str(descriptor.readlink()).removeprefix("socket:[").removesuffix("]") in listening:
                return True
    return False


def _listens_in_this_namespace(child: psutil.Process) -> bool:
    opened = child.net_connections("all")
    return any(each.status == psutil.CONN_LISTEN or (each.family == socket.AF_UNIX and each.laddr) for each in opened)


@contextmanager
def running_services(
    commands: Sequence[str], sandbox: Sandbox, *, should_stop: Callable[[], bool]
) -> Iterator[Callable[[], Failure | None]]:
    """Starts each once the one before it listens. Yields a function that gives the first that has died, if any.

    A service that listens on nothing, such as a queue's worker, is waited for only so long.
    """
    ending, started = threading.Event(), list[Service]()
    sandbox = replace(sandbox, limits=replace(sandbox.limits, own_folders=()))  # their new files may be a gate's

    def first_death() -> Failure | None:
        death = next((service.failure for service in started if service.failure), None)
        return death and _explained(death, sandbox)

    def wait(condition: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            if should_stop():
                raise Stopped("A service was starting.")
            if first_death() or condition():
                return

    try:
        for command in commands:
            started.append(service := Service(command, launch_in(sandbox, ["/bin/sh", "-c", command]), ending))
            service.thread.start()
            wait(service.listens, SECONDS_TO_LISTEN)
            wait(service.rests, SECONDS_TO_REST)  # a database opens its port before it takes queries
        yield first_death
    finally:
        ending.set()
        for service in started:
            service.thread.join()
