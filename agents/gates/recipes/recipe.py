"""A recipe, and how to build one from commands or from other recipes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

STOP_ON_ERROR = "set -e"


@dataclass(frozen=True)
class Recipe:
    setup: str = ""  # one script for /bin/sh -c, run first in each new checkout
    gates: tuple[str, ...] = ()  # one-line commands, among them `test_command` whenever there is one
    test_command: str = ""  # the gate that runs the tests

    @property
    def setup_lines(self) -> list[str]:
        return [line for line in self.setup.splitlines() if line != STOP_ON_ERROR]


def recipe(setup: Iterable[str], test: str, *, before: Iterable[str] = (), after: Iterable[str] = ()) -> Recipe:
    """Empty lines and gates are left out."""
    lines = list(filter(None, setup))
    script = "\n".join([STOP_ON_ERROR, *lines] if len(lines) > 1 else lines)
    return Recipe(script, tuple(dict.fromkeys(filter(None, [*before, test, *after]))), test)


def merged(recipes: Sequence[Recipe]) -> Recipe:
    """Every setup and gate, with the first test command."""
    test = next((part.test_command for part in recipes if part.test_command), "")
    gates = tuple(dict.fromkeys(gate for part in recipes for gate in part.gates))
    return Recipe(recipe((line for part in recipes for line in part.setup_lines), test).setup, gates, test)
