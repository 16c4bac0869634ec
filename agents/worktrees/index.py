"""Reads a worktree's files into an index of Forge's own. `git add` would run git inside submodules."""

import errno
import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agents.folders import grant_access, is_folder, walk
from agents.git.runner import Git

SUBMODULE = "160000"
EMPTY_FILE = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
RULE_FILES = {".gitignore", ".gitattributes", ".gitmodules", ".lfsconfig"}


@dataclass
class Changes:
    """How the folder differs from the index."""

    new: set[str] = field(default_factory=set)
    edited: set[str] = field(default_factory=set)
    deleted: set[str] = field(default_factory=set)
    submodules: set[str] = field(default_factory=set)  # those submodules that are at another commit
    repositories: set[str] = field(default_factory=set)  # new folders with a `.git`. Their files are among `new`.

    @property
    def tracked(self) -> set[str]:
        return self.edited | self.deleted | self.submodules


class WorktreeIndex:
    def __init__(self, clone_git: Git, root: Path, index: Path) -> None:
        self._root, self._index = root, index
        self._ignore_files: set[tuple[str, int, int]] = set()  # each one's path, size and time of change
        locations = {"GIT_DIR": str(clone_git.folder), "GIT_WORK_TREE": str(root), "GIT_INDEX_FILE": str(index)}
        self.git = Git(root, clone_git.config, locations)

    def changes(self) -> Changes:
        self._scan_folder()
        changes = Changes()
        fields = self.git.names("diff-files", "--raw", "--ignore-submodules=dirty")
        for facts, path in zip(fields[::2], fields[1::2], strict=True):
            if facts.endswith("D"):
                changes.deleted.add(path)
            elif facts.startswith(f":{SUBMODULE}") and is_folder(self._root / path):
                changes.submodules.add(path)
            elif self._is_storable(path):
                changes.edited.add(path)
            elif not self._is_too_long(path):  # a folder, a socket or the like has replaced the file
                changes.deleted.add(path)
        self._find_new(changes)
        return changes

    def fingerprint(self) -> object:
        """Equal for an equal index under the same .gitignore files, as `changes` last saw them."""
        with self._index.open("rb") as index:
            return hashlib.file_digest(index, "sha256").digest(), self._ignore_files

    def add(self, paths: set[str]) -> None:
        for path in paths:
            grant_access(self._root / path, stat.S_IRUSR)
        _update(self.git, ["--add", "--remove", "--replace"], paths)

    def drop(self, paths: set[str]) -> None:
        _update(self.git, ["--force-remove"], paths)

    def set_submodule(self, submodule: str, commit: str) -> None:
        self.git("update-index", "--cacheinfo", SUBMODULE, commit, submodule)

    def tracked(self) -> set[str]:
        return set(self.git.names("ls-files"))

    def tracked_but_ignored(self) -> set[str]:
        return set(self.git.names("ls-files", "--cached", "--ignored", "--exclude-per-directory=.gitignore"))

    def ignored_among(self, paths: set[str]) -> set[str]:
        """The paths that are on disk, and that the index lacks because they are ignored."""
        if not (paths := set(filter(self._is_storable, paths))):
            return set()
        return paths & set(self.git.names("ls-files", "--others", "--ignored", "--exclude-standard"))

    def _is_storable(self, path: str) -> bool:
        """Whether the path is a file or a link. Git can hold nothing else."""
        try:
            mode = (self._root / path).lstat().st_mode
        except OSError:
            return False
        return stat.S_ISREG(mode) or stat.S_ISLNK(mode)

    def _is_too_long(self, path: str) -> bool:
        try:
            (self._root / path).lstat()
        except OSError as error:
            return error.errno == errno.ENAMETOOLONG
        return False

    def _find_new(self, changes: Changes) -> None:
        """Git looks into a nested repository only if the index has a file there, so a scratch index is given one."""
        with tempfile.TemporaryDirectory() as folder:
            git = self.git.with_settings(GIT_INDEX_FILE=shutil.copy(self._index, f"{folder}/index"))
            _update(git, ["--force-remove"], changes.deleted)
            while True:
                paths = git.names("ls-files", "--others", "--exclude-standard")
                if not (nested := {path[:-1] for path in paths if path.endswith("/")} - changes.repositories):
                    break
                changes.repositories |= nested
                entries = "".join(f"100644 {EMPTY_FILE}\t{path}/.forge-placeholder\0" for path in nested)
                git("update-index", "-z", "--index-info", stdin=entries)
        changes.new = set(filter(self._is_storable, paths))

    def _scan_folder(self) -> None:
        pipes, self._ignore_files = [], set()
        for entry in walk(self._root):
            if _blocks_git(entry):
                pipes.append(Path(entry.path))
            elif entry.name == ".gitignore":
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    self._ignore_files.add((entry.path, status.st_size, status.st_ctime_ns))
        self._clear_pipes(pipes)

    def _clear_pipes(self, pipes: list[Path]) -> None:
        """Git would wait for ever on a pipe that has the name of a file that it reads."""
        for pipe in pipes:
            grant_access(pipe.parent, stat.S_IRWXU)
            pipe.unlink(missing_ok=True)
        for pipe in pipes:  # without its .gitignore, all that was ignored would join the change
            if pipe.name in RULE_FILES:
                self.git.attempt("checkout-index", "--quiet", "--", str(pipe.relative_to(self._root)))


def _blocks_git(entry: os.DirEntry[str]) -> bool:
    if entry.name not in (*RULE_FILES, "HEAD") and "/.git/" not in entry.path:
        return False
    try:
        return not (entry.is_file() or entry.is_dir()) and bool(entry.stat())
    except OSError:
        return False


def _update(git: Git, flags: list[str], paths: Iterable[str]) -> None:
    if listed := "\0".join(sorted(paths)):
        git("update-index", *flags, "-z", "--stdin", stdin=listed)
