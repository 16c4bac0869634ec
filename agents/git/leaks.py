"""The credentials that a change would bring onto its base: in its files, and in the commits that land with it."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass

from agents.git.clone import Clone
from agents.git.diffs import FileChange
from agents.git.objects import ABSENT, Entry, Objects, objects_of
from agents.git.patches import Difference, differences, differences_in
from agents.git.runner import printable
from agents.secrets.detection import find_own_secrets, find_secrets

LARGEST_SCANNED_BYTES = 20_000_000
OVERLAP = 20_000  # between the pieces of a large file, so that no credential is cut in two
KEY_BODY = re.compile(r"[A-Za-z0-9+/]{40,}")


@dataclass(frozen=True)
class Leak:
    kind: str
    value: str
    line: int


def find_leaks(clone: Clone, fork: str, head: str, unscanned: Container[str], commits: Sequence[str] = ()) -> list[str]:
    """Where each credential is. `head` may be a tree. One that any of `commits` adds counts, even if removed later."""
    by_commit = defaultdict(list)
    for difference in differences_in(clone.git, commits):
        by_commit[difference.commit].append(difference)
    with objects_of(clone.git) as objects:
        scanner = _Scanner(objects, unscanned)
        net = list(scanner.added_by(differences(clone.git, fork, head)))
        locations = [f"{leak.kind} in {path}, line {leak.line}" for path, leak in net]
        reported = {(path, leak.value) for path, leak in net}
        for commit, found in by_commit.items():
            for path, leak in scanner.added_by(found):
                if (path, leak.value) not in reported:
                    reported.add((path, leak.value))
                    locations.append(f"{leak.kind} in {path}, line {leak.line}, in commit {commit[:8]}")
        for commit in commits:
            locations += [
                f"{leak.kind} in the message in commit {commit[:8]}" for leak in _scan(objects.chunks(commit))
            ]
    return list(dict.fromkeys(locations))


def too_large_to_scan(files: Iterable[FileChange]) -> list[str]:
    """The paths that `find_leaks` does not read."""
    return [file.path for file in files if file.size > LARGEST_SCANNED_BYTES]


class _Scanner:
    def __init__(self, objects: Objects, unscanned: Container[str]) -> None:
        self._objects, self._unscanned = objects, unscanned
        self._scanned: dict[str, list[Leak]] = {}

    def added_by(self, found: list[Difference]) -> Iterator[tuple[str, Leak]]:
        """A credential is not new if its file had it before, or a deleted file did, as in a rename."""
        deleted = [entry for difference in found if difference.after.mode == ABSENT for entry in difference.parents]
        moved = None
        for difference in found:
            path = printable(difference.path)
            if path in self._unscanned or not (leaks := self._leaks_in(difference.after)):
                continue
            moved = self._values_in(deleted) if moved is None else moved
            known = self._values_in(difference.parents)
            for leak in leaks:
                source = known if known[leak.value] > 0 else moved
                source[leak.value] -= 1
                if source[leak.value] < 0:
                    yield path, leak

    def _values_in(self, entries: Iterable[Entry]) -> Counter[str]:
        return Counter(leak.value for entry in entries for leak in self._leaks_in(entry))

    def _leaks_in(self, entry: Entry) -> list[Leak]:
        if entry.id not in self._scanned:
            is_readable = 0 < self._objects.size(entry) <= LARGEST_SCANNED_BYTES
            self._scanned[entry.id] = _scan(self._objects.chunks(entry.id)) if is_readable else []
        return self._scanned[entry.id]


def _scan(chunks: Iterable[bytes]) -> list[Leak]:
    leaks: list[Leak] = []
    piece, first_line = b"", 1
    for chunk in chunks:
        first_line += piece[:-OVERLAP].count(b"\n")
        piece = piece[-OVERLAP:] + chunk
        text = piece.decode(errors="replace")
        # A NUL ends a string in a binary, and stands between the letters in UTF-16.
        for reading in {text.replace("\0", " "), text.replace("\0", "")}:
            leaks += _leaks_in_text(reading, first_line)
    return sorted(set(leaks), key=lambda leak: (leak.line, leak.kind, leak.value))


def _leaks_in_text(text: str, line: int) -> Iterator[Leak]:
    position = 0
    for secret in sorted([*find_secrets(text), *find_own_secrets(text)], key=lambda secret: secret.start):
        line, position = line + text.count("\n", position, secret.start), secret.start
        # Every private key has the same heading, so its body tells one from another.
        body = KEY_BODY.findall(text, secret.end, secret.end + 300) if secret.kind == "Private Key" else []
        yield Leak(secret.kind, "".join([text[secret.start : secret.end], *body]), line)
