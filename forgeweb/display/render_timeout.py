"""Bounds the time that a text, and all the texts of a page, can take to render.

A lexer's regular expression can run for hours on a few characters. It holds the interpreter's lock meanwhile, and no
thread can be interrupted. So the work is done in a helper process, which the kernel ends when a text has had its time.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, TypeVar, cast

from django.core.signals import request_finished, request_started

log = logging.getLogger(__name__)

TEXT_CPU_SECONDS = 1.5
PAGE_SECONDS = 3.0  # no text is begun after this. The page's next update goes on from there
SILENT_SECONDS = 20  # for a helper that gets no CPU
IDLE_SECONDS = 10  # then the helper goes, and its memory with it

Result = TypeVar("Result")

_page_seconds: ContextVar[float | None] = ContextVar("page_seconds", default=None)  # spent so far; None without a page


class NotNow(Exception):
    """It is not the text's fault, so it is not remembered."""


def render(function: Callable[..., Result], *arguments: object, in_helper: bool = True) -> Result | None:
    """What the pure function returns, or None if there is no time for it. A text that is too hard is tried once."""
    try:
        return cast(Result | None, _remembered(function, arguments, in_helper))
    except NotNow:
        return None


@lru_cache(maxsize=512)
def _remembered(function: Callable[..., object], arguments: tuple[object, ...], in_helper: bool) -> object:
    spent, began = _page_seconds.get(), time.monotonic()
    if (left := PAGE_SECONDS - (spent or 0)) <= 0:
        raise NotNow
    try:
        return _helper.call(function, arguments, left) if in_helper else function(*arguments)
    finally:
        if spent is not None:
            _page_seconds.set(spent + time.monotonic() - began)


def _begin_page(**_: Any) -> None:
    _page_seconds.set(0)


def _end_page(**_: Any) -> None:
    _page_seconds.set(None)


request_started.connect(_begin_page)
request_finished.connect(_end_page)


class Helper:
    """Starts when it is needed, and takes one text at a time."""

    def __init__(self) -> None:
        self.turn = threading.Lock()
        self.running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self.used_at = 0.0

    def call(self, function: Callable[..., object], arguments: tuple[object, ...], patience: float) -> object:
        if not self.turn.acquire(timeout=patience):
            raise NotNow
        try:
            _, line = self.running = self.running or self.start()
            line.send((function, arguments))
            if not line.poll(SILENT_SECONDS):
                raise TimeoutError
            return line.recv()
        except (EOFError, OSError) as error:
            if self.stop() == -signal.SIGPROF:
                return None
            log.warning("A text is shown plain, since the process that renders it failed: %r", error)
            raise NotNow from error
        finally:
            self.used_at = time.monotonic()
            self.turn.release()

    def start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        ours, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                env={**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parents[2])},
                start_new_session=True,  # away from Ctrl-C: it ends when its line closes
            )
        threading.Thread(target=self.stop_when_idle, args=[process], name="renderer", daemon=True).start()
        return process, ours

    def stop(self) -> int | None:
        """Returns its exit code."""
        if not self.running:
            return None
        (process, line), self.running = self.running, None
        line.close()
        process.kill()
        return process.wait()

    def stop_when_idle(self, process: subprocess.Popen[bytes]) -> None:
        while process.returncode is None:
            time.sleep(1)
            with self.turn:
                if process.returncode is None and time.monotonic() - self.used_at > IDLE_SECONDS:
                    self.stop()


_helper = Helper()


def _answer(line: Connection) -> None:
    """In the helper. SIGPROF's default action ends a process, whatever it is in the middle of."""
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    while True:
        function, arguments = line.recv()
        signal.setitimer(signal.ITIMER_PROF, TEXT_CPU_SECONDS)
        try:
            result = function(*arguments)
        except Exception:  # such as a lexer's RecursionError
            result = None
        signal.setitimer(signal.ITIMER_PROF, 0)
        line.send(result)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _answer(Connection(0))
