"""Repositories inside a worktree, submodules included: what they hold that exists nowhere else.

An agent can write their settings, so git reads them only through a temporary git folder that has no settings or hooks.
"""

import os
import re
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from agents.folders import grant_access, is_folder, walk
from agents.git.runner import Git

LONGEST_SECONDS = 60
UNREADABLE = (OSError, subprocess.SubprocessError)
LOCAL_REFLOG_ENTRY = re.compile(
    r"\t(?!clone:|checkout:|reset:|.*: Fast-forward$)", re.MULTILINE
)  # a reflog entry of local work


@dataclass(frozen=True)
class NestedRepository:
    git_dir: Path
    folder: Path | None = None  # where its files are checked out

    def has_commits(self) -> bool:
        return self._lists_any(["--all", "--reflog"])

    def is_bare(self) -> bool:
        return "bare = true" in self._text("config")

    def has_unpushed_commits(self) -> bool:
        if self.is_bare() and ("[remote " in self._text("config") or self._text("FETCH_HEAD")):
            return False  # a mirror, as package managers keep
        return self._lists_any(["--all", "--reflog", "--not", "--remotes", *self._fetched()])

    def has_commits_aside(self) -> bool:
        """Whether a branch has commits of its own that are not checked out."""
        return self._lists_any(["--branches", "--not", "HEAD", "--remotes", "--tags"])

    def unmerged(self) -> list[str]:
        """The files of a merge, rebase or stash that stopped at a conflict."""
        try:
            entries = self._git("ls-files", "--unmerged", "-z").split("\0")
        except UNREADABLE:
            return []
        return sorted({entry.partition("\t")[2] for entry in entries if entry})

    def has_stash(self) -> bool:
        return os.path.lexists(self.git_dir / "refs/stash") or " refs/stash\n" in self._text("packed-refs")

    def published_head(self) -> str:
        """The commit that is checked out, if `origin` had it at the last fetch or push."""
        if self._lists_any(["HEAD", "--not", "--remotes=origin", *self._fetched()]):
            return ""
        try:
            return self._git("rev-parse", "--verify", "HEAD").strip()
        except UNREADABLE:
            return ""

    def edits(self) -> list[str]:
        """The repository's uncommitted files. If git cannot list them, the folder itself."""
        if not self.folder:
            return []
        try:
            status = self._git("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=all")
        except UNREADABLE:
            return ["."]
        return [entry[3:] for entry in status.split("\0") if entry]

    def move_to(self, target: Path) -> None:
        """Makes it an ordinary repository at `target`, with its checked-out files if it has any."""
        target.parent.mkdir(parents=True, exist_ok=True)
        for part in filter(None, (self.folder, self.git_dir, self.git_dir.parent)):
            grant_access(part, stat.S_IRWXU)
        if not self.folder:
            target.mkdir()
            shutil.move(self.git_dir, target / ".git")
        else:
            if self.git_dir != self.folder / ".git":
                (self.folder / ".git").unlink()
                shutil.move(self.git_dir, self.folder / ".git")
            shutil.move(self.folder, target)
        if (config := target / ".git/config").is_file() and not config.is_symlink():
            Git(Path(os.sep)).attempt("config", "--file", str(config), "--unset-all", "core.worktree")

    def _fetched(self) -> list[str]:
        """Commits that came from a remote, though no remote branch may lead to them."""
        config, reflog = self._text("config"), self._text("logs/HEAD")
        commits = self._text("shallow").split()
        for line in self._text("FETCH_HEAD").splitlines():
            if "[remote " not in config or re.search(rf"url = {re.escape(line.rpartition(' of ')[2])}", config):
                commits.append(line.partition("\t")[0])
        tags = ["--tags"] if "\tclone:" in reflog and not LOCAL_REFLOG_ENTRY.search(reflog) else []
        return [*tags, *(commit for commit in commits if re.fullmatch(r"[0-9a-f]{40}", commit))]

    def _lists_any(self, revisions: list[str]) -> bool:
        """Whether `rev-list` finds a commit. A repository that cannot be read counts as having one, so it is kept."""
        if is_folder(self.git_dir / "reftable"):
            return True
        try:
            return bool(self._git("rev-list", "-1", *revisions, "--"))
        except UNREADABLE:
            return True

    def _git(self, *args: str) -> str:
        with self._temporary_git_dir() as git:
            command, env = ["git", "-C", str(git.folder), *args], git.environment()
            done = subprocess.run(command, env=env, capture_output=True, check=True, timeout=LONGEST_SECONDS)
        return os.fsdecode(done.stdout)

    @contextmanager
    def _temporary_git_dir(self) -> Iterator[Git]:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "HEAD").write_text(self._text("HEAD"))
            for name in ("objects", "refs", "packed-refs", "shallow", "index"):
                if (self.git_dir / name).is_file() or (self.git_dir / name).is_dir():
                    Path(folder, name).symlink_to(self.git_dir / name)
            if is_folder(logs := self.git_dir / "logs"):  # git follows no link to its reflogs
                shutil.copytree(logs, Path(folder, "logs"), symlinks=True)
            files = self.folder or Path(folder)
            yield Git(files, env={"GIT_DIR": folder, "GIT_WORK_TREE": str(files), "GIT_OPTIONAL_LOCKS": "0"})

    def _text(self, name: str) -> str:
        return _read(self.git_dir / name)


class NestedRepositories:
    def __init__(self, root: Path, stores: list[Path]) -> None:
        """`stores` are the folders in which git keeps the submodules of the worktree at `root`."""
        self._root, self.stores = root, list(filter(is_folder, stores))

    def at(self, place: str | Path) -> NestedRepository | None:
        """The repository that is checked out at that path. None if its `.git` leads out of the worktree."""
        folder = self._root / place
        if not is_folder(git_dir := folder / ".git"):
            if not (pointer := _read(git_dir)).startswith("gitdir:") or "\0" in pointer:
                return None
            git_dir = Path(os.path.realpath(folder / pointer.removeprefix("gitdir:").strip()))
        is_ours = any(bound in git_dir.parents for bound in (self._root, *self.stores))
        return NestedRepository(git_dir, folder) if is_ours and is_folder(git_dir / "objects") else None

    def repositories(self) -> list[NestedRepository]:
        """Every nested repository, inner ones first."""
        found: dict[Path, NestedRepository] = {}
        for entry in (entry for bound in (self._root, *self.stores) for entry in walk(bound)):
            if entry.name not in (".git", "HEAD") or (folder := Path(entry.path).parent) == self._root:
                continue
            if entry.name == ".git" and (repository := self.at(folder)):
                found[repository.git_dir] = repository
            elif entry.name == "HEAD" and is_folder(folder / "objects") and is_folder(folder / "refs"):
                found.setdefault(folder, NestedRepository(folder))
        return sorted(found.values(), key=lambda each: len((each.folder or each.git_dir).parts), reverse=True)

    def edits_in_submodules(self) -> set[str]:
        if not self.stores:
            return set()
        submodules = [each for each in self.repositories() if not each.git_dir.is_relative_to(self._root)]
        return {f"{self.path_of(submodule)}/{path}" for submodule in submodules for path in submodule.edits()}

    def path_of(self, repository: NestedRepository) -> str:
        """The repository's path in the worktree. A submodule that is not checked out has only a name."""
        git_dir = repository.git_dir
        folder = repository.folder or (git_dir.parent if git_dir.name == ".git" else git_dir)
        return str(folder.relative_to(self._root)) if folder.is_relative_to(self._root) else folder.name


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()) if file.is_file() else ""
    except OSError:
        return ""
