"""Moves a branch in the owner's repository, and the files of any checkout that is on it.

The files go first and the ref last, by its full name and only from the expected tip. A journal names the files
beforehand, so that they are put back if the ref does not follow: after a refusal, a `git switch` or a crash.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from agents.git.repo import Repo
from agents.git.runner import GitError
from tickets.hosts.base import NeedsPerson, NotYet, Unavailable
from tickets.hosts.local_checkout import Checkout, InTheWay

BASE_MOVED = NotYet("its base has moved")
SECONDS_FOR_THE_OWNERS_GIT = 2


class Branches:
    def __init__(self, git: Repo) -> None:
        self.git = git
        try:
            (self._git_dir,) = git.folders("--git-common-dir")
        except GitError as error:
            why = str(error).removeprefix("git rev-parse failed: ")
            raise Unavailable(f"git cannot open {git.folder} ({why}). Mend it, or change the source.") from None
        self._journal = self._git_dir / "forge-merge.json"

    def tip(self, branch: str) -> str:
        """Empty if there is no such branch."""
        return self.git.branch_tip(branch)

    def landing(self, head: str, branch: str) -> str:
        """The first commit on the branch's first-parent line that contains `head`. Empty if there is none."""
        if not self.git.contains(tip := self.tip(branch), head):
            return ""
        line = self.git("rev-list", "--first-parent", "--reverse", f"{head}..{tip}", "--").split()
        if not line or self.git.resolve(f"{line[0]}^") == head:
            return head
        descendants = set(self.git("rev-list", "--ancestry-path", f"{head}..{tip}", "--").split())
        return next(commit for commit in line if commit in descendants)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """No other move is under way, and what an interrupted one left is taken back if it can be."""
        lock = FileLock(self._git_dir / "forge-merge.mutex")
        try:
            lock.acquire()
        except OSError as error:
            raise Unavailable(f"Forge cannot write in {self._git_dir} ({error.strerror}). Give it access.") from None
        try:
            with suppress(InTheWay):  # the next move reports it
                self._take_back()
            yield
        finally:
            lock.release()

    def fast_forward(self, branch: str, old: str, new: str) -> NotYet | NeedsPerson | None:
        """Inside `exclusive`. None means that the branch was moved from `old` to `new`."""
        # One branch can be another's alias.
        ref = self.git.attempt("symbolic-ref", "-q", f"refs/heads/{branch}").stdout.strip() or f"refs/heads/{branch}"
        try:
            self._take_back()
            self._move(ref, old, new)
        except GitError as error:
            if self.tip(branch) != old:
                return BASE_MOVED
            if isinstance(error, InTheWay):
                return NeedsPerson(str(error), in_checkout=True)
            return NeedsPerson(f"git cannot move {branch} in {self.git.folder}. Mend what it names. ({error})")
        finally:
            with suppress(InTheWay):  # the journal stays, for the next look
                self._take_back()
        return None

    def _move(self, ref: str, old: str, new: str) -> None:
        worktrees = self._worktrees()
        for checkout in self._checkouts(worktrees, "detached"):
            if checkout.is_rebasing(ref):  # `git rebase --abort` would put the branch back, without the merge
                branch = ref.removeprefix("refs/heads/")
                raise InTheWay(f"{branch} is being rebased in {checkout.folder}. Finish that, or abort it.")
        for checkout in self._checkouts(worktrees, f"branch {ref}"):
            checkout.require_no_operation()
            self._update(checkout, old, new)
        self.git("update-ref", "-m", "merge by Forge", ref, new, old)
        try:
            # A checkout that came onto the branch meanwhile has the old files: its next commit would undo the merge.
            for checkout in self._checkouts(self._worktrees(), f"branch {ref}"):
                if checkout.git.resolve("HEAD") == new and checkout.lags(old, new):
                    self._update(checkout, old, new)
        except GitError:
            if self.git.attempt("update-ref", "-m", "merge taken back by Forge", ref, old, new).returncode == 0:
                raise

    def _update(self, checkout: Checkout, old: str, new: str) -> None:
        entry = {"folder": str(checkout.folder), "old": old, "new": new, "paths": checkout.check_update(old, new)}
        draft = self._journal.with_suffix(".draft")
        draft.write_text(json.dumps([*self._entries(), entry]))
        draft.replace(self._journal)
        checkout.update(old, new)

    def _take_back(self) -> None:
        for entry in self._entries():
            folder = Path(entry["folder"])
            try:
                if (folder / ".git").exists():
                    Checkout(self.git, folder).take_back(entry["old"], entry["new"], entry["paths"])
            except InTheWay:
                raise
            except GitError as error:
                remedy = f"Mend what git names, or restore the files and delete {self._journal}."
                raise InTheWay(f"Part of a merge is left in {folder}. {remedy} ({error})") from None
        self._journal.unlink(missing_ok=True)

    def _entries(self) -> list[Any]:
        try:
            return list(json.loads(self._journal.read_bytes()))
        except (FileNotFoundError, ValueError):  # a power cut can leave it empty
            return []

    def _worktrees(self) -> list[list[str]]:
        """Each one's lines in `git worktree list`. It waits for a `git switch`, which changes HEAD last."""
        deadline = time.monotonic() + SECONDS_FOR_THE_OWNERS_GIT
        while time.monotonic() < deadline and self._has_a_locked_index():
            time.sleep(0.05)
        return [entry.split("\0") for entry in self.git("worktree", "list", "--porcelain", "-z").split("\0\0")]

    def _has_a_locked_index(self) -> bool:
        return (self._git_dir / "index.lock").exists() or any(self._git_dir.glob("worktrees/*/index.lock"))

    def _checkouts(self, worktrees: list[list[str]], state: str) -> list[Checkout]:
        """The worktrees that are on disk, and that have the line `state`."""
        folders = [Path(lines[0].removeprefix("worktree ")) for lines in worktrees if state in lines]
        return [Checkout(self.git, path) for path in folders if (path / ".git").exists() or path == self._git_dir]
