"""Builds a sandbox's view of the file system, as arguments for bubblewrap."""

import os
from collections.abc import Iterator
from pathlib import Path

HIDE, READ, WRITE = "--tmpfs", "--ro-bind", "--bind"


class Mounts:
    """Starts from a read-only system. The rule for the deepest path wins, and for one path the last rule."""

    def __init__(self) -> None:
        self._rules: dict[Path, str] = {}
        self._links: dict[Path, Path] = {}
        self._substitutes: dict[Path, Path] = {}

    def hide(self, path: Path) -> None:
        if _exists(path.absolute()) and (real := path.resolve()) != Path("/"):
            self._rules[real] = HIDE

    def show(self, path: Path, *, writable: bool = False) -> None:
        if _exists(path):
            self._rules[path.resolve()] = WRITE if writable else READ
            self._links.update(_links_on_the_way(path))

    def substitute(self, shown: Path, other: Path) -> None:
        """A file that is shown gets the content of another."""
        self._substitutes[shown.resolve()] = other

    def reveal(self, path: Path) -> bool:
        """Makes a path readable if it lies inside a hidden folder. It never uncovers such a folder itself."""
        if not _exists(path):
            return False
        self._links.update(_links_on_the_way(path))
        real = path.resolve()
        if real in self._rules or not self._is_hidden(real):
            return False
        self._rules[real] = READ
        return True

    def arguments(self) -> list[str]:
        arguments = [READ, "/", "/", "--dev", "/dev", "--proc", "/proc"]
        for path, rule in sorted(self._rules.items()):
            if rule != HIDE:
                arguments += [rule, str(self._substitutes.get(path, path)), str(path)]
            else:
                arguments += [HIDE, str(path)] if path.is_dir() else ["--dev-bind", os.devnull, str(path)]
        for link, target in self._links.items():
            if self._is_hidden(link):
                arguments += ["--symlink", str(target), str(link)]
        return arguments

    def in_memory(self) -> list[Path]:
        """The folders that a command can fill with files that take up memory."""
        return [Path("/dev"), *(path for path, rule in self._rules.items() if rule == HIDE and path.is_dir())]

    def _is_hidden(self, path: Path) -> bool:
        return next((self._rules[parent] for parent in path.parents if parent in self._rules), READ) == HIDE


def _exists(path: Path) -> bool:
    return path.is_absolute() and os.access(path, os.F_OK)


def _links_on_the_way(path: Path) -> Iterator[tuple[Path, Path]]:
    """Mounts go on real paths, so the symlinks that lead there from a hidden folder have to be made again."""
    for step in (path, *path.parents):
        if step.is_symlink():
            folder, target = step.parent.resolve(), step.readlink()
            yield folder / step.name, target
            yield from _links_on_the_way(folder / target)
