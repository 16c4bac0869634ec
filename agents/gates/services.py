"""Keeps a project's services, such as a database, running beside an agent or the gates."""

import math
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil

from agents import process
from agents.gates.runner import OUTPUT_CHARACTERS, Failure
from agents.output import Tail
from agents.process import CannotStart, Cause, Launch, Stopped
from agents.sandbox import Sandbox, launch_in

SECONDS_TO_LISTEN = 60
SECONDS_TO_REST = 5
POLL_SECONDS = 0.1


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
            verdict = "[it must stay in the foreground]" if end.code == 0 else f"[exit code {end.code}]"
            self.failure = Failure(self.command, f"{output.text()}\n{verdict}".lstrip(), is_service=True)

    def _note(self, pid: int) -> None:
        self._pid = pid

    def listens(self) -> bool:
        """Whether one of its processes listens on a port, or has made a Unix socket."""
        return self._any(
            lambda child: any(
                opened.status == psutil.CONN_LISTEN or (opened.family == socket.AF_UNIX and opened.laddr)
                for opened in child.net_connections("all")
            )
        )

    def rests(self) -> bool:
        return not self._any(lambda child: child.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP))

    def _any(self, test: Callable[[psutil.Process], bool]) -> bool:
        with suppress(psutil.Error):
            return bool(self._pid) and any(map(test, psutil.Process(self._pid).children(recursive=True)))
        return False


@contextmanager
def running_services(
    commands: Sequence[str], sandbox: Sandbox, *, should_stop: Callable[[], bool]
) -> Iterator[Callable[[], Failure | None]]:
    """Starts each once the one before it listens. Yields a function that gives the first that has died, if any.

    A service that listens on nothing, such as a queue's worker, is waited for only so long.
    """
    ending, started = threading.Event(), list[Service]()

    def first_death() -> Failure | None:
        return next((service.failure for service in started if service.failure), None)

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
