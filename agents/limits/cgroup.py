"""The kernel's own limits, where Forge's user may make a control group (version 2) beside Forge's."""

import functools
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agents.limits import MB, Limits

ROOT, PREFIX = Path("/sys/fs/cgroup"), "forge-run-"
THREADS_PER_PROCESS = 16  # the kernel counts threads, so its limit only backs up Forge's own count


@functools.cache
def own() -> Path:
    with suppress(OSError):
        return ROOT / Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    return ROOT


def parent() -> Path | None:
    """A group that holds processes can have no limits below it, so the runs' groups go beside Forge's own."""
    folder = own().parent
    is_the_systems = folder.suffix == ".slice" and os.geteuid() == 0  # root may write where nothing is delegated
    with suppress(OSError):
        if own() != ROOT and os.access(folder / "cgroup.procs", os.W_OK) and not is_the_systems:
            return folder if {"memory", "pids"} <= set((folder / "cgroup.controllers").read_text().split()) else None
    return None


def limits_on_forge() -> Iterator[tuple[int, int]]:
    """Each memory limit that a container or a unit puts on Forge, with how much of it is used for more than caches."""
    for group in (group for group in (own(), *own().parents) if group.is_relative_to(ROOT)):
        with suppress(OSError, ValueError):  # "max" is no limit
            limit = int((group / "memory.max").read_text())
            yield limit, sum(map(int, re.findall(r"(?m)^(?:anon|shmem) (\d+)", (group / "memory.stat").read_text())))


def has_counted(group: Path, file: str, event: str) -> bool:
    with suppress(OSError):
        return bool(re.search(rf"(?m)^{event} [1-9]", (group / file).read_text()))
    return False


@contextmanager
def limited(limits: Limits) -> Iterator[Path | None]:
    """A new group for one command, or None. In a slice it would be outside Forge's unit, so it takes `memory_mb`."""
    if not ((folder := parent()) and (limits.memory_mb or (limits.max_processes and folder.suffix != ".slice"))):
        yield None
        return
    group = folder / f"{PREFIX}{os.getpid()}-{uuid.uuid4().hex[:8]}"
    values = {
        "memory.max": limits.memory_mb * MB or "max",
        "memory.swap.max": 0 if limits.memory_mb else "max",
        "memory.oom.group": 1,
        "pids.max": limits.max_processes * THREADS_PER_PROCESS or "max",
    }
    _remove_leftovers(folder)
    with suppress(OSError):  # Forge's own watch still applies
        (folder / "cgroup.subtree_control").write_text("+memory +pids")
        group.mkdir()
    for name, value in values.items():
        with suppress(OSError):  # a kernel without swap accounting lacks one of them
            (group / name).write_text(str(value))
    try:
        yield group if group.is_dir() else None
    finally:
        with suppress(OSError):
            group.rmdir()


def _remove_leftovers(folder: Path) -> None:
    """Of workers that were killed."""
    for group in folder.glob(f"{PREFIX}*"):
        if not Path("/proc", group.name.split("-")[2]).exists():
            with suppress(OSError):
                group.rmdir()
