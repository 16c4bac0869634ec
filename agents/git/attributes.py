"""A tree's .gitattributes files: whether they ask for Git LFS, and how they have files merged."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from agents.git.objects import LINK, Entry, Objects, objects_of
from agents.git.runner import Git

LFS_RULE = re.compile(rb"^[^#\n]*filter=lfs", re.MULTILINE)
MARKER_SIZE = re.compile(rb"[ \t]conflict-marker-size=\S*")
LONGEST_RULE = 2048  # git ignores a longer line


def has_lfs_rule(objects: Objects, tree: str) -> bool:
    for entry in _files(objects, tree).values():
        seen = b""
        for chunk in objects.chunks(entry.id):
            if LFS_RULE.search(seen := seen[-LONGEST_RULE:].rpartition(b"\n")[2] + chunk):
                return True
    return False


@contextmanager
def with_merge_rules(git: Git, tree: str) -> Iterator[Git]:
    """A git that merges by the tree's rules, which it reads from a work tree that holds nothing else.

    A driver's program can come only from git's config, which names none. So only git's built-in ones apply.
    """
    with objects_of(git) as objects:
        files = {path: objects.read(entry) or b"" for path, entry in _files(objects, tree).items()} if tree else {}
    if not files:
        yield git
        return
    with tempfile.TemporaryDirectory() as name:
        for path, rules in files.items():
            (file := Path(name, path)).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(MARKER_SIZE.sub(b"", rules))  # Forge knows conflict markers by their usual size
        yield replace(git, folder=Path(name)).with_settings(GIT_WORK_TREE=name)


def _files(objects: Objects, tree: str) -> dict[str, Entry]:
    """A crafted tree can have a folder named "..", which git would never check out."""
    named = ((path, entry) for path, entry in objects.files(tree).items() if path.endswith(".gitattributes"))
    return {
        path: entry
        for path, entry in named
        if Path(path).name == ".gitattributes" and not {"..", ""} & set(path.split("/"))
        if entry.is_blob and entry.mode != LINK
    }
