"""Reads a repository's objects and refs through one process, and never holds a large object whole."""

import os
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from agents.git.runner import Git, GitError

if TYPE_CHECKING:
    from git import Commit

    from agents.git.cat_file import CatFile, Header, Stream

LARGEST_FILE_BYTES = 2_000_000
MOST_PATHS_WALKED = 2000  # GitPython parses about 60 paths a millisecond, so `git ls-tree` lists a larger tree
ABSENT, FOLDER, LINK, SUBMODULE = "000000", "040000", "120000", "160000"
ENDED_EARLY = "git cat-file ended early. Check the disk that holds Forge's clone, then retry."

Answer = TypeVar("Answer")


@dataclass(frozen=True, slots=True)
class Entry:
    """What a tree has at a path."""

    mode: str
    id: str

    @property
    def is_blob(self) -> bool:
        return self.mode not in (ABSENT, FOLDER, SUBMODULE)


class Objects:
    """One repository's reader. Its process starts with the first question, and again if it has been killed.

    A name is anything that `git rev-parse` takes. Git reads refs afresh, and finds new packs, for each question.
    """

    def __init__(self, git: Git) -> None:
        self._git = git.with_settings({"core.bigFileThreshold": str(LARGEST_FILE_BYTES)})  # git streams what is larger
        self._cat_file: CatFile | None = None
        self._stream: Stream | None = None
        self._unread = 0
        self._trees: dict[str, list[tuple[str, Entry]]] = {}
        self._listed: dict[str, list[tuple[str, Entry]]] = {}  # as `_trees`, but from `ls-tree -r`
        self._config_stamp = _config_stamp(git.folder)
        self.folders: dict[str, Path] = {}  # where git keeps the repository, by the option of `rev-parse` that says so

    def find(self, name: str) -> str:
        """The object's id. Empty if there is none."""
        header = self._header(name)
        return header[0] if header else ""

    def size(self, entry: Entry) -> int:
        return self._existing(entry.id)[2] if entry.is_blob else 0

    def read(self, entry: Entry) -> bytes | None:
        """A file's content. None if it is too large."""
        if self.size(entry) > LARGEST_FILE_BYTES:
            return None
        return b"".join(self.chunks(entry.id)) if entry.is_blob else b""

    def chunks(self, name: str) -> Iterator[bytes]:
        """An object's content, in one piece unless it is too large. The next question ends the reading."""
        try:
            self._unread, self._stream = self._ask(lambda cat_file: cat_file.stream_object_data(name))[2:]
        except ValueError:
            raise _missing(name) from None
        while self._unread:
            yield self._next_chunk()

    def entries(self, tree: str) -> list[tuple[str, Entry]]:
        """The names at the top of a tree, or of a commit's tree, in git's order."""
        if tree not in self._trees and (tree := self._existing(f"{tree}^{{tree}}")[0]) not in self._trees:
            self._trees[tree] = self._parse_tree(tree)
        return self._trees[tree]

    def files(self, tree: str) -> dict[str, Entry]:
        """Every file, link and submodule under a tree, by path."""
        found: dict[str, Entry] = {}
        pending = self.entries(tree)[::-1]
        while pending:
            if len(found) > MOST_PATHS_WALKED and not self._listed:
                self._list_folders(tree)
            path, entry = pending.pop()
            if entry.mode == FOLDER:
                inside = self._listed.get(entry.id) or self.entries(entry.id)
                pending += [(f"{path}/{name}", inner) for name, inner in reversed(inside)]
            else:
                found[path] = entry
        return found

    def parents(self, commit: str) -> tuple[str, ...]:
        found: list[str] = []
        while parent := self.find(f"{commit}^{len(found) + 1}"):
            found.append(parent)
        return tuple(found)

    def commit(self, sha: str) -> "Commit | None":
        """None for a commit that is missing, too large, or in a form that GitPython cannot parse."""

        def parse(cat_file: "CatFile") -> "Commit":
            commit = cat_file.commit_object(sha)
            commit.message  # noqa: B018  GitPython reads a commit when an attribute is first used
            return commit

        if (header := self._header(sha)) and header[1] == "commit" and header[2] <= LARGEST_FILE_BYTES:
            with suppress(LookupError, ValueError):
                return self._ask(parse)
        return None

    def restart_if_replaced(self) -> None:
        """A running git would not notice that its repository was deleted, made again or given other settings."""
        if (stamp := _config_stamp(self._git.folder)) != self._config_stamp:
            self.close()
            self._config_stamp, self._trees, self._listed, self.folders = stamp, {}, {}, {}

    def close(self) -> None:
        if cat_file := self._cat_file:
            cat_file.process.kill()  # it holds no lock, and GitPython would wait for ever for a stopped process
            self._cat_file, self._stream, self._unread = None, None, 0
            cat_file.clear_cache()

    def close_in_forked_child(self) -> None:
        """The process is the parent's. Pipes left open here would keep it alive after the parent's death."""
        if cat_file := self._cat_file:
            with Path(os.devnull).open("r+b") as null:
                for pipe in filter(None, (cat_file.process.stdin, cat_file.process.stdout)):
                    os.dup2(null.fileno(), pipe.fileno(), inheritable=False)
            cat_file.process.returncode = 0  # Popen sends no signal to a process that has ended
            self.close()

    def _parse_tree(self, tree: str) -> list[tuple[str, Entry]]:
        from agents.git.cat_file import tree_entries_from_data

        try:
            rows = tree_entries_from_data(b"".join(self.chunks(tree)))
        except ValueError:  # GitPython refuses names that git can store, such as `.GIT`
            return self._ls_tree(tree)
        return [(name, Entry(_canonical(mode), sha.hex())) for sha, mode, name in rows]

    def _list_folders(self, tree: str) -> None:
        """Reads every folder under a tree with one process. Other trees of the repository share most of them."""
        self._listed[tree] = []
        parents = [("", self._listed[tree])]
        for path, entry in self._ls_tree("-r", "-t", tree):
            while not path.startswith(parents[-1][0]):
                parents.pop()
            parents[-1][1].append((path.removeprefix(parents[-1][0]), entry))
            if entry.mode == FOLDER:
                self._listed[entry.id] = []
                parents.append((f"{path}/", self._listed[entry.id]))

    def _ls_tree(self, *args: str) -> list[tuple[str, Entry]]:
        rows = (row.partition("\t") for row in self._git.names("ls-tree", "--full-tree", *args))
        return [(path, Entry(*facts.split()[::2])) for facts, _, path in rows]

    def _header(self, name: str) -> "Header | None":
        try:
            return self._ask(lambda cat_file: cat_file.get_object_header(name))
        except ValueError:
            return None

    def _existing(self, name: str) -> "Header":
        if not (header := self._header(name)):
            raise _missing(name)
        return header

    def _ask(self, question: Callable[["CatFile"], Answer]) -> Answer:
        from agents.git.cat_file import CatFile

        with suppress(GitError):
            while self._unread:
                self._next_chunk()
        for _ in range(2):
            self._cat_file = self._cat_file or CatFile(self._git)
            try:
                with self._time_limit():
                    return question(self._cat_file)
            except BrokenPipeError:
                self.close()
        raise GitError(ENDED_EARLY)

    def _next_chunk(self) -> bytes:
        wanted = min(self._unread, LARGEST_FILE_BYTES)
        with self._time_limit():
            chunk = self._stream.read(wanted) if self._stream else b""
        if len(chunk) < wanted:
            self.close()
            raise GitError(ENDED_EARLY)
        self._unread -= wanted
        return chunk

    @contextmanager
    def _time_limit(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            self.close()
            raise GitError("git cat-file did not answer in an hour.") from None


def _missing(name: str) -> GitError:
    return GitError(f"Forge's clone lacks the object {name}. Retry the ticket, which fetches again.")


def _canonical(mode: int) -> str:
    """Old trees hold modes such as 100664. Git reads only the owner's right to execute from them."""
    if stat.S_ISREG(mode):
        return "100755" if mode & stat.S_IXUSR else "100644"
    return f"{stat.S_IFMT(mode):06o}"


def _config_stamp(folder: Path) -> list[tuple[int, int]]:
    stamps = []
    for config in (folder / "config", folder / ".git/config"):
        with suppress(OSError):
            status = config.stat()
            stamps.append((status.st_ino, status.st_ctime_ns))
    return stamps


_readers: dict[int, dict[str, Objects]] = {}  # by thread, then by repository and environment


@contextmanager
def shared_readers() -> Iterator[None]:
    """In this block, the thread reads each repository through one process. The outermost block ends them all."""
    if (thread := threading.get_ident()) in _readers:
        yield
        return
    _readers[thread] = {}
    try:
        yield
    finally:
        for objects in _readers.pop(thread, {}).values():
            objects.close()


@contextmanager
def objects_of(git: Git) -> Iterator[Objects]:
    with shared_readers():
        readers, key = _readers[threading.get_ident()], repr((git.folder, git.config, git.env))
        if key not in readers:
            readers[key] = Objects(git)
        readers[key].restart_if_replaced()
        yield readers[key]


def _forget_the_parents_readers() -> None:
    while _readers:
        for objects in _readers.popitem()[1].values():
            objects.close_in_forked_child()


os.register_at_fork(after_in_child=_forget_the_parents_readers)
