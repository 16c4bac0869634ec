"""Measures the memory of a run, and of the machine."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from agents.limits import MB, cgroup

KEEPER = "agents.keeper"


def tree_of(keeper: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(keeper).children(recursive=True)
    return []


def resident(processes: Iterable[psutil.Process]) -> int:
    """Quick to read, and too high where processes share pages."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def proportional(processes: Iterable[psutil.Process]) -> int:
    """A shared page counts once, as in a database's or a browser's processes."""
    total = 0
    for process in processes:
        try:
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.uss)
        except psutil.Error:
            total += resident([process])
    return total


def in_folders(processes: Sequence[psutil.Process], folders: Sequence[Path]) -> int:
    """What a sandbox has written to its own /tmp and the like, which are in memory."""
    for process in reversed(processes):  # the last may have ended, and the first is outside the sandbox
        with suppress(OSError):
            used = {}
            for folder in folders:
                inside = Path(f"/proc/{process.pid}/root{folder}")
                if inside.exists() and (device := inside.stat().st_dev) != folder.stat().st_dev:
                    used[device] = shutil.disk_usage(inside).used
            if used or not folders:
                return sum(used.values())
    return 0


def reserve() -> int:
    """With less than this left, the machine is about to run out."""
    total = min([psutil.virtual_memory().total, *(limit for limit, _ in cgroup.limits_on_forge())])
    return min(max(total // 20, 100 * MB), 1000 * MB)


def machine_is_short() -> bool:
    """Forge's container or unit may have less than the machine."""
    available, least = psutil.virtual_memory().available, reserve()
    if any(limit - used < least for limit, used in cgroup.limits_on_forge()):
        return True
    return available < least and available + psutil.swap_memory().free < least


def other_runs(keeper: int) -> Iterator[list[psutil.Process]]:
    """The processes of each other run on this machine, whichever worker started it."""
    for process in psutil.process_iter(["cmdline", "uids"]):
        is_ours = process.info["uids"] and process.info["uids"].real == os.getuid()
        if is_ours and process.pid != keeper and KEEPER in (process.info["cmdline"] or ())[-2:-1]:
            yield tree_of(process.pid)


def kernel_kills() -> int:
    """How many processes the kernel has killed for lack of memory."""
    with suppress(OSError):
        if found := re.search(r"^oom_kill (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE):
            return int(found[1])
    return 0
