"""Limits the time that one text, and all the texts of a page, can take to render.

A lexer's regular expression can run for hours on a few characters. It holds the GIL meanwhile, and a thread cannot be
interrupted. So texts are rendered in a subprocess, which the kernel ends when a text has used up its CPU time.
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
PAGE_SECONDS = 3.0  # after this a page shows its other texts plain, until its next update
REPLY_TIMEOUT_SECONDS = 20  # ends a subprocess that gets no CPU, and so never reaches its CPU limit
IDLE_SECONDS = 10  # an unused subprocess is stopped after this, to free its memory

Result = TypeVar("Result")

# The seconds that this request has spent rendering. None outside a request.
_page_seconds: ContextVar[float | None] = ContextVar("page_seconds", default=None)


class TemporarilyUnavailable(Exception):
    """Rendering failed through no fault of the text, so the failure is not cached."""


def render(function: Callable[..., Result], *arguments: object, in_subprocess: bool = True) -> Result | None:
    """The result of a pure function, or None if it ran out of time. A text that timed out is not tried again."""
    try:
        return cast(Result | None, _render_cached(function, arguments, in_subprocess))
    except TemporarilyUnavailable:
        return None


@lru_cache(maxsize=512)
def _render_cached(function: Callable[..., object], arguments: tuple[object, ...], in_subprocess: bool) -> object:
    spent, began = _page_seconds.get(), time.monotonic()
    if (left := PAGE_SECONDS - (spent or 0)) <= 0:
        raise TemporarilyUnavailable
    try:
        return _render_process.call(function, arguments, left) if in_subprocess else function(*arguments)
    finally:
        if spent is not None:
            _page_seconds.set(spent + time.monotonic() - began)


def _begin_page(**_: Any) -> None:
    _page_seconds.set(0)


def _end_page(**_: Any) -> None:
    _page_seconds.set(None)


request_started.connect(_begin_page)
request_finished.connect(_end_page)


class RenderProcess:
    """The subprocess that renders. It starts on first use, and takes one text at a time."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self.used_at = 0.0

    def call(self, function: Callable[..., object], arguments: tuple[object, ...], lock_timeout: float) -> object:
        if not self.lock.acquire(timeout=lock_timeout):
            raise TemporarilyUnavailable
        try:
            _, pipe = self.running = self.running or self.start()
            pipe.send((function, arguments))
            if not pipe.poll(REPLY_TIMEOUT_SECONDS):
                raise TimeoutError
            return pipe.recv()
        except (EOFError, OSError) as error:
            if self.stop() == -signal.SIGPROF:
                return None
            log.warning("A text is shown plain, since the process that renders it failed: %r", error)
            raise TemporarilyUnavailable from error
        finally:
            self.used_at = time.monotonic()
            self.lock.release()

    def start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        parent_end, child_end = Pipe()
        with child_end:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=child_end.fileno(),
                env={**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parents[2])},
                start_new_session=True,  # Ctrl-C must not reach it: it exits when its pipe closes
            )
        threading.Thread(target=self.stop_when_idle, args=[process], name="renderer", daemon=True).start()
        return process, parent_end

    def stop(self) -> int | None:
        """Kills the subprocess, if there is one, and returns its exit code."""
        if not self.running:
            return None
        (process, pipe), self.running = self.running, None
        pipe.close()
        process.kill()
        return process.wait()

    def stop_when_idle(self, process: subprocess.Popen[bytes]) -> None:
        while process.returncode is None:
            time.sleep(1)
            with self.lock:
                if process.returncode is None and time.monotonic() - self.used_at > IDLE_SECONDS:
                    self.stop()


_render_process = RenderProcess()


def _serve_requests(pipe: Connection) -> None:
    """The subprocess's loop. The CPU timer sends SIGPROF, which ends a process even inside a regular expression."""
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    while True:
        function, arguments = pipe.recv()
        signal.setitimer(signal.ITIMER_PROF, TEXT_CPU_SECONDS)
        try:
            result = function(*arguments)
        except Exception:  # such as a lexer's RecursionError
            result = None
        signal.setitimer(signal.ITIMER_PROF, 0)
        pipe.send(result)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _serve_requests(Connection(0))
