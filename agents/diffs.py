"""A change, file by file."""

import re
from collections.abc import Iterator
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
    old_path: str  # the same, unless it was renamed
    deleted: bool
    added: int
    removed: int
    patch: str | None  # None when it is too large to read
    generated: bool


def changed_files(clone: Clone, fork: str, head: str) -> list[FileChange]:
    """What a commit or a tree changes since `fork`, where it left its base."""
    git = clone.git.but({"core.bigFileThreshold": str(LARGEST_FILE_BYTES)})
    diff = ("diff", "--find-renames", "--no-ext-diff", "--no-textconv", fork, head)
    fields, rows = iter(git.names(*diff, "--numstat")), []
    for entry in fields:
        added, removed, path = entry.split("\t", 2)
        old_path, path = (path, path) if path else (next(fields), next(fields))
        rows.append((path, old_path, added, removed))

    too_long = sum(int(count) for row in rows for count in row[2:] if count != "-") > MOST_LINES
    patches: list[str | None] = [None] * len(rows) if too_long else [*_split(git(*diff))]
    deleted = set(git.names(*diff, "--name-only", "--diff-filter=D"))
    marked = _marked_as_generated(clone, fork, [row[0] for row in rows])
    changes = []
    for (path, old_path, added, removed), patch in zip(rows, patches, strict=True):
        generated = path in marked or any(fnmatch(PurePosixPath(path).name, pattern) for pattern in GENERATED)
        if added == "-":  # binary, or too large for git to look at
            size = int(git.attempt("cat-file", "-s", f"{head}:{path}").stdout or 0)
            added, removed, patch = "0", "0", patch if size < LARGEST_FILE_BYTES else None
            if patch and size and _is_mostly_text(git("cat-file", "blob", f"{head}:{path}")):
                patch = printable(clone.git(*diff, "--text", "--", path))
        names = printable(path), printable(old_path)
        changes.append(FileChange(*names, path in deleted, int(added), int(removed), patch, generated))
    return changes


def changed_paths(clone: Clone, fork: str, head: str) -> list[str]:
    """A renamed file is there under both names."""
    return clone.git.names("diff", "--no-renames", "--name-only", fork, head)


def added_text(clone: Clone, fork: str, head: str) -> Iterator[tuple[str, int, str]]:
    """Each run of new lines, in binary files too: its file, its first line's number, and its text."""
    diff = ("diff", "--find-renames", "--no-ext-diff", "--no-textconv", fork, head)
    patches = _split(clone.git(*diff, "--text", "--unified=0"))
    for path, patch in zip(clone.git.names(*diff, "--name-only"), patches, strict=True):
        _, *hunks = re.split(r"(?m)^@@ -\S+ \+(\d+).*\n", patch)
        for first_line, hunk in zip(hunks[::2], hunks[1::2], strict=True):
            yield printable(path), int(first_line), "\n".join(re.findall(r"(?m)^\+(.*)", hunk))


def _is_mostly_text(content: str) -> bool:
    """One NUL makes a script binary to git, and would hide it from the reviewer."""
    return sum(character.isprintable() or character.isspace() for character in content) > 0.8 * len(content)


def _split(diff: str) -> list[str]:
    sections = [f"diff --git {section}" for section in printable(f"\n{diff}").split("\ndiff --git ")[1:]]
    # A file that became a link has two sections under one header.
    return ["\n".join(same) for _, same in groupby(sections, key=lambda section: section.partition("\n")[0])]


def _marked_as_generated(clone: Clone, base: str, paths: list[str]) -> set[str]:
    """By the base's .gitattributes: a change cannot hide its own files from the reviewer."""
    with clone.index_of(base) as git:
        answer = git("check-attr", "--cached", "-z", "--stdin", "linguist-generated", stdin="\0".join(paths))
    fields = answer.split("\0")
    return {path for path, value in zip(fields[::3], fields[2::3], strict=False) if value in ("set", "true")}


def files_with_markers(clone: Clone, tree: str, paths: list[str]) -> list[str]:
    done = clone.git.attempt("grep", "-lzE", r"^(<{7}|>{7})( |$)", tree, "--", *paths) if paths else None
    return [printable(name.partition(":")[2]) for name in done.stdout.split("\0") if name] if done else []
