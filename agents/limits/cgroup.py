"""The kernel's own limits, where Forge's user may make a control group (version 2) beside Forge's."""

import functools
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agents.limits import Limits
from agents.limits.memory import MB

ROOT, PREFIX = Path("/sys/fs/cgroup"), "forge-run-"
THREADS_PER_PROCESS = 16  # the kernel counts threads, so its limit only backs up Forge's own count


@functools.cache
def parent() -> Path | None:
    """A group that holds processes can have no limits below it, so the runs' groups go beside Forge's own."""
    with suppress(OSError):
        own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
        folder = (ROOT / own).parent
        if own and os.access(folder / "cgroup.procs", os.W_OK):
            (folder / "cgroup.subtree_control").write_text("+memory +pids")
            return folder
    return None


@contextmanager
def limited(limits: Limits) -> Iterator[Path | None]:
    """A new group for one command, or None. Without `memory_mb` there is none, so the run stays in Forge's own."""
    if not (limits.memory_mb and (folder := parent())):
        yield None
        return
    group = folder / f"{PREFIX}{os.getpid()}-{uuid.uuid4().hex[:8]}"
    values = {
        "memory.max": limits.memory_mb * MB,
        "memory.swap.max": 0,
        "memory.oom.group": 1,
        "pids.max": limits.max_processes * THREADS_PER_PROCESS or "max",
    }
    _remove_leftovers(folder)
    with suppress(OSError):  # Forge's own watch still applies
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
