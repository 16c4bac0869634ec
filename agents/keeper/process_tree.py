"""Finds and ends the processes of one run: by ancestry, session or mark, and never by name."""

import contextlib
import os
import signal
import time
from collections.abc import Callable

import psutil

MARK = "FORGE_RUN"  # an environment variable whose value is unique to the run
KILL_TIMEOUT_SECONDS = 3  # `end` gives up then, since a process stuck in the kernel cannot be killed


def descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def marked(mark: str, session: int | None = None) -> list[psutil.Process]:
    """The run's processes where ancestry is lost: those with its mark or in its session, and their children."""
    session = session or os.getpid()
    found = []
    for pid in set(psutil.pids()) - {os.getpid()}:
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if os.getsid(pid) == session or process.environ().get(MARK) == mark:
                found += [process, *process.children(recursive=True)]
    return found


def end(find: Callable[[], list[psutil.Process]]) -> None:
    """Kills until `find` shows nothing alive, since a process may fork between the look and the kill."""
    deadline = time.monotonic() + KILL_TIMEOUT_SECONDS
    empty_scans = 0
    while empty_scans < 2 and time.monotonic() < deadline:
        empty_scans += 1
        for process in find():
            with contextlib.suppress(psutil.Error):
                process.kill()  # psutil checks the start time first, so a reused pid is safe
                if process.status() != psutil.STATUS_ZOMBIE:
                    empty_scans = 0
        time.sleep(0.005)


def interrupt(pid: int, wrappers: int) -> None:
    """Presses Ctrl-C for the program that runs `wrappers` generations below `pid`."""
    with contextlib.suppress(psutil.Error, OSError):
        generation = [psutil.Process(pid)]
        for _ in range(wrappers):
            generation = [child for parent in generation for child in parent.children()]
        for group in {os.getpgid(process.pid) for process in generation}:
            os.killpg(group, signal.SIGINT)
