"""Keeps a project's services, such as a database, running beside an agent or the gates."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

import psutil

from agents import process
from agents.gates import listening
from agents.gates.runner import OUTPUT_CHARACTERS, Failure, refused_in, verdict_on
from agents.limits.memory import tree_of
from agents.output import Tail
from agents.process import CannotStart, Cause, Launch, Stopped
from agents.sandbox import Sandbox, launch_in

SECONDS_TO_LISTEN = 60
SECONDS_TO_REST = 5
POLL_SECONDS = 0.1

Measure = TypeVar("Measure")


class Service:
    def __init__(self, command: str, launch: Launch) -> None:
        self.command, self.output = command, Tail(OUTPUT_CHARACTERS)
        self.failure: Failure | None = None
        self._pid, self.ending = 0, threading.Event()
        self.thread = threading.Thread(target=self._run, args=[launch], daemon=True)

    def _run(self, launch: Launch) -> None:
        feed, should_stop = self.output.feed, self.ending.is_set
        try:
            end = process.run(
                launch, on_stdout=feed, total_seconds=math.inf, should_stop=should_stop, on_start=self._note
            )
        except CannotStart as error:
            self.failure = Failure(self.command, str(error), is_service=True)
            return
        if end.cause is not Cause.STOPPED:
            verdict = "[it must stay in the foreground]" if end.code == 0 else verdict_on(end)
            self.failure = Failure(self.command, self.output.followed_by(verdict), is_service=True, excess=end.excess)

    def _note(self, pid: int) -> None:
        self._pid = pid

    def ports(self) -> set[int]:
        """Those on which its processes listen. A Unix socket counts as port 0."""
        return set().union(*self._each(listening.ports_of))

    def rests(self) -> bool:
        return not {psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP} & set(self._each(psutil.Process.status))

    def cpu_seconds(self) -> float:
        return sum(self._each(lambda child: sum(child.cpu_times()[:4])))

    def _each(self, measure: Callable[[psutil.Process], Measure]) -> Iterator[Measure]:
        for child in tree_of(self._pid) if self._pid else ():
            with suppress(psutil.Error, OSError):
                yield measure(child)


def _explained(death: Failure, sandbox: Sandbox) -> Failure:
    taken = ", ".join(map(str, sandbox.network.forwarded)) if sandbox.network and "in use" in death.output else ""
    remark = taken and f"\n[allowed_hosts takes {taken} from this machine, so no service can listen there]"
    return replace(death, output=death.output + remark, refused=list(refused_in(sandbox)))


class Services:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox, self.started = sandbox, list[Service]()

    def first_death(self) -> Failure | None:
        death = next((service.failure for service in self.started if service.failure), None)
        return death and _explained(death, self._sandbox)

    def ports(self) -> set[int]:
        return set().union(*(service.ports() for service in self.started))


@contextmanager
def started(command: str, sandbox: Sandbox) -> Iterator[Service]:
    sandbox = replace(sandbox, limits=replace(sandbox.limits, own_folders=()))  # their new files may be a gate's
    service = Service(command, launch_in(sandbox, ["/bin/sh", "-c", command]))
    service.thread.start()
    try:
        yield service
    finally:
        service.ending.set()
        service.thread.join()


@contextmanager
def running_services(
    commands: Sequence[str], sandbox: Sandbox, *, should_stop: Callable[[], bool]
) -> Iterator[Services]:
    """Starts each once the one before it listens, and ends them in the opposite order.

    A service that listens on nothing, such as a queue's worker, is waited for only so long.
    """
    services = Services(sandbox)

    def wait(condition: Callable[[], object], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            if should_stop():
                raise Stopped("A service was starting.")
            if services.first_death() or condition():
                return

    with ExitStack() as running:
        for command in commands:
            services.started.append(service := running.enter_context(started(command, sandbox)))
            wait(service.ports, SECONDS_TO_LISTEN)
            wait(service.rests, SECONDS_TO_REST)  # a database opens its port before it takes queries
        yield services
