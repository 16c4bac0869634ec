"""Reads a repository's files as people save them. A file that is missing or malformed reads as empty."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Collection

import yaml

LONGEST_YAML = 200_000  # PyYAML is slow, and no workflow is that long


class Repository:
    def __init__(self, paths: Collection[str], read: Callable[[str], str | None]) -> None:
        self.paths = frozenset(paths)
        self._read = read
        self._texts: dict[str, str] = {}
        self._parsed: dict[str, object] = {}

    def has(self, *paths: str) -> bool:
        return not self.paths.isdisjoint(paths)

    def matching(self, pattern: str) -> list[str]:
        return sorted(filter(re.compile(pattern).fullmatch, self.paths))

    def within(self, folder: str) -> "Repository":
        paths = [path.removeprefix(f"{folder}/") for path in self.paths if path.startswith(f"{folder}/")]
        return Repository(paths, lambda path: self._read(f"{folder}/{path}"))

    def text(self, *paths: str) -> str:
        """The files' texts, one after the other."""
        present = [path for path in paths if path in self.paths]
        for path in set(present) - self._texts.keys():
            text = (self._read(path) or "").removeprefix("\ufeff").replace("\0", "")
            self._texts[path] = re.sub(r"\r\n?", "\n", text)
        return "\n".join(self._texts[path] for path in present)

    def json(self, path: str) -> object:
        return self._parse(path, json.loads)

    def toml(self, path: str) -> object:
        return self._parse(path, tomllib.loads)

    def yaml(self, path: str) -> object:
        """Every value is text, so that the version 3.10 and the key `on` stay as they were written."""
        return self._parse(path, lambda text: yaml.load(text[:LONGEST_YAML], yaml.BaseLoader))

    def ini(self, path: str) -> object:
        return self._parse(path, parse_ini)

    def _parse(self, path: str, parser: Callable[[str], object]) -> object:
        if path not in self._parsed:
            try:
                self._parsed[path] = parser(self.text(path))
            except (ValueError, RecursionError, yaml.YAMLError):
                self._parsed[path] = None
        return self._parsed[path]


def parse_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError):  # configparser trips over a continued line that has no key
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def at(data: object, *keys: str) -> object:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def table(data: object, *keys: str) -> dict[str, object]:
    return dict(found) if isinstance(found := at(data, *keys), dict) else {}


def items(data: object, *keys: str) -> list[object]:
    """A list, where a single value counts as a list of one."""
    found = at(data, *keys)
    return list(found) if isinstance(found, list) else [] if found is None else [found]


def strings(data: object, *keys: str) -> list[str]:
    return [item for item in items(data, *keys) if isinstance(item, str)]


def string(data: object, *keys: str) -> str:
    return found if isinstance(found := at(data, *keys), str) else ""
