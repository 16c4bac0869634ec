"""The git directory that a command may write: one checkout's alone, with the objects of the read-only clone.

Once a command has had it, Forge neither writes in it nor runs git with its settings.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from agents.folders import remove_folder
from agents.git.clone import LFS_CONFIG, TAG_REFS, Clone
from agents.git.objects import objects_of
from agents.git.runner import COMMITTER
from agents.worktrees.leftovers import untracked_tops
from agents.worktrees.nested import NestedRepository


@dataclass(frozen=True)
class OwnGit:
    folder: Path

    @property
    def pointer(self) -> Path:
        """A `.git` file that leads to it. It is beside the folder, where a command cannot change it."""
        return self.folder.with_suffix(".pointer")

    @property
    def excludes(self) -> Path:
        """What `git status` does not show. It is beside the folder too."""
        return self.folder.with_suffix(".excludes")

    def holds_work_aside(self) -> bool:
        """Whether it has work that is not among the checkout's files: a stash, or commits on another branch."""
        repository = NestedRepository(self.folder)
        return self._has_objects and (repository.has_stash() or repository.has_commits_aside())

    def unmerged(self) -> list[str]:
        return NestedRepository(self.folder).unmerged() if self._has_objects else []

    @property
    def _has_objects(self) -> bool:
        return any(path.name != "info" for path in self.folder.glob("objects/*"))

    def is_made_for(self, clone: Clone, head: str, branch: str) -> bool:
        return self._label.is_file() and self._label.read_bytes() == _label(clone, head, branch)

    def make(
        self, clone: Clone, head: str, branch: str, base: str, index: Path | None, unseen_edits: Collection[str] = ()
    ) -> None:
        """`base` names the base branch, and `index` is one that matches `head`.

        Git is told to overlook changes to `unseen_edits`, since a stash would make them look like the agent's.
        """
        self._label.unlink(missing_ok=True)
        remove_folder(self.folder)
        for name in ("objects/info", "refs/heads", "refs/tags", "refs/remotes/origin", "hooks", "info"):
            (self.folder / name).mkdir(parents=True)
        refs = dict(_tags(clone))
        if base and (tip := clone.tip(base)):
            refs |= {f"refs/heads/{base}": tip, f"refs/remotes/origin/{base}": tip}
            self._write("refs/remotes/origin/HEAD", f"ref: refs/remotes/origin/{base}")
        refs |= {f"refs/heads/{branch}": head} if branch else {}
        self._write("HEAD", f"ref: refs/heads/{branch}" if branch else head)
        self._write("packed-refs", *(f"{sha} {ref}" for ref, sha in refs.items()))
        self._write("objects/info/alternates", str(clone.path.resolve() / "objects"))
        self._write("config", *_config(clone, self.folder, self.excludes, branch, base))
        self._make_index(clone, head, index, unseen_edits)
        self.pointer.write_bytes(b"gitdir: " + bytes(self.folder.resolve()) + b"\n")
        self._label.write_bytes(_label(clone, head, branch))

    def exclude(self, clone: Clone, tree: str, paths: Collection[str]) -> None:
        """A folder in which nothing is tracked gets one pattern, since git tries each pattern on each file."""
        tops = untracked_tops(paths, _files(clone, tree)) if paths else set()
        patterns = ("/" + re.sub(r"[*?[\\ ]", r"\\\g<0>", top).replace("\n", "?") for top in sorted(tops))
        self.excludes.write_bytes(os.fsencode("".join(f"{pattern}\n" for pattern in patterns)))

    def _make_index(self, clone: Clone, head: str, model: Path | None, unseen_edits: Collection[str]) -> None:
        index = self.folder / "index"
        git = clone.git.with_settings(GIT_INDEX_FILE=str(index), GIT_WORK_TREE=str(self.folder))
        if model and model.exists():
            shutil.copy2(model, index)
        else:
            git("read-tree", head)
        if tracked := unseen_edits and _files(clone, head).intersection(unseen_edits):
            git("update-index", "--skip-worktree", "-z", "--stdin", stdin="".join(f"{path}\0" for path in tracked))

    @property
    def _label(self) -> Path:
        return self.folder.with_suffix(".made-for")

    def _write(self, name: str, *lines: str) -> None:
        (self.folder / name).write_bytes(os.fsencode("".join(f"{line}\n" for line in lines)))


def _label(clone: Clone, head: str, branch: str) -> bytes:
    return os.fsencode(f"{clone.path.resolve()} {head} {branch}")


def _config(clone: Clone, folder: Path, excludes: Path, branch: str, base: str) -> Iterator[str]:
    name, _, email = clone.author.removesuffix(">").partition("<")
    settings = {
        "core.repositoryformatversion": "0",
        "core.filemode": "true",
        "core.bare": "false",
        "core.logAllRefUpdates": "true",
        "core.excludesFile": str(excludes.resolve()),
        "gc.auto": "0",
        "submodule.active": ".",
        "user.name": name.strip() or COMMITTER,
        "user.email": email,
        "remote.origin.url": str(folder.resolve()),  # a command has no token, so a fetch finds what is here already
        "remote.origin.pushurl": os.devnull,  # only Forge pushes
        "remote.origin.fetch": f"+refs/remotes/origin/{base}:refs/remotes/origin/{base}",
        **({f"branch.{branch}.remote": "origin", f"branch.{branch}.merge": f"refs/heads/{base}"} if branch else {}),
        **(LFS_CONFIG if shutil.which("git-lfs") else {}),
    }
    for key, value in settings.items():
        group, _, variable = key.rpartition(".")
        section, _, subsection = group.partition(".")
        yield f"[{section} {json.dumps(subsection, ensure_ascii=False)}]" if subsection else f"[{section}]"
        yield f"\t{variable} = {json.dumps(value, ensure_ascii=False)}"


def _tags(clone: Clone) -> Iterator[tuple[str, str]]:
    """The remote's tags, as last fetched. A loose ref is newer than a packed one, so it comes later."""
    with clone.exclusive():
        packed = clone.path / "packed-refs"
        for line in os.fsdecode(packed.read_bytes()).split("\n") if packed.exists() else ():
            sha, is_tag, name = line.partition(f" {TAG_REFS}/")
            if is_tag:
                yield f"refs/tags/{name}", sha
        for file in filter(Path.is_file, (loose := clone.path / TAG_REFS).rglob("*")):
            yield f"refs/tags/{file.relative_to(loose)}", file.read_text().strip()


def _files(clone: Clone, tree: str) -> set[str]:
    with objects_of(clone.git) as objects:
        return set(objects.files(tree))
