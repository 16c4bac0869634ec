"""A checkout of saved work.

The truth is a commit on a private ref, and the folder can be rebuilt from it at any time. Forge reads the folder
through an index of its own and never through its `.git`, so nothing that an agent does to git there matters.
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

from agents.folders import is_folder, permit, remove_folder
from agents.git import ignored
from agents.git.clone import Clone, PendingCommit, RemoteDown
from agents.git.objects import shared_readers
from agents.git.runner import Git, GitError, complaint, printable
from agents.worktrees import records
from agents.worktrees.generated import Commands, Litter
from agents.worktrees.index import Changes, Files
from agents.worktrees.nested import Nested, Repository

__all__ = ["Keeping", "Worktree", "remove_folder"]


@dataclass(frozen=True)
class Keeping:
    """What a worktree needs if its work is to be kept."""

    base: str  # the branch that the work is for
    lock: Path
    rescued: Path  # the folder for what a commit cannot hold
    on_rescue: Callable[[str, Path], None]  # is told a repository's place in the worktree, and where it went


class Worktree:
    def __init__(
        self,
        clone: Clone,
        path: Path,
        copies: Mapping[str, Path],
        branch: str = "",
        ref: str = "",
        keeping: Keeping | None = None,
    ) -> None:
        """`copies` are put in place and never saved. Without a `ref` and `keeping`, the checkout is a throw-away."""
        self.clone, self.path, self.copies, self.branch, self.ref = clone, path, copies, branch, ref
        self._keeping = keeping
        self._lock = FileLock(keeping.lock) if keeping else nullcontext()
        self._notes = path.with_name(f".{path.name}")
        self._index = self._notes / "index"
        self._disposable = self._notes / "disposable"  # present while the folder is being built or removed
        self._to_search = self._notes / "to-search"  # present until a removal has rescued the nested repositories
        self._to_rebuild = self._notes / "to-rebuild"  # a submodule is at a commit that could not be saved
        self._set_up = self._notes / "set-up"
        self._litter = Litter(path, self._notes)
        self._last_stored: object = None  # all that the last save's tree depended on

    @property
    def holds_work(self) -> bool:
        permit(self.path, stat.S_IRWXU)
        return self.path.is_dir() and any(self.path.iterdir()) and not self._disposable.exists()

    @property
    def is_whole(self) -> bool:
        is_sound = self.holds_work and self._index.exists() and not self._to_rebuild.exists()
        return is_sound and (self.path / ".git").is_file() and len(self._records()) == 1

    @property
    def is_set_up(self) -> bool:
        return self._set_up.exists()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """For any change to the folder. Take it before the clone's lock, and never inside that."""
        with self._lock, shared_readers():
            self._follow_move()
            yield

    def begin_setup(self) -> None:
        self._begin(Commands.SETUP)

    def end_setup(self, *, succeeded: bool) -> None:
        with self.exclusive():
            self._end(Commands.SETUP)
            if succeeded:
                self._set_up.touch()

    @contextmanager
    def running_gates(self) -> Iterator[None]:
        """The new files that are written in here stay out of the change, even if this process is killed."""
        self._begin(Commands.GATES)
        try:
            yield
        finally:
            self._end(Commands.GATES)

    def saved(self) -> PendingCommit | None:
        return self.clone.load(self.ref)

    def open(self, base: str) -> None:
        """Make the folder usable, whatever a crash or a person left of it. What is written from here on is work."""
        with self.exclusive():
            if not self.is_whole:
                self.build(self.save(), base)
                return
            for stale in self._records()[0].glob("*.lock"):
                stale.unlink(missing_ok=True)
            self._end_what_crashed()

    def save(self) -> PendingCommit:
        """Record the folder's files, committed or not, on the private ref."""
        with self.exclusive():
            saved = self.saved()
            if not saved:
                raise GitError(f"The saved work {self.ref} is missing from {self.clone.path}.")
            if not self.holds_work:
                return saved
            files = self._files()
            changes = self._without_litter(files.changes())
            for place in sorted(changes.repositories, reverse=True):
                self._take_out_history(place)
            if self._store(files, changes, saved, self.clone):
                self._to_rebuild.touch()  # the gates must see what will be pushed
            return self.saved() or saved

    def save_into(self, copy: Clone) -> None:
        """Record the files in a copy of the clone. It takes no lock here, and a step may be at work in the folder."""
        if not (self.holds_work and (saved := copy.load(self.ref))):
            return
        with tempfile.TemporaryDirectory() as folder:
            files = Files(copy.git, self.path, Path(folder, "index"))
            files.git("read-tree", saved.tree)
            self._store(files, self._without_litter(files.changes()), saved, copy)
        if not self.holds_work:  # a removal began meanwhile, and files that it took would count as deleted
            copy.store(self.ref, saved)

    def replace(self, work: PendingCommit, base: str) -> None:
        """Continue from other work. The caller has saved the folder and derived `work` from it."""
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
                git.attempt("read-tree", "--reset", work.parents[0])  # only for the agent's own `git status`

    def build(self, work: PendingCommit, base: str) -> None:
        with self.exclusive():
            self.remove()
            self._notes.mkdir(parents=True)
            self._disposable.touch()
            place = ["-B", self.branch, "--no-track"] if self.branch else ["--detach"]
            with self.clone.exclusive():
                self.clone.git("worktree", "add", "-qff", "--no-checkout", *place, str(self.path), work.parents[0])
            git = self._as_worktree(self.clone.online)
            # An outage in a download must not count as a fault of the ticket.
            if self.clone.uses_lfs(work.tree) and (done := git.attempt("lfs", "fetch", "origin", base)).returncode:
                raise RemoteDown(f"Cannot fetch LFS files: {complaint(done)}")
            git("read-tree", "--reset", "-u", work.tree)
            shutil.copy2(self._records()[0] / "index", self._index)
            if (self.path / ".gitmodules").exists():
                self._fetch_submodules(work, base)
            if self.clone.tree_of(work.tree) != self.clone.tree_of(work.parents[0]):
                git("read-tree", "--reset", work.parents[0])
            self._copy_files()
            self._disposable.unlink()

    def remove(self) -> None:
        """The caller has saved the files. Nested repositories that hold more than that are rescued."""
        with self.exclusive():
            if not (self.path.exists() or self._notes.exists() or self._records()):
                return
            self._notes.mkdir(parents=True, exist_ok=True)
            if self._keeping and not self._disposable.exists():
                self._to_search.touch()
            self._disposable.touch()
            if self._to_search.exists():
                self._rescue_repositories()
                self._to_search.unlink()
            if is_folder(self.path):
                permit(self.path, stat.S_IRWXU)
                for child in list(self.path.iterdir()):
                    remove_folder(child)
            with self.clone.exclusive():
                records.drop(self.clone.path, self.path)
            remove_folder(self._notes)
            remove_folder(self.path)  # last: while the folder exists, a removal that was killed is taken up again

    def move_aside(self, target: Path) -> None:
        """The whole folder goes there unread, and its submodules' commits go beside it."""
        with self._lock:
            target.parent.mkdir(parents=True, exist_ok=True)
            permit(self.path, stat.S_IRWXU)
            self.path.rename(target)
            if not is_folder(target / ".git"):  # it would lead git to the next worktree of this name
                (target / ".git").unlink(missing_ok=True)
            for store in self._nested().stores:
                shutil.move(store, f"{target}-submodules-{store.parent.name}")
            remove_folder(self._notes)

    def uncommitted(self) -> PendingCommit | None:
        """The saved work, if it has files that exist nowhere else."""
        work = self.saved() and self.save()
        return work if work and work.tree != self.clone.tree_of(work.parents[0]) else None

    def forget(self) -> str:
        """Drop the saved work. What it has that was never committed stays, on the ref that is returned."""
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

    def _files(self) -> Files:
        with self.clone.exclusive():  # undoes any setting that was planted meanwhile
            self._notes.mkdir(exist_ok=True)
            self._index.with_suffix(".lock").unlink(missing_ok=True)
        files = Files(self.clone.git, self.path, self._index)
        if not self._index.exists():
            files.git("read-tree", saved.tree if (saved := self.saved()) else "--empty")
        return files

    def _without_litter(self, changes: Changes) -> Changes:
        skipped = self._litter.among(changes.new, changes.tracked) | self.copies.keys()
        kinds = (changes.new, changes.edited, changes.deleted, changes.submodules)
        new, edited, deleted, submodules = (paths - skipped for paths in kinds)
        repositories = {place for place in changes.repositories if any(path.startswith(f"{place}/") for path in new)}
        return Changes(new, edited, deleted, submodules, repositories)

    def _take_out_history(self, place: str) -> None:
        """A new repository's files join the change as plain files, so its commits are kept elsewhere."""
        if is_folder(git_dir := self.path.resolve() / place / ".git"):
            if Repository(git_dir).has_commits():
                self._rescue(Repository(git_dir))
            else:
                remove_folder(git_dir)

    def _rescue_repositories(self) -> None:
        nested, saved = self._nested(), self.saved()
        edits = nested.edits_in_submodules()
        edits -= self._litter.among(edits, set()) | self.copies.keys()
        for repository in nested.repositories():
            place = nested.place_of(repository)
            if saved and self.clone.git.resolve(f"{saved.tree}:{place}/HEAD") and repository.is_bare():
                continue  # its files are saved, as a test's fixture is
            if any(path.startswith(f"{place}/") for path in edits) or repository.has_unpushed_commits():
                self._rescue(repository)

    def _rescue(self, repository: Repository) -> None:
        if self._keeping and is_folder(repository.git_dir):
            place = printable(self._nested().place_of(repository))
            target = self._keeping.rescued / f"{self.path.name}-{time.time_ns()}" / (Path(place).name or "repository")
            repository.move_to(target)
            self._keeping.on_rescue(place, target)

    def _store(self, files: Files, changes: Changes, saved: PendingCommit, clone: Clone) -> set[str]:
        """Returns the submodules that were left as they were, since their remote lacks their new commit."""
        files.drop(changes.deleted)
        files.add(changes.new | changes.edited)
        unpublished = set()
        for place in changes.submodules:
            submodule = self._nested().at(place)
            if submodule and (head := submodule.published_head()):
                files.point(place, head)
            else:
                unpublished.add(place)
        self._add_forced(files, saved, clone)
        base = clone.tip(self._keeping.base) if self._keeping else ""
        rules = (clone.path, base, ignored.read_forced(clone, self.ref))
        if (saved, files.fingerprint(), rules) != self._last_stored:  # most saves find nothing new
            self._drop_ignored(files, saved, clone, base)
            if (work := PendingCommit(files.git("write-tree"), saved.parents)) != saved:
                clone.store(self.ref, work)
            self._last_stored = (work, files.fingerprint(), rules)
        return unpublished

    def _add_forced(self, files: Files, saved: PendingCommit, clone: Clone) -> None:
        """An ignored file that a person committed in the worktree joins the change."""
        if committed := ignored.added_by_people(clone, (f"refs/heads/{self.branch}",), saved.parents):
            missing = committed - files.tracked() - self.copies.keys()
            if forced := files.ignored_among(missing):
                ignored.note_forced(clone, self.ref, forced)
                files.add(forced)

    def _drop_ignored(self, files: Files, saved: PendingCommit, clone: Clone, base: str) -> None:
        """An ignored file that is new since the base stays in the change only if a person committed it."""
        if base and (paths := files.tracked_but_ignored()):
            paths -= ignored.of_the_base(clone, base, saved) | ignored.read_forced(clone, self.ref)
            files.drop(paths and paths - ignored.added_by_people(clone, saved.parents, (base,)))

    # Litter

    def _begin(self, commands: Commands) -> None:
        with self.exclusive():
            self._end_what_crashed()
            self.save()
            self._litter.begin(commands)

    def _end(self, commands: Commands) -> None:
        with self.exclusive():
            changes = self._files().changes()
            self._disown(self._litter.claimed_by(commands, changes.new, changes.tracked))

    def _end_what_crashed(self) -> None:
        if self._litter.unfinished:
            changes = self._files().changes()
            self._disown(self._litter.among(changes.new, changes.tracked))

    def _disown(self, paths: set[str]) -> None:
        self._litter.add(paths | self._litter.written_meanwhile(self._nested().edits_in_submodules()))
        self._litter.end()

    # Git's side

    def _records(self) -> list[Path]:
        return records.records_of(self.clone.path, self.path)

    def _nested(self) -> Nested:
        return Nested(self.path.resolve(), [record.resolve() / "modules" for record in self._records()])

    def _follow_move(self) -> None:
        """In a FORGE_HOME that was copied or moved, the folder and its record still lead to the old one."""
        for record in self._records():
            if records.has_moved(record, self.path) and self.holds_work:
                self._notes.mkdir(exist_ok=True)
                self._litter.recognise_copies()
                self._set_up.unlink(missing_ok=True)  # what setup installed can name the old folder too
                records.link(record, self.path)

    def _as_worktree(self, git: Git) -> Git:
        return Git(self.path, git.config, {"GIT_DIR": str(self._records()[0]), "GIT_WORK_TREE": str(self.path)})

    def _fetch_submodules(self, work: PendingCommit, base: str) -> None:
        # A list of submodules that the change itself edited gets neither the token nor this machine's folders.
        resolve = self.clone.git.resolve
        is_the_owners = resolve(f"{work.tree}:.gitmodules") == resolve(f"{base}:.gitmodules")
        git = self.clone.online.but({"protocol.file.allow": "always"}) if is_the_owners else self.clone.anonymous
        # Settings in the environment reach each submodule's own git, where `origin` is another repository.
        config = {key: value for key, value in git.config.items() if key != "remote.origin.url"}
        with self.clone.exclusive():
            self.clone.git("config", "remote.origin.url", self.clone.url)
            done = Git(self.path, config).attempt("submodule", "update", "-q", "--init", "--checkout", "--recursive")
        if "did not contain" in done.stderr:  # no outage, so waiting would not help
            remedy = "Push that commit to the submodule's remote, or point the submodule at another."
            raise GitError(f"A submodule points to a commit that its remote lacks. {remedy} {complaint(done)}")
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
