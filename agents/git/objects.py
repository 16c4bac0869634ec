"""Reads any number of git's objects through one process, and never holds a large one whole."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from agents.git.runner import Git, GitError

LARGEST_FILE_BYTES = 2_000_000
ABSENT, LINK, SUBMODULE = "000000", "120000", "160000"


@dataclass(frozen=True)
class Entry:
    """What a tree has at a path."""

    mode: str
    id: str

    @property
    def is_blob(self) -> bool:
        return self.mode not in (ABSENT, SUBMODULE)


class Objects:
    def __init__(self, questions: IO[bytes], answers: IO[bytes]) -> None:
        self._questions, self._answers = questions, answers
        self._unread = 0

    def has(self, name: str) -> bool:
        return "\n" not in name and not self._ask("info", name).endswith(b" missing\n")

    def size(self, entry: Entry) -> int:
        return self._size("info", entry.id) if entry.is_blob else 0

    def read(self, entry: Entry) -> bytes | None:
        """None if it is too large."""
        if self.size(entry) > LARGEST_FILE_BYTES:
            return None
        return b"".join(self.chunks(entry.id)) if entry.is_blob else b""

    def chunks(self, name: str) -> Iterator[bytes]:
        """An object's content, in one piece unless it is too large. The next question ends the reading."""
        self._unread = self._size("contents", name) + 1  # a newline follows it
        while self._unread > 1:
            yield self._take(self._unread - 1)

    def _size(self, command: str, name: str) -> int:
        if not (size := self._ask(command, name).split()[-1]).isdigit():
            raise GitError(f"Forge's clone lacks the object {name}. Retry the ticket, which fetches again.")
        return int(size)

    def _ask(self, command: str, name: str) -> bytes:
        while self._unread:
            self._take(self._unread)
        with suppress(BrokenPipeError):  # then no answer comes either
            os.write(self._questions.fileno(), os.fsencode(f"{command} {name}\n"))
        return _heard(self._answers.readline())

    def _take(self, size: int) -> bytes:
        chunk = _heard(self._answers.read(min(size, LARGEST_FILE_BYTES)))
        self._unread -= len(chunk)
        return chunk


def _heard(answer: bytes) -> bytes:
    if not answer:
        raise GitError("git cat-file ended early. Check the disk that holds Forge's clone, then retry.")
    return answer


@contextmanager
def objects_of(git: Git) -> Iterator[Objects]:
    env = git.but({"core.bigFileThreshold": str(LARGEST_FILE_BYTES)}).environment()  # git streams what is larger
    command = ["git", "-C", str(git.folder), "cat-file", "--batch-command"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        assert process.stdin and process.stdout
        yield Objects(process.stdin, process.stdout)


def files_in(git: Git, tree: str) -> dict[str, Entry]:
    rows = (row.partition("\t") for row in git.names("ls-tree", "-r", tree))
    return {path: Entry(*facts.split()[::2]) for facts, _, path in rows}
