"""Git's record of each worktree, in the clone. Each names the other by a full path, which a copy breaks."""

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
    """Deletes the worktree's records and any half-made one. `git worktree prune` would take moved folders' too."""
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
    """Points the record and the worktree at each other. Both files are replaced, as a copy may hard-link them."""
    point(worktree, record)
    write_private(record / "gitdir", f"{worktree.resolve() / '.git'}\n")


def point(worktree: Path, git_dir: Path) -> None:
    if not is_folder(dot_git := worktree.resolve() / ".git"):
        dot_git.unlink(missing_ok=True)
        dot_git.write_text(f"gitdir: {git_dir.resolve()}\n")


def _name(worktree: Path) -> str:
    return "/".join(worktree.parts[-2:])


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()).strip()
    except OSError:
        return ""
