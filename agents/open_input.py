"""A program's standard input that stays open, so that it can be told more while it runs."""

import os
from collections.abc import Callable
from typing import IO


class OpenInput:
    """It never blocks: what the program has not taken yet is kept, and written at the next call."""

    def __init__(self, stream: IO[bytes], first: str, more: Callable[[], str]) -> None:
        self.stream, self._more, self._unwritten = stream, more, bytearray(first.encode(errors="replace"))
        os.set_blocking(stream.fileno(), False)

    @property
    def has_unwritten(self) -> bool:
        return bool(self._unwritten)

    def ask_for_more(self) -> None:
        self._unwritten += self._more().encode(errors="replace")

    def write(self) -> None:
        try:
            del self._unwritten[: os.write(self.stream.fileno(), self._unwritten)]
        except BlockingIOError:
            pass
        except BrokenPipeError:  # the program has ended, and its exit says why
            self._unwritten.clear()
