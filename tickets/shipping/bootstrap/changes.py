"""A bootstrap plan as data. The dry run shows it, and applying it makes exactly its changes."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum

from tickets.hosts.base import Pull

BRANCH = "forge/bootstrap"


@dataclass(frozen=True)
class CreateBranch:
    name: str
    commit: str


@dataclass(frozen=True)
class ChangeSettings:
    values: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class CreateLabels:
    names: tuple[str, ...]


@dataclass(frozen=True)
class AddFile:
    path: str
    text: str


@dataclass(frozen=True)
class Propose:
    """Pushes the files, and opens the pull request unless it is open."""

    base: str
    parent: str
    lease: str  # where the branch is now; empty if there is none
    files: tuple[AddFile, ...]
    description: str


@dataclass(frozen=True)
class Protect:
    branch: str
    checks: tuple[str, ...]


@dataclass(frozen=True)
class Follow:
    """Has Forge follow the pull request through CI to its merge."""

    pull: Pull | None  # None for the pull request that is about to be opened


Change = CreateBranch | ChangeSettings | CreateLabels | AddFile | Propose | Protect | Follow


class State(StrEnum):
    TO_DO = "to do"
    IN_PLACE = "in place"
    SKIPPED = "skipped"
    FOR_YOU = "for you"


@dataclass(frozen=True)
class Item:
    state: State
    text: str
    change: Change | None = None


def to_do(text: str, change: Change) -> Item:
    return Item(State.TO_DO, text, change)


@dataclass(frozen=True)
class BootstrapPlan:
    items: tuple[Item, ...]

    @property
    def changes(self) -> list[Change]:
        return [item.change for item in self.items if item.change]

    @property
    def digest(self) -> str:
        """A hash of what the owner is shown, so that applying can refuse a plan that has changed since."""
        shown = [(item.text, item.change if isinstance(item.change, AddFile) else None) for item in self.items]
        return hashlib.sha256(repr(shown).encode()).hexdigest()
