"""The git directory that a command may write: one checkout's alone, with the objects of the read-only clone.

Forge makes it from plain files, and then neither writes in it nor runs git on it.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agents.folders import remove_folder
from agents.git.clone import LFS_CONFIG, TAG_REFS, Clone
from agents.git.objects import objects_of
from agents.git.runner import COMMITTER


@dataclass(frozen=True)
class OwnGit:
    folder: Path

    @property
    def pointer(self) -> Path:
        """A `.git` file that leads to it. It is beside the folder, where a command cannot change it."""
        return self.folder.with_suffix(".pointer")

    @property
    def has_stash(self) -> bool:
        return os.path.lexists(self.folder / "refs/stash")

    def is_made_for(self, clone: Clone, head: str, branch: str) -> bool:
        return self._label.is_file() and self._label.read_bytes() == _label(clone, head, branch)

    def make(self, clone: Clone, head: str, branch: str, base: str, index: Path, hidden: Collection[str]) -> None:
        """`base` names the base branch. `hidden` are paths that `git status` must not show."""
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
        self._write("config", *_config(clone))
        self._write("info/exclude", *_patterns(clone, head, hidden))
        if index.exists():
            shutil.copy2(index, self.folder / "index")
        self.pointer.write_bytes(b"gitdir: " + bytes(self.folder.resolve()) + b"\n")
        self._label.write_bytes(_label(clone, head, branch))

    @property
    def _label(self) -> Path:
        return self.folder.with_suffix(".made-for")

    def _write(self, name: str, *lines: str) -> None:
        (self.folder / name).write_bytes(os.fsencode("".join(f"{line}\n" for line in lines)))


def _label(clone: Clone, head: str, branch: str) -> bytes:
    return os.fsencode(f"{clone.path.resolve()} {head} {branch}")


def _config(clone: Clone) -> Iterator[str]:
    name, _, email = clone.author.removesuffix(">").partition("<")
    settings = {
        "core.repositoryformatversion": "0",
        "core.filemode": "true",
        "core.bare": "false",
        "core.logAllRefUpdates": "true",
        "gc.auto": "0",
        "user.name": name.strip() or COMMITTER,
        "user.email": email,
        "remote.origin.url": clone.url,
        "remote.origin.pushurl": os.devnull,  # only Forge pushes
        "remote.origin.fetch": "+refs/heads/*:refs/remotes/origin/*",
        **(LFS_CONFIG if shutil.which("git-lfs") else {}),
    }
    for key, value in settings.items():
        section, *subsection, variable = key.split(".")
        yield f"[{' '.join([section, *map(json.dumps, subsection)])}]"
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


def _patterns(clone: Clone, commit: str, paths: Collection[str]) -> list[str]:
    """A folder in which nothing is tracked gets one pattern, since git tries each pattern on each file."""
    if not paths:
        return []
    with objects_of(clone.git) as objects:
        tracked = {folder for path in objects.files(commit) for folder in PurePosixPath(path).parents}
    tops = {
        str(next((folder for folder in reversed(path.parents) if folder not in tracked), path))
        for path in map(PurePosixPath, paths)
    }
    return sorted("/" + re.sub(r"[*?[\\ ]", r"\\\g<0>", top).replace("\n", "?") for top in tops)
