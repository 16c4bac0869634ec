"""GitPython, held to one `git cat-file` process and to the runner's environment.

GitPython's `Repo` is never used, because it reads GIT_DIR, GIT_OBJECT_DIRECTORY and the owner's settings in Python.
Importing this module takes about 60 ms, so `objects.py` does that at the first read.
"""

import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from agents.git.runner import LONGEST_SECONDS, NOT_INSTALLED, Git, GitError


@contextmanager
def _without_git_version() -> Iterator[None]:
    """On import, GitPython would run `git version` with this process's whole environment, and raise without git."""
    settings = {"GIT_PYTHON_GIT_EXECUTABLE": os.devnull, "GIT_PYTHON_REFRESH": "quiet"}
    earlier = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(earlier)


with _without_git_version():
    import git as gitpython
    from git.objects.fun import tree_entries_from_data

__all__ = ["CatFile", "tree_entries_from_data"]

Header = tuple[str, str, int]  # an object's id, type and size
Stream = gitpython.Git.CatFileContentStream


class DroppableStream(Stream):
    def __del__(self) -> None:
        """GitPython would read the rest of the object here, in one piece of any size."""


class CatFile(gitpython.Git):
    """GitPython would start one process for headers and another for contents, each with a copy of os.environ."""

    CatFileContentStream = DroppableStream

    def __init__(self, git: Git) -> None:
        super().__init__()
        command = ["git", "-C", str(git.folder), "cat-file", "--batch-command"]
        ours, theirs = socket.socketpair()  # unlike a pipe, a socket can limit the wait for an answer
        with ours, theirs:
            try:
                self.process = subprocess.Popen(
                    command,
                    env=git.environment(),
                    stdin=subprocess.PIPE,
                    stdout=theirs.fileno(),
                    stderr=subprocess.DEVNULL,
                )
            except FileNotFoundError:
                raise GitError(NOT_INSTALLED) from None
            ours.settimeout(LONGEST_SECONDS)
            self.process.stdout = ours.makefile("rb")
        self.cat_file_header = self.cat_file_all = self.AutoInterrupt(self.process, command)
        self.odb = gitpython.GitCmdObjectDB(git.folder, self)

    def get_object_header(self, ref: str | bytes) -> Header:
        return super().get_object_header(f"info {os.fsdecode(ref)}")

    def stream_object_data(self, ref: str | bytes) -> tuple[str, str, int, Stream]:
        return super().stream_object_data(f"contents {os.fsdecode(ref)}")

    def _parse_object_header(self, header_line: str | bytes) -> Header:
        """GitPython raises ValueError for a missing object and for a dead process alike. Callers must tell which."""
        if not header_line:
            raise BrokenPipeError
        return super()._parse_object_header(os.fsdecode(header_line))

    def commit_object(self, sha: str) -> gitpython.Commit:
        """A GitPython commit reads itself through its repository's `odb`, and needs nothing else of it."""
        return gitpython.Commit(cast(gitpython.Repo, self), bytes.fromhex(sha))
