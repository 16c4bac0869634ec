"""Tells whether a run is what takes the disk below its floor."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

NOTABLE_BYTES = 20_000_000  # a run that writes less while the disk is low goes on
CLOCK_SLACK = 0.05  # seconds by which a file's time can lag


class DiskWatch:
    """Other runs and other programs write to the same disk, so only the run's own new files count against it."""

    def __init__(self, floor_gb: float, folders: Sequence[Path]) -> None:
        self._floor, self._folders = floor_gb * 1e9, folders
        self._fine_at, self._free = time.time(), self._free_now()

    def is_filling(self) -> bool:
        now, free = time.time(), self._free_now()
        if free >= self._floor:
            self._fine_at, self._free = now, free
        elif free <= self._free - NOTABLE_BYTES:  # walking the folders is slow
            self._free = free
            return sum(size for top in self._folders for _, size in self._new_files(top)) >= NOTABLE_BYTES
        return False

    def delete_what_cannot_be_saved(self) -> list[str]:
        """Saving the worktree copies its files, so one that is larger than the free space would fill the disk."""
        worktree, free = self._folders[0], self._free_now()
        too_large = [file for file, size in self._new_files(worktree) if size > free]
        for file in too_large:
            with suppress(OSError):
                file.unlink()
        return [str(file.relative_to(worktree)) for file in too_large]

    def _free_now(self) -> float:
        with suppress(OSError):
            if self._floor and self._folders:
                return shutil.disk_usage(self._folders[0]).free
        return self._floor

    def _new_files(self, top: Path) -> Iterator[tuple[Path, int]]:
        """Those written since the disk last had enough space, with their sizes."""
        for folder, _, names in os.walk(top):
            for name in names:
                with suppress(OSError):
                    if (status := Path(folder, name).lstat()).st_mtime >= self._fine_at - CLOCK_SLACK:
                        yield Path(folder, name), status.st_blocks * 512
