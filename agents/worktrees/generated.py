"""Tracks generated files: those that setup or a gate wrote in a worktree. They stay out of the change until edited.

A marker file says that those commands have begun, and a heartbeat file how long they ran. So after a crash their
files can still be told from those that the owner wrote later.
"""

import hashlib
import json
import math
import os
import stat
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from agents.files import write_private

HEARTBEAT_SECONDS = 0.1
ALWAYS = "always"  # in place of a stamp
GRACE_NS = 1_000_000_000  # a command outlives the last heartbeat by a moment


class CommandKind(StrEnum):
    """What is running in the worktree. Each value is the name of its marker file."""

    SETUP = "setting-up"  # setup's changes to tracked files count as generated too
    GATES = "running-gates"  # a gate that reformats a tracked file adds to the change
    SERVICES = "running-services"  # as they start or end. A service goes on writing its files, so no edit counts


class GeneratedFiles:
    def __init__(self, root: Path, state_dir: Path) -> None:
        self._root, self._state_dir = root, state_dir
        self._list, self._heartbeat = state_dir / "litter.json", state_dir / "heartbeat"

    @property
    def unfinished(self) -> CommandKind | None:
        """The commands that are running, or that a crash cut short."""
        return next((commands for commands in CommandKind if (self._state_dir / commands).exists()), None)

    def begin(self, commands: CommandKind) -> None:
        """Writes the marker and starts the heartbeat. The caller has just saved the worktree."""
        self._write({path: entry for path, entry in self._read().items() if self._is_untouched(path, entry)})
        write_private(self._heartbeat, "")
        write_private(self._state_dir / commands, str(self._heartbeat.stat().st_ctime_ns))
        threading.Thread(target=_run_heartbeat, args=[os.open(self._heartbeat, os.O_WRONLY)], daemon=True).start()

    def end(self) -> None:
        for name in (*CommandKind, self._heartbeat.name):
            (self._state_dir / name).unlink(missing_ok=True)

    def untouched(self) -> set[str]:
        """All the generated files that nobody has edited since."""
        return {path for path, entry in self._read().items() if self._is_untouched(path, entry)}

    def select(self, new: set[str], tracked: set[str]) -> set[str]:
        """Which of these unsaved paths are generated."""
        known = self._read()
        untouched = {path for path in (new | tracked) & known.keys() if self._is_untouched(path, known[path])}
        if not (commands := self.unfinished):
            return untouched
        return untouched | self.written_during_commands(self.attributable_to(commands, new, tracked))

    def attributable_to(self, commands: CommandKind, new: set[str], tracked: set[str]) -> set[str]:
        """Which of these paths count as generated if the commands wrote them."""
        return new | (tracked if commands is CommandKind.SETUP else tracked & self._read().keys())

    def written_during_commands(self, paths: Iterable[str]) -> set[str]:
        """The paths that last changed while the unfinished commands ran."""
        if not (commands := self.unfinished):
            return set()
        first = int((self._state_dir / commands).read_text() or 0)
        last = self._heartbeat.stat().st_ctime_ns + GRACE_NS if self._heartbeat.exists() else math.inf
        return {path for path in paths if first <= self._changed_at(path) <= last}

    def add(self, paths: Iterable[str]) -> None:
        known = self._read()
        if self.unfinished is CommandKind.SERVICES:
            self._write(known | dict.fromkeys(self.written_during_commands(paths), ALWAYS))
            return
        fresh = [path for path in paths if not self._is_untouched(path, known.get(path, ""))]
        self._write(known | {path: f"{self._stamp(path)}#{self._digest(path)}" for path in fresh})

    def recognise_copies(self) -> None:
        """Copying a worktree can give its files new times, so they are known by their contents."""
        self.add(path for path, entry in self._read().items() if entry.endswith(f"#{self._digest(path) or '?'}"))

    def _is_untouched(self, path: str, entry: str) -> bool:
        return entry == ALWAYS or entry.partition("#")[0] == self._stamp(path)

    def _stamp(self, path: str) -> str:
        try:
            status = (self._root / path).lstat()
        except OSError:
            return "absent"
        return f"{status.st_mtime_ns} {status.st_size}"

    def _digest(self, path: str) -> str:
        file = self._root / path
        with suppress(OSError):
            if file.is_symlink():
                return hashlib.sha256(bytes(file.readlink())).hexdigest()
            if stat.S_ISREG(file.lstat().st_mode):
                with file.open("rb") as stream:
                    return hashlib.file_digest(stream, "sha256").hexdigest()
        return ""

    def _changed_at(self, path: str) -> int:
        """When the file last changed, or its folder if the file is gone."""
        for place in (Path(path), *Path(path).parents):
            with suppress(OSError):
                return (self._root / place).lstat().st_ctime_ns
        return 0

    def _read(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._list.read_text()))
        except (FileNotFoundError, ValueError):  # a power cut can leave the list empty
            return {}

    def _write(self, entries: dict[str, str]) -> None:
        write_private(self._list, json.dumps(entries))


def _run_heartbeat(heartbeat: int) -> None:
    """Touches the heartbeat file until it is deleted, or this process dies."""
    with os.fdopen(heartbeat, "wb"), suppress(OSError):
        while os.fstat(heartbeat).st_nlink:
            os.utime(heartbeat)
            time.sleep(HEARTBEAT_SECONDS)
