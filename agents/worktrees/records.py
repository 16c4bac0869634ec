"""Git's record of each worktree, in the clone. Both name the other by a full path, which a copy makes wrong."""

import os
from pathlib import Path

from agents.files import write_private
from agents.folders import is_folder, remove_folder


def records_by_name(clone: Path) -> dict[Path, str]:
    """Each record, with the last two parts of its worktree's path. Those stay the same when FORGE_HOME moves."""
    names = {}
    for file in sorted(clone.glob("worktrees/*/gitdir")):
        if dot_git := _read(file):
            names[file.parent] = _name(Path(dot_git).parent)
    return names


def records_of(clone: Path, worktree: Path) -> list[Path]:
    wanted = _name(worktree.resolve())
    return [record for record, name in records_by_name(clone).items() if name == wanted]


def drop(clone: Path, worktree: Path) -> None:
    """Its records, and any that is half made. `git worktree prune` would also take those of folders that have moved."""
    for record in records_of(clone, worktree):
        (record / "gitdir").unlink()
    for record in clone.glob("worktrees/*"):
        if not (record / "gitdir").exists():
            remove_folder(record)


def has_moved(record: Path, worktree: Path) -> bool:
    return _read(record / "gitdir") != str(worktree.resolve() / ".git")


def is_on_branch(record: Path, branch: str) -> bool:
    return _read(record / "HEAD") == f"ref: refs/heads/{branch}"


def link(record: Path, worktree: Path) -> None:
    """Files are replaced and never written to, since a copy may share them with its original as hard links."""
    if not is_folder(dot_git := worktree.resolve() / ".git"):
        dot_git.unlink(missing_ok=True)
        dot_git.write_text(f"gitdir: {record.resolve()}\n")
    write_private(record / "gitdir", f"{dot_git}\n")


def _name(worktree: Path) -> str:
    return "/".join(worktree.parts[-2:])


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()).strip()
    except OSError:
        return ""
