"""A checkout of saved work.

The truth is a commit on a private ref, and the folder can be rebuilt from it at any time. Forge reads the folder
through an index of its own and never through its `.git`, so nothing that an agent does to git there matters.
"""

import json
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from agents.clone import Clone, RemoteDown, Work
from agents.git import Git, GitError, complaint


class Worktree:
    def __init__(self, clone: Clone, path: Path, copies: Mapping[str, Path], branch: str = "", ref: str = "") -> None:
        """`copies` are put in place and never saved. Without a `ref`, the checkout is a throw-away."""
        self.clone, self.path, self.copies, self.branch, self.ref = clone, path, copies, branch, ref
        self._notes = path.with_name(f".{path.name}")
        self._index = self._notes / "index"
        self._admin = self._notes / "admin"  # a link to git's own folder for this worktree
        self._disposable = self._notes / "disposable"  # present while the folder is being built or removed
        self._litter = self._notes / "litter.json"
        self._setting_up = self._notes / "setting-up"
        self._set_up = self._notes / "set-up"

    @property
    def holds_work(self) -> bool:
        return self.path.is_dir() and any(self.path.iterdir()) and not self._disposable.exists()

    @property
    def is_whole(self) -> bool:
        return self.holds_work and all(part.exists() for part in (self.path / ".git", self._index, self._admin))

    @property
    def is_set_up(self) -> bool:
        return self._set_up.exists()

    def begin_setup(self) -> None:
        """After a setup that was cut short, what is unsaved is that setup's and not the agent's."""
        if not self._setting_up.exists():
            self.save()
            self._setting_up.touch()

    def end_setup(self, *, succeeded: bool) -> None:
        self.disown(modified_too=True)
        if succeeded:
            self._set_up.touch()
        self._setting_up.unlink()

    def saved(self) -> Work | None:
        return self.clone.load(self.ref)

    def open(self, base: str) -> None:
        """Make the folder usable, whatever a crash or a person left of it."""
        if self.is_whole:
            for stale in self._admin.glob("*.lock"):
                stale.unlink()
            return
        self.build(self.save(), base)

    def save(self) -> Work:
        """Record the folder's files, committed or not, on the private ref."""
        saved = self.saved()
        if not saved:
            raise GitError(f"The saved work {self.ref} is missing from {self.clone.path}.")
        if not self.holds_work:
            return saved
        git = self._files_git(saved)
        litter, changed, deleted = self._read_litter(), *self._changes(git)
        skipped = {path for path in changed | deleted if path in self.copies or litter.get(path) == self._stamp(path)}
        for paths, flags in ((deleted, ["--force-remove"]), (changed, ["--add", "--remove", "--replace"])):
            if paths - skipped:
                git("update-index", *flags, "-z", "--stdin", stdin="\0".join(sorted(paths - skipped)))
        work = Work(git("write-tree"), saved.parents)
        if work != saved:
            self.clone.store(self.ref, work)
        return work

    def replace(self, work: Work, base: str) -> None:
        """Continue from other work. The caller has saved the folder and derived `work` from it."""
        saved = self.saved()
        if self.is_whole and saved and saved.tree == work.tree:
            self.reparent(work)
        else:
            self.remove()
            self.clone.store(self.ref, work)
            self.build(work, base)

    def reparent(self, work: Work) -> None:
        """Keep the files, and put them on other commits."""
        with self.clone.exclusive():
            self.clone.store(self.ref, work)
            if self.is_whole:
                git = self._as_worktree(self.clone.git)
                git("update-ref", f"refs/heads/{self.branch}", work.parents[0])
                git("symbolic-ref", "HEAD", f"refs/heads/{self.branch}")
                git.attempt("read-tree", "--reset", work.parents[0])  # only for the agent's own `git status`

    def build(self, work: Work, base: str) -> None:
        self.remove()
        self._notes.mkdir(parents=True)
        self._disposable.touch()
        place = ["-B", self.branch, "--no-track"] if self.branch else ["--detach"]
        with self.clone.exclusive():
            self.clone.git("worktree", "add", "-qff", "--no-checkout", *place, str(self.path), work.parents[0])
        self._admin.symlink_to((self.path / ".git").read_text().removeprefix("gitdir:").strip())
        git = self._as_worktree(self.clone.online)
        # An outage in a download must not count as a fault of the ticket.
        if self.clone.uses_lfs(work.tree) and (done := git.attempt("lfs", "fetch", "origin", base)).returncode:
            raise RemoteDown(f"Cannot fetch LFS files: {complaint(done)}")
        git("read-tree", "--reset", "-u", work.tree)
        shutil.copy2(self._admin / "index", self._index)
        if (self.path / ".gitmodules").exists():
            self._fetch_submodules(work, base)
        git("read-tree", "--reset", work.parents[0])
        self._copy_files()
        self._disposable.unlink()

    def remove(self) -> None:
        if not (self.path.exists() or self._notes.exists()):
            return
        self._notes.mkdir(exist_ok=True)
        self._disposable.touch()
        remove_folder(self.path)
        with self.clone.exclusive():
            remove_folder(self._admin.resolve())
            self.clone.git("worktree", "prune")
        remove_folder(self._notes)

    def uncommitted(self) -> Work | None:
        """The saved work, if it has files that exist nowhere else."""
        work = self.saved() and self.save()
        return work if work and work.tree != self.clone.tree_of(work.parents[0]) else None

    def forget(self) -> str:
        """Drop the saved work. What it has that was never committed stays, on the ref that is returned."""
        if not self.saved():
            return ""
        work, kept = self.uncommitted(), ""
        self.remove()
        with self.clone.exclusive():
            if work:
                self.clone.store(kept := f"refs/forge/kept/{self.path.name}-{work.tree[:12]}", work)
            self.clone.git("update-ref", "--stdin", stdin=f"delete {self.ref}\ndelete refs/heads/{self.branch}\n")
        return kept

    def disown(self, *, modified_too: bool = False) -> None:
        """What setup or a gate has just written is not the agent's work, until the agent changes it."""
        git = self._files_git(self.saved())
        paths = set.union(*self._changes(git)) if modified_too else self._untracked(git)
        draft = self._litter.with_suffix(".new")
        draft.write_text(json.dumps(self._read_litter() | {path: self._stamp(path) for path in paths}))
        draft.replace(self._litter)

    def _as_worktree(self, git: Git) -> Git:
        return Git(self.path, git.config, {"GIT_DIR": str(self._admin.resolve()), "GIT_WORK_TREE": str(self.path)})

    def _files_git(self, saved: Work | None) -> Git:
        with self.clone.exclusive():  # undoes any setting that was planted meanwhile
            self._notes.mkdir(exist_ok=True)
            self._index.with_suffix(".lock").unlink(missing_ok=True)
        places = {"GIT_DIR": str(self.clone.path), "GIT_WORK_TREE": str(self.path), "GIT_INDEX_FILE": str(self._index)}
        git = Git(self.path, self.clone.git.config, places)
        if saved and not self._index.exists():
            git("read-tree", saved.tree)
        return git

    def _changes(self, git: Git) -> tuple[set[str], set[str]]:
        """Paths that are new or changed, and paths that are gone. `git add` would run git inside submodules."""
        fields = git.names("diff-files", "--name-status", "--ignore-submodules=dirty")
        states = dict(zip(fields[1::2], fields[::2], strict=True))
        deleted = {path for path, state in states.items() if state == "D"}
        return (states.keys() - deleted) | self._untracked(git), deleted

    def _untracked(self, git: Git) -> set[str]:
        paths = set(git.names("ls-files", "--others", "--exclude-standard"))
        if nested := [self.path / path / ".git" for path in paths if path.endswith("/")]:
            # A repository made inside the worktree would be saved as a dangling link, without its files.
            for dot_git in nested:
                remove_folder(dot_git)
            return self._untracked(git)
        return paths

    def _read_litter(self) -> dict[str, str]:
        return dict(json.loads(self._litter.read_text())) if self._litter.exists() else {}

    def _stamp(self, path: str) -> str:
        try:
            status = (self.path / path).lstat()
        except OSError:
            return "absent"
        return f"{status.st_mtime_ns} {status.st_size}"

    def _fetch_submodules(self, work: Work, base: str) -> None:
        # A list of submodules that the change itself edited gets neither the token nor this machine's folders.
        resolve = self.clone.git.resolve
        is_the_owners = resolve(f"{work.tree}:.gitmodules") == resolve(f"{base}:.gitmodules")
        git = self.clone.online.but({"protocol.file.allow": "always"}) if is_the_owners else self.clone.anonymous
        # Settings in the environment reach each submodule's own git, where `origin` is another repository.
        config = {key: value for key, value in git.config.items() if key != "remote.origin.url"}
        with self.clone.exclusive():
            self.clone.git("config", "remote.origin.url", self.clone.url)
            done = Git(self.path, config).attempt("submodule", "update", "-q", "--init", "--checkout", "--recursive")
        if done.returncode:
            raise (RemoteDown if is_the_owners else GitError)(f"Cannot fetch its submodules: {complaint(done)}")

    def _copy_files(self) -> None:
        for place, source in self.copies.items():
            target = self.path / place
            if not target.parent.resolve().is_relative_to(self.path.resolve()):
                raise GitError(f"Cannot copy {place}: its folder is a link out of the worktree.")
            if not source.is_file():
                raise GitError(f"{source} is gone. Put it back, or take it out of copy_files.")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            shutil.copy(source, target)


def remove_folder(path: Path) -> None:
    """Also with read-only folders inside, as Go's module cache has."""
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        path.chmod(stat.S_IRWXU)
        for child in path.iterdir():
            remove_folder(child)
        path.rmdir()
