"""Reads what `git diff-tree` prints: which paths differ, and their patches."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest

from agents.git.objects import ABSENT, FOLDER, Entry, objects_of
from agents.git.runner import Git

DIFF_TREE = ("diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none")
# With --text, every line of content has a sign before it, so none is hidden and none can pass for a header.
AS_TEXT = ("--patch", "--text", "--no-ext-diff", "--no-textconv")
RECORD = re.compile(r"(?:([0-9a-f]+)\0)*:+([0-9a-f ]+) (?:R\d+\0([^\0]+)|[A-Z]+)\0([^\0]+)\0")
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


def differences(git: Git, old: str, new: str) -> list[Difference]:
    """Opens no file, and so sees a rename as a deletion and an addition."""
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
    """Git loads every file that differs, so leave the large ones out of the trees first."""
    found, rest = _parse(git(*DIFF_TREE, "--find-renames", *AS_TEXT, old, new))
    sections = iter(re.split(r"\n(?=diff --git )", rest.removeprefix("\0")))
    for difference in found:
        # A file that became a link or a submodule is printed as a deletion and then an addition.
        yield difference, f"{next(sections)}\n{next(sections)}" if difference.changes_type else next(sections)


def _parse(output: str) -> tuple[list[Difference], str]:
    """The records at the start, and what follows them."""
    found, position, commit = [], 0, ""
    while record := RECORD.match(output, position):
        position, commit, facts = record.end(), record[1] or commit, record[2].split()
        *parents, after = map(Entry, facts[: len(facts) // 2], facts[len(facts) // 2 :])
        found.append(Difference(record[4], record[3] or record[4], tuple(parents), after, commit))
    return found, output[position:]


def runs(patch: str) -> Iterator[tuple[str, list[str]]]:
    """Each run of added (+), removed (-) or unchanged lines, with its sign."""
    for section in patch.split("\ndiff --git "):
        hunks = section.partition("\n@@")[2].replace("\n\\ No newline at end of file", "\0no newline")
        for sign, lines in groupby(hunks.split("\n")[1:], key=lambda line: line[:1]):
            if sign != "@":
                yield sign, list(lines)
