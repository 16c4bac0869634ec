"""A commit's files as a checkout would show them, except that no link leads out of the repository."""

import posixpath
from collections.abc import Iterator

from agents.git.objects import LINK, Objects
from agents.git.runner import printable

MOST_LINKS = 8


class Tree:
    def __init__(self, objects: Objects, commit: str) -> None:
        self._objects, self._entries = objects, objects.files(commit)
        self.paths = self._entries.keys()
        self.consulted: set[str] = set()  # every path that was looked for, with the links on the way to it
        self.listed: set[str] = set()  # every folder whose files were asked for, ending in a slash

    def real(self, path: str) -> str | None:
        """The path without links. None if it leaves the repository."""
        for _ in range(MOST_LINKS):
            parts = (path := posixpath.normpath(path)).split("/")
            if parts[0] in ("", "..", "~"):
                return None
            starts = ("/".join(parts[:end]) for end in range(1, len(parts) + 1))
            link = next((start for start in starts if start in self.paths and self._entries[start].mode == LINK), None)
            self.consulted.add(link or path)
            if not link:
                return path
            target = (self._objects.read(self._entries[link]) or b"").decode(errors="replace")
            path = posixpath.join(posixpath.dirname(link), target) + path.removeprefix(link)
        return None

    def content(self, path: str) -> bytes | None:
        """None if there is no such file, or it is too large."""
        entry = self._entries.get(self.real(path) or "")
        return self._objects.read(entry) if entry and entry.is_blob else None

    def text(self, path: str) -> str:
        return printable((self.content(path) or b"").decode("utf-8-sig", errors="replace")).replace("\r\n", "\n")

    def is_executable(self, path: str) -> bool:
        return self._entries[self.real(path) or ""].mode == "100755"

    def under(self, folder: str, links_left: int = 2) -> Iterator[str]:
        """The files in a folder, by their paths inside it."""
        if not (real := self.real(folder)):
            return
        self.listed.add(f"{real}/")
        for path in [path for path in self.paths if path.startswith(f"{real}/")]:
            inside = path.removeprefix(f"{real}/")
            if self.real(path) in self.paths:
                yield inside
            elif links_left:
                yield from (f"{inside}/{deeper}" for deeper in self.under(path, links_left - 1))
