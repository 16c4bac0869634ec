"""A checkout of saved work.

The truth is a commit on a private ref, and the folder can be rebuilt from it at any time. Forge reads the folder
through an index of its own, and lends commands another git directory, so nothing that they do to git matters.
"""

import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from agents.folders import grant_access, is_folder, remove_folder
from agents.git import ignored
from agents.git.clone import Clone, PendingCommit, RemoteDown
from agents.git.objects import shared_readers
from agents.git.runner import Git, GitError, error_text, printable
from agents.worktrees import records
from agents.worktrees.generated import CommandKind, GeneratedFiles
from agents.worktrees.index import Changes, WorktreeIndex
from agents.worktrees.leftovers import Leftovers
from agents.worktrees.nested import NestedRepositories, NestedRepository
from agents.worktrees.own_git import OwnGit
from agents.worktrees.submodules import fetch_submodules

__all__ = ["AGENTS_GIT", "SaveOptions", "Worktree", "remove_folder"]

AGENTS_GIT = "agent-git"


@dataclass(frozen=True)
class SaveOptions:
    """What a worktree needs to save its work. A temporary checkout has none."""

    base: str  # the branch that the work is for
    lock: Path
    rescued: Path  # the folder for what a commit cannot hold
    on_rescue: Callable[[str, Path], None]  # called with a nested repository's old path and its new one


class Worktree:
    def __init__(
        self,
        clone: Clone,
        path: Path,
        copies: Mapping[str, Path],
        branch: str = "",
        ref: str = "",
        save_options: SaveOptions | None = None,
    ) -> None:
        """`copies` are files to copy in and never save. Without `ref` and `save_options`, it is temporary."""
        self.clone, self.path, self.copies, self.branch, self.ref = clone, path, copies, branch, ref
        self._save_options = save_options
        self._lock = FileLock(save_options.lock) if save_options else nullcontext()
        self._state_dir = path.with_name(f".{path.name}")
        self._index = self._state_dir / "index"
        self._disposable = self._state_dir / "disposable"  # present while the folder is being built or removed
        self._rescue_pending = (
            self._state_dir / "to-search"
        )  # present until a removal has rescued the nested repositories
        self._rebuild_pending = self._state_dir / "to-rebuild"  # a submodule is at a commit that could not be saved
        self._set_up = self._state_dir / "set-up"
        self._generated, self._leftovers = GeneratedFiles(path, self._state_dir), Leftovers(path, self._state_dir)
        self._agents_git, self._gates_git = (OwnGit(self._state_dir / name) for name in (AGENTS_GIT, "gates-git"))
        self._last_stored: object = None  # the inputs of the last save, so that an equal one is skipped

    @property
    def holds_work(self) -> bool:
        grant_access(self.path, stat.S_IRWXU)
        return self.path.is_dir() and any(self.path.iterdir()) and not self._disposable.exists()

    @property
    def is_whole(self) -> bool:
        is_sound = self.holds_work and self._index.exists() and not self._rebuild_pending.exists()
        return is_sound and (self.path / ".git").is_file() and len(self._records()) == 1

    @property
    def is_set_up(self) -> bool:
        return self._set_up.exists()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """The lock for any change to the folder. Take it before the clone's lock, and never inside that."""
        with self._lock, shared_readers():
            self._follow_move()
            yield

    def begin_setup(self) -> None:
        self._begin_commands(CommandKind.SETUP)

    def end_setup(self, *, succeeded: bool) -> None:
        with self.exclusive():
            if self._save_options:
                self._end_commands(CommandKind.SETUP)
            if succeeded:
                self._set_up.touch()

    @contextmanager
    def running_gates(self) -> Iterator[None]:
        """New files that are written during this block stay out of the change, even if this process is killed.

        The next block begins without them, as CI would. Edits to tracked files are saved.
        """
        self._begin_commands(CommandKind.GATES)
        self._leftovers.delete(self._generated.untouched(), lambda: self._open_index().tracked())
        earlier = self._generated.untouched()
        try:
            yield
        finally:
            changes = self._end_commands(CommandKind.GATES)
            self._leftovers.note(self._generated.untouched() - earlier)
        if self._without_generated(changes) != Changes():
            self.save()

    @contextmanager
    def running_only_services(self) -> Iterator[None]:
        """New files that are written during this block never join the change, however often they are written again."""
        self._begin_commands(CommandKind.SERVICES)
        try:
            yield
        finally:
            self._end_commands(CommandKind.SERVICES)

    def git_for_agent(self, work: PendingCommit, base: str) -> OwnGit:
        """The change shows as uncommitted. It lasts while its parents do, so a resumed agent finds its stash again."""
        with self.exclusive():
            head, own_git = work.parents[-1], self._agents_git  # a base that is being merged in comes last
            if not own_git.is_made_for(self.clone, head, self.branch):
                self._rescue_agents_git()
                index = self._records()[0] / "index" if len(work.parents) == 1 else None
                own_git.make(self.clone, head, self.branch, base, index, unseen_edits=self._never_saved())
            own_git.exclude(self.clone, work.tree, self._never_saved())
            return own_git

    def unmerged_by_agent(self) -> list[str]:
        return self._agents_git.unmerged()

    def git_for_gates(self, work: PendingCommit, message: str, base: str) -> OwnGit:
        """As CI will see `work`, which the folder holds: committed, with a clean status."""
        with self.exclusive():
            head, tree = work.parents[0], self.clone.tree_of(work.tree)
            if len(work.parents) > 1 or tree != self.clone.tree_of(head):
                head = self.clone.private_commit(PendingCommit(tree, work.parents), message)
            self._gates_git.make(self.clone, head, self.branch, base, self._index)
            self._gates_git.exclude(self.clone, head, self._never_saved())
            return self._gates_git

    def _never_saved(self) -> set[str]:
        """A temporary checkout keeps no list of generated files, since all that is new there is one."""
        if self._save_options:
            return self._generated.untouched() | self.copies.keys()
        return (self._open_index().changes().new if self.is_set_up else set()) | self.copies.keys()

    @contextmanager
    def pointing_to(self, own_git: OwnGit) -> Iterator[None]:
        """For commands without a sandbox, in which another `.git` could be shown to them alone."""
        records.point(self.path, own_git.folder)
        try:
            yield
        finally:
            self.point_back()

    def point_back(self) -> None:
        """The owner's own git must not meet a command's settings and hooks."""
        if (self.path / ".git").is_file():
            for record in self._records():
                records.point(self.path, record)

    def saved(self) -> PendingCommit | None:
        return self.clone.load(self.ref)

    def last_saved(self) -> PendingCommit:
        if not (saved := self.saved()):
            raise GitError(f"The saved work {self.ref} is missing from {self.clone.path}.")
        return saved

    def open(self, base: str) -> None:
        """Make the folder usable, whatever a crash or a person left of it. Later edits are saved."""
        with self.exclusive():
            if not self.is_whole:
                self.build(self.save(), base)
                return
            for stale in self._records()[0].glob("*.lock"):
                stale.unlink(missing_ok=True)
            self.point_back()
            self._end_crashed_commands()

    def save(self) -> PendingCommit:
        """Record the folder's files, committed or not, on the private ref."""
        with self.exclusive():
            saved = self.last_saved()
            if not self.holds_work:
                return saved
            index = self._open_index()
            changes = self._without_generated(index.changes())
            for place in sorted(changes.repositories, reverse=True):
                self._remove_nested_git_dir(place)
            if self._store(index, changes, saved, self.clone):
                self._rebuild_pending.touch()  # the gates must see what will be pushed
            return self.saved() or saved

    def save_into(self, copy: Clone) -> None:
        """Record the files in a copy of the clone. No lock is taken, so a step may be at work in the folder."""
        if not (self.holds_work and (saved := copy.load(self.ref))):
            return
        with tempfile.TemporaryDirectory() as folder:
            index = WorktreeIndex(copy.git, self.path, Path(folder, "index"))
            index.git("read-tree", saved.tree)
            self._store(index, self._without_generated(index.changes()), saved, copy)
        if not self.holds_work:  # a removal began meanwhile, and files that it took would count as deleted
            copy.store(self.ref, saved)

    def replace(self, work: PendingCommit, base: str) -> None:
        """Rebuild from `work`. The caller has saved the folder and derived `work` from it."""
        with self.exclusive():
            saved = self.saved()
            if self.is_whole and saved and saved.tree == work.tree:
                self.reparent(work)
            else:
                self.remove()
                self.clone.store(self.ref, work)
                self.build(work, base)

    def reparent(self, work: PendingCommit) -> None:
        """Keep the files, and put them on other commits."""
        with self.exclusive(), self.clone.exclusive():
            self.clone.store(self.ref, work)
            if self.is_whole:
                git = self._as_worktree(self.clone.git)
                git("update-ref", f"refs/heads/{self.branch}", work.parents[0])
                if not records.is_on_branch(self._records()[0], self.branch):
                    git("symbolic-ref", "HEAD", f"refs/heads/{self.branch}")
                git.attempt("read-tree", "--reset", work.parents[0])  # for the agent's own `git status`

    def build(self, work: PendingCommit, base: str) -> None:
        with self.exclusive():
            self.remove()
            self._state_dir.mkdir(parents=True)
            self._disposable.touch()
            place = ["-B", self.branch, "--no-track"] if self.branch else ["--detach"]
            with self.clone.exclusive():
                self.clone.git("worktree", "add", "-qff", "--no-checkout", *place, str(self.path), work.parents[0])
            git = self._as_worktree(self.clone.online)
            # An outage in a download must not count as a fault of the ticket.
            if self.clone.uses_lfs(work.tree) and (done := git.attempt("lfs", "fetch", "origin", base)).returncode:
                raise RemoteDown(f"Cannot fetch LFS files: {error_text(done)}")
            git("read-tree", "--reset", "-u", work.tree)
            shutil.copy2(self._records()[0] / "index", self._index)
            if (self.path / ".gitmodules").exists():
                fetch_submodules(self.clone, self.path, work, base)
            if self.clone.tree_of(work.tree) != self.clone.tree_of(work.parents[0]):
                git("read-tree", "--reset", work.parents[0])
            self._copy_files()
            self._disposable.unlink()

    def remove(self) -> None:
        """Remove the folder, which the caller has saved. Nested repositories with unpushed work are moved aside."""
        with self.exclusive():
            if not (self.path.exists() or self._state_dir.exists() or self._records()):
                return
            self._state_dir.mkdir(parents=True, exist_ok=True)
            if self._save_options and not self._disposable.exists():
                self._rescue_pending.touch()
            self._disposable.touch()
            if self._rescue_pending.exists():
                self._rescue_repositories()
                self._rescue_pending.unlink()
            if is_folder(self.path):
                grant_access(self.path, stat.S_IRWXU)
                for child in list(self.path.iterdir()):
                    remove_folder(child)
            with self.clone.exclusive():
                records.drop(self.clone.path, self.path)
            remove_folder(self._state_dir)
            remove_folder(self.path)  # the folder goes last, since a killed removal is resumed while it exists

    def move_aside(self, target: Path) -> None:
        """Move the whole folder to `target` without reading it, and its submodules' commits beside that."""
        with self._lock:
            self._rescue_agents_git()
            target.parent.mkdir(parents=True, exist_ok=True)
            grant_access(self.path, stat.S_IRWXU)
            self.path.rename(target)
            if not is_folder(target / ".git"):  # a `.git` file would point at the next worktree of this name
                (target / ".git").unlink(missing_ok=True)
            for store in self._nested().stores:
                shutil.move(store, f"{target}-submodules-{store.parent.name}")
            remove_folder(self._state_dir)

    def uncommitted(self) -> PendingCommit | None:
        """The saved work, if it has files that exist nowhere else."""
        work = self.saved() and self.save()
        return work if work and work.tree != self.clone.tree_of(work.parents[0]) else None

    def forget(self) -> str:
        """Drop the saved work. Files that were never committed stay, on the ref that is returned."""
        with self.exclusive():
            if not self.saved():
                return ""
            work, kept = self.uncommitted(), ""
            self.remove()
            refs = (self.ref, ignored.forced_ref(self.ref), f"refs/heads/{self.branch}")
            with self.clone.exclusive():
                if work:
                    self.clone.store(kept := f"refs/forge/kept/{self.path.name}-{work.tree[:12]}", work)
                self.clone.git("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs))
            return kept

    # Saving

    def _open_index(self) -> WorktreeIndex:
        with self.clone.exclusive():  # taking the lock resets git settings that an agent may have written
            self._state_dir.mkdir(exist_ok=True)
            self._index.with_suffix(".lock").unlink(missing_ok=True)
        index = WorktreeIndex(self.clone.git, self.path, self._index)
        if not self._index.exists():
            index.git("read-tree", saved.tree if (saved := self.saved()) else "--empty")
        return index

    def _without_generated(self, changes: Changes) -> Changes:
        skipped = self._generated.select(changes.new, changes.tracked) | self.copies.keys()
        kinds = (changes.new, changes.edited, changes.deleted, changes.submodules)
        new, edited, deleted, submodules = (paths - skipped for paths in kinds)
        repositories = {place for place in changes.repositories if any(path.startswith(f"{place}/") for path in new)}
        return Changes(new, edited, deleted, submodules, repositories)

    def _remove_nested_git_dir(self, place: str) -> None:
        """A new repository's files join the change as plain files, so its commits are kept elsewhere."""
        if is_folder(git_dir := self.path.resolve() / place / ".git"):
            if NestedRepository(git_dir).has_commits():
                self._rescue(NestedRepository(git_dir))
            else:
                remove_folder(git_dir)

    def _rescue_agents_git(self) -> None:
        if self._agents_git.holds_work_aside():
            self._rescue(NestedRepository(self._agents_git.folder))

    def _rescue_repositories(self) -> None:
        self._rescue_agents_git()
        nested, saved = self._nested(), self.saved()
        edits = nested.edits_in_submodules()
        edits -= self._generated.select(edits, set()) | self.copies.keys()
        for repository in nested.repositories():
            place = nested.path_of(repository)
            if saved and self.clone.git.resolve(f"{saved.tree}:{place}/HEAD") and repository.is_bare():
                continue  # a bare repository whose files are in the change, such as a test's fixture
            if any(path.startswith(f"{place}/") for path in edits) or repository.has_unpushed_commits():
                self._rescue(repository)

    def _rescue(self, repository: NestedRepository) -> None:
        if self._save_options and is_folder(repository.git_dir):
            place = printable(self._nested().path_of(repository))
            target = (
                self._save_options.rescued / f"{self.path.name}-{time.time_ns()}" / (Path(place).name or "repository")
            )
            repository.move_to(target)
            self._save_options.on_rescue(place, target)

    def _store(self, index: WorktreeIndex, changes: Changes, saved: PendingCommit, clone: Clone) -> set[str]:
        """Returns the submodules that were left as they were, since their remote lacks their new commit."""
        index.drop(changes.deleted)
        index.add(changes.new | changes.edited)
        unpublished = set()
        for place in changes.submodules:
            submodule = self._nested().at(place)
            if submodule and (head := submodule.published_head()):
                index.set_submodule(place, head)
            else:
                unpublished.add(place)
        self._add_forced(index, saved, clone)
        base = clone.tip(self._save_options.base) if self._save_options else ""
        rules = (clone.path, base, ignored.read_forced(clone, self.ref))
        if (saved, index.fingerprint(), rules) != self._last_stored:  # most saves find nothing new
            self._drop_ignored(index, saved, clone, base)
            if (work := PendingCommit(index.git("write-tree"), saved.parents)) != saved:
                clone.store(self.ref, work)
            self._last_stored = (work, index.fingerprint(), rules)
        return unpublished

    def _add_forced(self, index: WorktreeIndex, saved: PendingCommit, clone: Clone) -> None:
        """An ignored file that a person committed in the worktree joins the change."""
        if committed := ignored.added_by_people(clone, (f"refs/heads/{self.branch}",), saved.parents):
            missing = committed - index.tracked() - self.copies.keys()
            if forced := index.ignored_among(missing):
                ignored.add_forced(clone, self.ref, forced)
                index.add(forced)

    def _drop_ignored(self, index: WorktreeIndex, saved: PendingCommit, clone: Clone, base: str) -> None:
        """An ignored file that is new since the base stays in the change only if a person committed it."""
        if base and (paths := index.tracked_but_ignored()):
            paths -= ignored.tracked_by_base(clone, base, saved) | ignored.read_forced(clone, self.ref)
            index.drop(paths and paths - ignored.added_by_people(clone, saved.parents, (base,)))

    # Files that setup and the gates generate

    def _begin_commands(self, commands: CommandKind) -> None:
        with self.exclusive():
            self._end_crashed_commands()
            self.save()
            self._generated.begin(commands)

    def _end_commands(self, commands: CommandKind) -> Changes:
        with self.exclusive():
            changes = self._open_index().changes()
            self._mark_generated(self._generated.attributable_to(commands, changes.new, changes.tracked))
            return changes

    def _end_crashed_commands(self) -> None:
        if self._generated.unfinished:
            changes = self._open_index().changes()
            self._mark_generated(self._generated.select(changes.new, changes.tracked))

    def _mark_generated(self, paths: set[str]) -> None:
        self._generated.add(paths | self._generated.written_during_commands(self._nested().edits_in_submodules()))
        self._generated.end()

    # Git's record of the worktree, and what is nested or copied in it

    def _records(self) -> list[Path]:
        return records.records_of(self.clone.path, self.path)

    def _nested(self) -> NestedRepositories:
        return NestedRepositories(self.path.resolve(), [record.resolve() / "modules" for record in self._records()])

    def _follow_move(self) -> None:
        """In a FORGE_HOME that was copied or moved, the folder and its record still lead to the old one."""
        for record in self._records():
            if records.has_moved(record, self.path) and self.holds_work:
                self._state_dir.mkdir(exist_ok=True)
                self._generated.recognise_copies()
                self._set_up.unlink(missing_ok=True)  # what setup installed can name the old folder too
                records.link(record, self.path)

    def _as_worktree(self, git: Git) -> Git:
        return Git(self.path, git.config, {"GIT_DIR": str(self._records()[0]), "GIT_WORK_TREE": str(self.path)})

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
