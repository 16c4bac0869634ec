"""A monorepo's packages, and whether a change stays inside those that its ticket names."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tickets.core.evidence import Paths

USUAL_FOLDER = "packages"
DOCUMENTATION = Paths(("*.md", "*.mdx", "*.markdown", "*.rst", "*.adoc", "README*", "CHANGELOG*", "**/docs/**/*.txt"))


@dataclass(frozen=True)
class PackageGate:
    name: str
    folder: str
    written: str

    @property
    def command(self) -> str:
        """The gate's command, written to run from the repository's root."""
        return f"cd {shlex.quote(f'./{self.folder}')} && {self.written}"


class Packages:
    """Names compare without case."""

    def __init__(self, folders: Mapping[str, str]) -> None:
        self.folders = {name.casefold(): folder for name, folder in folders.items()}

    def folder_of(self, name: str) -> str:
        return self.folders.get(name.casefold(), f"{USUAL_FOLDER}/{name}")

    def holding(self, path: str) -> str:
        """The innermost package that holds a file; empty for a file outside them all."""
        inside = [(len(folder), name) for name, folder in self.folders.items() if path.startswith(f"{folder}/")]
        if inside:
            return max(inside)[1]
        parts = path.split("/")
        return parts[1].casefold() if len(parts) > 2 and parts[0] == USUAL_FOLDER else ""

    def outside(self, scope: Iterable[str], paths: Iterable[str]) -> list[str]:
        """The files that belong to other packages. With no scope, there are no others."""
        allowed = {name.casefold() for name in scope}
        return sorted({path for path in paths if allowed and self.holding(path) not in {*allowed, ""}})


def scope_of(labels: Iterable[str]) -> list[str]:
    """GitLab writes a scoped label with two colons."""
    return [found[1] for label in labels if (found := re.fullmatch(r"(?i)pkg::? *(\S.*)", label.strip()))]
