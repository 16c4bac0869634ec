"""Which paths differ between trees, their patches, and Forge's one parser of a patch."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from agents.git.objects import ABSENT, FOLDER, Entry, objects_of
from agents.git.runner import Git

DIFF_TREE = ("diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none")
# With --text, every line of content has a sign before it, so none is hidden and none can pass for a header.
AS_TEXT = ("--patch", "--text", "--no-ext-diff", "--no-textconv")
RECORD = re.compile(r"(?:([0-9a-f]+)\0)*:+([0-9a-f ]+) (?:R\d+\0([^\0]+)|[A-Z]+)\0([^\0]+)\0")
HUNK_HEADING = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
NO_ENTRY = Entry(ABSENT, "0" * 40)


@dataclass(frozen=True)
class Difference:
    """One file of a change. Its names are git's own, which may not be printable."""

    path: str
    old_path: str
    parents: tuple[Entry, ...]  # a merge commit has several
    after: Entry
    commit: str = ""

    @property
    def before(self) -> Entry:
        return self.parents[0]

    @property
    def changes_type(self) -> bool:
        return len({self.before.mode[:2], self.after.mode[:2]} - {"00"}) > 1


@dataclass(frozen=True)
class FileHeader:
    """The lines of a patch from `diff --git` to the first hunk. A file that changes its type has two headers."""

    lines: list[str]


@dataclass(frozen=True)
class Hunk:
    heading: str  # the line that starts with @@
    old_start: int
    new_start: int
    lines: list[tuple[str, str]]  # each line's sign and text. The sign of "No newline at end of file" is a backslash.


def differences(git: Git, old: str, new: str) -> list[Difference]:
    """The files that differ between two trees. No file is opened, so a rename is a deletion and an addition."""
    found, pending = [], [("", [old], [new])]
    with objects_of(git) as objects:
        while pending:
            prefix, old_trees, new_trees = pending.pop()
            before, after = ({row for tree in side for row in objects.entries(tree)} for side in (old_trees, new_trees))
            # A tree that was made by hand can hold a name twice, and neither entry may hide the other.
            changed: dict[tuple[str, bool], tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
            for side, rows in enumerate((before - after, after - before)):
                for name, entry in rows:
                    changed[prefix + name, entry.mode == FOLDER][side].append(entry)
            for (path, is_folder), (olds, news) in changed.items():
                if is_folder:
                    pending.append((f"{path}/", [entry.id for entry in olds], [entry.id for entry in news]))
                else:
                    found += [Difference(path, path, (a,), b) for a, b in zip_longest(olds, news, fillvalue=NO_ENTRY)]
    return sorted(found, key=lambda difference: os.fsencode(difference.path))


def differences_in(git: Git, commits: Sequence[str]) -> list[Difference]:
    """What each commit changes. Of a merge, the files that differ from all of its parents."""
    asked = "".join(f"{commit}\n" for commit in commits)
    output = git(*DIFF_TREE, "--no-renames", "--stdin", "--root", "-c", stdin=asked) if commits else ""
    return _parse(output)[0]


def patches(git: Git, old: str, new: str) -> Iterator[tuple[Difference, str]]:
    """Each file's patch. Git loads every file that differs, so leave the large ones out of the trees first."""
    found, rest = _parse(git(*DIFF_TREE, "--find-renames", *AS_TEXT, old, new))
    sections = iter(re.split(r"\n(?=diff --git )", rest.removeprefix("\0")))
    for difference in found:
        # A file that became a link or a submodule is printed as a deletion and then an addition.
        yield difference, f"{next(sections)}\n{next(sections)}" if difference.changes_type else next(sections)


def _parse(output: str) -> tuple[list[Difference], str]:
    """The records at the start of `diff-tree --raw` output, and the text that follows them."""
    found, position, commit = [], 0, ""
    while record := RECORD.match(output, position):
        position, commit, facts = record.end(), record[1] or commit, record[2].split()
        *parents, after = map(Entry, facts[: len(facts) // 2], facts[len(facts) // 2 :])
        found.append(Difference(record[4], record[3] or record[4], tuple(parents), after, commit))
    return found, output[position:]


def parse_patch(patch: str) -> Iterator[FileHeader | Hunk]:
    """The parts of one file's patch, in order."""
    for part in re.split(r"\n(?=@@ |diff --git )", patch.rstrip("\n")):
        first, *rest = part.split("\n")
        if start := HUNK_HEADING.match(first):
            yield Hunk(first, int(start[1]), int(start[2]), [(line[:1] or " ", line[1:]) for line in rest])
        else:
            yield FileHeader([first, *rest])


def file_headers(patch: str) -> list[FileHeader]:
    return [part for part in parse_patch(patch) if isinstance(part, FileHeader)]


def hunks(patch: str) -> Iterator[Hunk]:
    return (part for part in parse_patch(patch) if isinstance(part, Hunk))


def lines_with(sign: str, patch: str) -> list[str]:
    """The text of the added (+) or the removed (-) lines."""
    return [text for hunk in hunks(patch) for its_sign, text in hunk.lines if its_sign == sign]
