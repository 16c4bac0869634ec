"""The two values of PATH in a sandbox: one for a project's commands, and one that a repository cannot add to."""

import os
import re
import shlex
import shutil
from pathlib import Path

from agents.sandbox import toolchains

CHECKOUT_FOLDERS = (".venv/bin", "node_modules/.bin")
FORGE_PROGRAMS = Path(__file__).with_name("bin")
BUILTINS = ("[", "cd", "command", "echo", "false", "kill", "printf", "pwd", "read", "test", "time", "true")
FIRST_WORD = re.compile(r"""\s*(?:\w+=(?:[^\s'"]|'[^']*'|"[^"]*")*\s+)*('[^']*'|"[^"$`]*"|[\w./+@-]+)(?![^\s;|&<>])""")


def with_checkout(path: str, workdir: Path, tools: Path) -> str:
    """The checkout's programs come first. pyenv's inactive Pythons come last, for a project that needs a newer one."""
    first = [*(workdir.resolve() / folder for folder in CHECKOUT_FOLDERS), tools / "bin", FORGE_PROGRAMS]
    return os.pathsep.join([*_entries(first), path, *_entries(toolchains.pyenv_pythons())])


def without_checkout(path: str) -> str:
    """An empty or relative entry would be looked up in the checkout."""
    return os.pathsep.join(entry for entry in path.split(os.pathsep) if entry.startswith("/")) or os.defpath


def pinned(command: str, path: str) -> str:
    """A shell command whose program, and that program's interpreter, are those on `path` whatever PATH it runs with."""
    word = FIRST_WORD.match(command)
    name = word[1].strip("'\"") if word else ""
    if not word or name in BUILTINS or ("/" in name and not name.startswith("/")):
        return command
    if not (program := shutil.which(name, path=path)):
        return command
    return command[: word.start(1)] + shlex.join([*_env_interpreter(program, path), program]) + command[word.end(1) :]


def _env_interpreter(program: str, path: str) -> list[str]:
    """What a first line such as `#!/usr/bin/env node` would look up on PATH, with its options."""
    words = [word for word in toolchains.first_line(Path(program)) if word != "-S"]
    if len(words) < 2 or Path(words[0]).name != "env":
        return []
    start = next((place for place, word in enumerate(words) if place and "=" not in word), 0)
    found = shutil.which(words[start], path=path)
    return [*words[:start], found, *words[start + 1 :]] if start and found else []


def _entries(folders: list[Path]) -> list[str]:
    return [str(folder) for folder in folders if os.pathsep not in str(folder)]  # PATH has no way to quote one
