"""The files and the index of one of the owner's checkouts.

Only plumbing runs here. `git merge` obeys the owner's settings, and moves whichever branch is checked out just then.
"""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from agents.git.objects import ABSENT
from agents.git.patches import differences
from agents.git.repo import Repo
from agents.git.runner import Git, GitError, printable

# What git keeps in its folder during each operation.
OPERATIONS = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase or `git am`",
    "BISECT_LOG": "bisect",
}
NAMES = ("--name-only", "--ignore-submodules=none")


class InTheWay(GitError):
    """Something of the owner's stops the update. The message is for the owner."""


class Checkout:
    def __init__(self, git: Repo, folder: Path) -> None:
        # For a submodule, git lists its own folder in place of the files'.
        self.folder, self.git_dir = replace(git, folder=folder).folders("--show-toplevel", "--absolute-git-dir")
        self.git = replace(git, folder=self.folder)

    def is_rebasing(self, ref: str) -> bool:
        names = self.git_dir.glob("rebase-*/head-name")
        return any(os.fsdecode(name.read_bytes()).strip() == ref for name in names)

    def require_no_operation(self) -> None:
        for name, operation in OPERATIONS.items():
            if (self.git_dir / name).exists():
                raise InTheWay(f"A {operation} is under way in {self.folder}. Finish that, or abort it.")

    def lags(self, old: str, new: str) -> bool:
        """Whether the index lacks any of the change from `old` to `new`."""
        return bool(self._changed(old, new) & self._staged(new))

    def check_update(self, old: str, new: str) -> list[str]:
        """The paths that `update` will write. Raises InTheWay if it would touch anything uncommitted."""
        added = [found.path for found in differences(self.git, old, new) if found.before.mode == ABSENT]
        # `read-tree` guards all but ignored files.
        if untracked := self._untracked_at(added):
            raise self._uncommitted(f"{printable(untracked[0])} would be overwritten")
        self._refresh(self.git)
        try:
            self.git("read-tree", "--dry-run", "-m", "-u", old, new)
        except GitError as error:
            if (lock := self.git_dir / "index.lock").exists():
                raise InTheWay(f"git is busy in {self.folder}. If no git runs there, delete {lock}.") from None
            raise self._uncommitted(str(error)) from None
        return sorted(self._changed(old, new) - set(self.git.names("diff-index", *NAMES, old, "--")))

    def update(self, old: str, new: str) -> None:
        """Carries the change from `old` to `new` into the index and the files, and moves no ref."""
        self.git("read-tree", "-m", "-u", old, new)

    def take_back(self, old: str, new: str, paths: Collection[str]) -> None:
        """Undoes all or part of an `update`, where HEAD did not follow it. A file that was edited since stays."""
        head = self.git.resolve("HEAD") or self.git("mktree")  # a new branch may have no commit
        if not (ahead := set(paths) & self._changed(head, new)):
            return
        self.require_no_operation()
        not_staged = ahead & self._staged(new)
        written = self._stage_written(new, not_staged - self._staged(old))
        self._refresh(self.git)
        edited = self.git.names("diff-files", "--name-only", "--ignore-submodules=all", "--diff-filter=d")
        ours = (ahead - not_staged | written) - {*edited, *self._untracked_at(ahead)}
        present = self.git("write-tree")
        wanted = self._tree_with(present, head, ours)
        self.check_update(present, wanted)
        self.update(present, wanted)

    def _stage_written(self, new: str, paths: set[str]) -> set[str]:
        """Git writes the index last, so an update that died has left files that are `new`'s, or gone, unstaged."""
        if not paths:
            return set()
        with self._index_of(new) as git:
            self._refresh(git)
            as_new = set(git.names("ls-files")) - set(git.names("diff-files", *NAMES))
        written = {p for p in paths if not self._exists(p) or (p in as_new and not self._is_folder(p))}
        flags = ("--add", "--remove", "--replace", "--ignore-skip-worktree-entries")
        self.git("update-index", *flags, "-z", "--stdin", stdin="".join(f"{path}\0" for path in sorted(written)))
        return written

    def _tree_with(self, tree: str, source: str, paths: set[str]) -> str:
        """`tree`, with these paths as `source` has them."""
        changes = [found for found in differences(self.git, tree, source) if found.path in paths]
        entries = "".join(f"{found.after.mode} {found.after.id}\t{found.path}\0" for found in changes)
        with self._index_of(tree) as git:
            git("update-index", "-z", "--index-info", stdin=entries)
            return git("write-tree")

    @contextmanager
    def _index_of(self, tree: str) -> Iterator[Git]:
        plain = dict.fromkeys(("core.splitIndex", "core.sparseCheckout", "core.ignoreStat"), "false")
        with tempfile.TemporaryDirectory() as folder:
            git = self.git.with_settings(plain, GIT_INDEX_FILE=f"{folder}/index")
            git("read-tree", tree)
            yield git

    def _untracked_at(self, paths: Collection[str]) -> list[str]:
        """The untracked or ignored files at these paths, under them, or where they need a folder."""
        parents = {str(parent) for path in paths for parent in PurePosixPath(path).parents}
        taken = [p for p in {*paths, *(p for p in parents if not self._is_folder(p))} if self._exists(p)]
        return self.git.names("ls-files", "--others", "--", *taken) if taken else []

    def _changed(self, old: str, new: str) -> set[str]:
        return {found.path for found in differences(self.git, old, new)}

    def _staged(self, commit: str) -> set[str]:
        """Where the index differs from `commit`."""
        return set(self.git.names("diff-index", "--cached", *NAMES, commit, "--"))

    def _refresh(self, git: Git) -> None:
        """Plumbing takes a file that was only touched for an edited one."""
        git.attempt("update-index", "-q", "--unmerged", "--refresh")

    def _exists(self, path: str) -> bool:
        return os.path.lexists(self.folder / path)

    def _is_folder(self, path: str) -> bool:
        return (self.folder / path).is_dir() and not (self.folder / path).is_symlink()

    def _uncommitted(self, detail: str) -> InTheWay:
        return InTheWay(f"Merging would touch uncommitted work in {self.folder}. Commit or stash it. ({detail})")
