"""Watches one command's process tree, and says when it has gone past a limit."""

import signal
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from agents.limits import MB, Excess, Limits, cgroup, memory
from agents.limits.disk import DiskWatch

FREE_MEMORY = "Give the machine more memory, or lower FORGE_WORKTREES."
SECONDS_BETWEEN_COUNTS = 1  # finding the tree reads every process of the machine


class Watch:
    def __init__(self, limits: Limits, memory_folders: Sequence[Path], group: Path | None) -> None:
        """Make it before the command starts. `group` is its control group, if it has one."""
        self._limits, self._memory_folders, self._group = limits, memory_folders, group
        self._disk = DiskWatch(limits)
        self._kernel_kills, self._counted_at = memory.kernel_kills(), time.monotonic()

    def excess(self, keeper: int) -> Excess | None:
        """Ask it a few times a second."""
        limits, is_short, is_falling = self._limits, memory.machine_is_short(), self._disk.is_falling()
        is_due = time.monotonic() > self._counted_at + SECONDS_BETWEEN_COUNTS
        if not (limits.memory_mb or is_short or is_falling or is_due):
            return None
        tree, self._counted_at = memory.tree_of(keeper), time.monotonic()
        self._disk.count_writes(tree)
        if is_falling and self._disk.is_to_blame():
            return self._filled_the_disk()
        if 0 < limits.max_processes < len(tree):
            return Excess(f"it had more than {limits.max_processes} processes (max_processes)", "Raise max_processes.")
        if limits.memory_mb and self._is_over_cap(keeper, tree):
            return self._over_cap()
        if is_short and (size := self._size_if_largest(keeper, tree) // MB):
            return Excess(f"the machine was running out of memory, and it used the most, {size} MB", FREE_MEMORY)
        return None

    def excess_behind(self, code: int | None) -> Excess | None:
        """Of a command that has ended by itself, or by the kernel. None is the code of a sandbox that was killed."""
        if code != 0 and self._group and cgroup.has_counted(self._group, "memory.events", "oom_kill"):
            return self._over_cap()
        if code != 0 and self._group and cgroup.has_counted(self._group, "pids.events", "max"):
            return Excess("it had too many processes and threads (max_processes)", "Raise max_processes.")
        if code in (None, 128 + signal.SIGKILL) and memory.kernel_kills() > self._kernel_kills:
            return Excess("the kernel killed it for lack of memory", FREE_MEMORY)
        return self._filled_the_disk() if self._disk.is_falling() and self._disk.is_to_blame() else None

    def after_the_end(self, excess: Excess) -> Excess:
        """Call it once the command's processes are gone."""
        if excess == self._filled_the_disk() and (deleted := self._disk.delete_what_cannot_be_saved()):
            return excess._replace(text=f"{excess.text}, and {ascii(deleted)[1:-1]} was deleted as too large to save")
        return excess

    def _filled_the_disk(self) -> Excess:
        text = f"it took the disk below {self._limits.min_free_gb:g} GB of free space (FORGE_MIN_FREE_GB)"
        return Excess(text, "Free some disk space.")

    def _over_cap(self) -> Excess:
        return Excess(f"it used more than {self._limits.memory_mb} MB of memory (memory_mb)", "Raise memory_mb.")

    def _is_over_cap(self, keeper: int, tree: list[psutil.Process]) -> bool:
        """The checkout's commands and services count together, and the largest of them is stopped."""
        sizes, cap = self._limits.sizes, self._limits.memory_mb * MB
        others = [size for pid, size in list(sizes.items()) if pid != keeper]
        files = memory.in_folders(tree, self._memory_folders)
        size = memory.resident(tree) + files
        if others or size > cap:
            size = memory.proportional(tree) + files
        sizes[keeper] = size
        return size + sum(others) > cap and size >= max(others, default=0)

    def _size_if_largest(self, keeper: int, tree: list[psutil.Process]) -> int:
        """0 also for a run so small that stopping it would not help: something else has taken the memory then."""
        folders = self._memory_folders
        size, *others = (
            memory.resident(run) + memory.in_folders(run, folders) for run in (tree, *memory.other_runs(keeper))
        )
        return size if size >= max([memory.reserve(), *others]) else 0
