"""The agent CLIs that Forge can drive. To add one, implement `Agent` in a file of its own and list it here."""

from collections.abc import Callable
from dataclasses import dataclass

from agents.cli.claude import Claude
from agents.cli.codex import Codex
from agents.cli.command import Command
from agents.interface import Agent


@dataclass(frozen=True)
class Options:
    claude_bin: str
    command: str


AGENTS: dict[str, Callable[[Options], Agent]] = {
    "claude": lambda options: Claude(options.claude_bin),
    "codex": lambda options: Codex(),
    "command": lambda options: Command(options.command),
}


def make_agent(name: str, *, claude_bin: str, command: str) -> Agent:
    if name not in AGENTS:
        raise ValueError(f"There is no agent named {name!r}. Choose one of: {', '.join(AGENTS)}.")
    return AGENTS[name](Options(claude_bin, command))
