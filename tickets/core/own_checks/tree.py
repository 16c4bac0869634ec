"""A repository's files at one commit, and what a program reads of them."""

import json
import posixpath
import tomllib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

MOST_LINKS = 8


@dataclass(frozen=True)
class Tree:
    paths: Collection[str]
    links: Collection[str]
    content: Callable[[str], str]  # of one of `paths`; a link's is its target

    def __contains__(self, path: str) -> bool:
        return self.real(path) in self.paths

    def read(self, path: str) -> str:
        """Empty for a file that is not there."""
        return self.content(self.real(path)) if path in self else ""

    def real(self, path: str) -> str:
        """The path, with links followed."""
        for _ in range(MOST_LINKS):
            if (link := next((place for place in upwards(path) if place in self.links), None)) is None:
                break
            path = join(folder_of(link), self.content(link) + path.removeprefix(link))
        return path

    @cached_property
    def folders(self) -> set[str]:
        return {folder for parent in set(map(folder_of, self.paths)) for folder in upwards(parent)}

    def matching(self, pattern: str) -> list[str]:
        """The files and folders that a shell's pattern gives."""
        if not set(pattern) & set("*?["):
            return [pattern]
        found = (path for path in (*self.paths, *self.folders) if fnmatchcase(path, pattern))
        return sorted(path for path in found if "**" in pattern or path.count("/") == pattern.count("/"))

    def first(self, folders: Iterable[str], names: Collection[str]) -> str:
        return next((path for folder in folders for name in names if (path := join(folder, name)) in self), "")


@dataclass
class Usage:
    """What a program such as make takes from a tree for one call."""

    parts: dict[str, list[str]] = field(default_factory=dict)  # for each file, the pieces that bear on the call
    commands: list[tuple[str, str]] = field(default_factory=list)  # what it runs: a folder and a shell's command


def join(folder: str, path: str) -> str:
    """The root is the empty string."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def upwards(path: str) -> list[str]:
    """The path, then each folder above it, up to the root."""
    folders = [path]
    while folders[-1]:
        folders.append(folder_of(folders[-1]))
    return folders


def setting(path: str, text: str, *keys: str) -> Any:
    """A value in a JSON or TOML file, or None. Of a file that cannot be parsed, every value is its whole text."""
    try:
        value = (tomllib.loads if path.endswith(".toml") else json.loads)(text.lstrip("\ufeff")) if text else {}
    except (ValueError, RecursionError):
        return text
    return dig(value, *keys)


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else value if isinstance(value, str) else None
    return value
