"""Where untrusted commands run: agents, gates and setup."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Sandbox:
    mode: Literal["auto", "on", "off"]
    workdir: Path
    writable: bool
    git_dir: Path  # the bare clone that `workdir` is a worktree of; always read-only
    home: Path  # a private, writable HOME, made on first use
    cache: Path  # package caches, which persist across tickets
    hidden: tuple[Path, ...] = ()  # besides the owner's HOME and /run; the paths above may lie inside them
    extra_paths: tuple[str, ...] = ()  # shown read-only, or writable when written "PATH:rw"
    env: Mapping[str, str] = field(default_factory=dict)
