"""A change, file by file."""

import tempfile
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import groupby
from pathlib import PurePosixPath

from agents.clone import Clone
from agents.git import printable

LARGEST_FILE_BYTES = 2_000_000
MOST_LINES = 200_000
GENERATED = (
    *("*.lock", "*.lockb", "*.lockfile", "*-lock.json", "*-lock.yaml", "*.lock.json", "npm-shrinkwrap.json", "go.sum"),
    *("*.min.js", "*.min.css", "*.js.map", "*.css.map", "*_pb2.py", "*_pb2_grpc.py", "*.pb.go"),
)


@dataclass(frozen=True)
class FileChange:
    path: str
    added: int
    removed: int
    patch: str | None  # None when it is too large to read
    generated: bool


def changed_files(clone: Clone, base: str, head: str) -> list[FileChange]:
    """What `head` changes since it left `base`."""
    git = clone.git.but({"core.bigFileThreshold": str(LARGEST_FILE_BYTES)})
    diff = ("diff", "--find-renames", "--no-ext-diff", "--no-textconv", f"{base}...{head}")
    fields, rows = iter(git.names(*diff, "--numstat")), []
    for entry in fields:
        added, removed, path = entry.split("\t", 2)
        if not path:  # a rename: the old and the new path follow
            _, path = next(fields), next(fields)
        rows.append((path, added, removed))

    too_long = sum(int(count) for _, *counts in rows for count in counts if count != "-") > MOST_LINES
    patches = [None] * len(rows) if too_long else _split(git(*diff))
    marked = _marked_as_generated(clone, base, [path for path, *_ in rows])
    changes = []
    for (path, added, removed), patch in zip(rows, patches, strict=True):
        generated = path in marked or any(fnmatch(PurePosixPath(path).name, pattern) for pattern in GENERATED)
        if added == "-":  # binary, or too large for git to look at
            size = int(git.attempt("cat-file", "-s", f"{head}:{path}").stdout or 0)
            changes.append(FileChange(printable(path), 0, 0, patch if size < LARGEST_FILE_BYTES else None, generated))
        else:
            changes.append(FileChange(printable(path), int(added), int(removed), patch, generated))
    return changes


def _split(diff: str) -> list[str]:
    sections = [f"diff --git {section}" for section in printable(f"\n{diff}").split("\ndiff --git ")[1:]]
    # A file that became a link has two sections under one header.
    return ["\n".join(same) for _, same in groupby(sections, key=lambda section: section.partition("\n")[0])]


def _marked_as_generated(clone: Clone, base: str, paths: list[str]) -> set[str]:
    """By the base's .gitattributes: a change cannot hide its own files from the reviewer."""
    with tempfile.TemporaryDirectory() as folder:
        git = clone.git.but(GIT_INDEX_FILE=f"{folder}/index")
        git("read-tree", base)
        answer = git("check-attr", "--cached", "-z", "--stdin", "linguist-generated", stdin="\0".join(paths))
    fields = answer.split("\0")
    return {path for path, value in zip(fields[::3], fields[2::3], strict=False) if value in ("set", "true")}


def files_with_markers(clone: Clone, tree: str, paths: list[str]) -> list[str]:
    done = clone.git.attempt("grep", "-lzE", r"^(<{7}|>{7})( |$)", tree, "--", *paths) if paths else None
    return [printable(name.partition(":")[2]) for name in done.stdout.split("\0") if name] if done else []
