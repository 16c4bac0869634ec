"""What a run may use up: memory, processes and disk."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

MB = 1 << 20


class Excess(NamedTuple):
    text: str  # what the run did, with the limit's name: "it used more than 900 MB of memory (memory_mb)"
    remedy: str  # for the owner


@dataclass(frozen=True)
class Limits:
    """Of one checkout. Its services share them with its agent or its gate. 0 is no limit."""

    memory_mb: int = 0
    max_processes: int = 0
    min_free_gb: float = 0
    disk: Path | None = None  # a folder on the disk that must keep that much free
    own_folders: tuple[Path, ...] = ()  # where no other checkout writes, the worktree first
    sizes: dict[int, int] = field(default_factory=dict, compare=False)  # each running command's bytes, by its keeper
