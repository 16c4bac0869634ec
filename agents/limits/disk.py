"""Tells whether a run is what takes the disk below its floor."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from agents.limits import Limits

NOTABLE_BYTES = 20_000_000  # a run that writes less while the disk is low goes on
CLOCK_SLACK = 0.05  # seconds by which a file's time can lag


class DiskWatch:
    """Others write to the same disk, so a run is judged by its processes' own writes and its own folders' new files."""

    def __init__(self, limits: Limits) -> None:
        self._floor, self._disk, self._folders = limits.min_free_gb * 1e9, limits.disk, limits.own_folders
        self._fine_at, self._free = time.time(), self._free_now()
        self._written = self._written_while_fine = 0

    def is_falling(self) -> bool:
        """Whether it is below the floor, and notably lower than when the run was last judged. It is quick."""
        now, free = time.time(), self._free_now()
        if free >= self._floor:
            self._fine_at, self._free, self._written_while_fine = now, free, self._written
        return free < self._floor and free <= self._free - NOTABLE_BYTES

    def count_writes(self, processes: Iterable[psutil.Process]) -> None:
        """A process's count includes the children that it has waited for."""
        total = 0
        for process in processes:
            with suppress(psutil.Error, AttributeError, NotImplementedError):  # not every system counts them
                total += process.io_counters().write_bytes
        self._written = max(self._written, total)

    def is_to_blame(self) -> bool:
        self._free = self._free_now()
        if self._written - self._written_while_fine >= NOTABLE_BYTES:
            return True
        return sum(size for top in self._folders for size, _ in self._new_files(top)) >= NOTABLE_BYTES

    def delete_what_cannot_be_saved(self) -> list[str]:
        """Saving the worktree copies its files, so a large one for which there is no room would fill the disk."""
        deleted = []
        for worktree in self._folders[:1]:
            for size, file in sorted(self._new_files(worktree), reverse=True):
                if size > max(self._free_now(), NOTABLE_BYTES) and ".git" not in file.relative_to(worktree).parts:
                    with suppress(OSError):
                        file.unlink()
                        deleted.append(str(file.relative_to(worktree)))
        return deleted

    def _free_now(self) -> float:
        with suppress(OSError):
            if self._floor and self._disk:
                return shutil.disk_usage(self._disk).free
        return self._floor

    def _new_files(self, top: Path) -> Iterator[tuple[int, Path]]:
        """Those written since the disk last had enough space, with their sizes. An archive can set any mtime."""
        for folder, _, names in os.walk(top):
            for name in names:
                with suppress(OSError):
                    if (status := Path(folder, name).lstat()).st_ctime >= self._fine_at - CLOCK_SLACK:
                        yield status.st_blocks * 512, Path(folder, name)
