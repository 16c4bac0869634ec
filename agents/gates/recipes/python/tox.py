"""Reads tox's environments as jobs, so that their commands can run in the checkout's own virtualenv."""

import re
import shlex

from agents.gates.recipes.commands import Job, split
from agents.gates.recipes.repository import Repository, at, items, parse_ini, string, strings, table

SUBSTITUTIONS = (
    (r"\{posargs:([^{}]*)\}", r"\1"),
    (r"\{posargs\}|\{tty:[^{}]*\}|\[\]", ""),
    (r"\{env:\w+:([^{}]*)\}", r"\1"),
    (r"\{env_?python\}", "python"),
    (r"\{env_?bin_?dir\}/|\{(toxinidir|tox_root)\}/", ""),
    (r"\{(toxinidir|tox_root)\}", "."),
    (r"--(basetemp|junit-?xml)[= ]\S*\{\S*", ""),
)
CONDITION = re.compile(r"([\w!{},.-]+): +")


def jobs(repository: Repository) -> list[Job]:
    """The default environment comes first."""
    in_pyproject = at(repository.toml("pyproject.toml"), "tool", "tox")
    for ini in (
        repository.ini("tox.ini"),
        repository.ini("setup.cfg"),
        parse_ini(string(in_pyproject, "legacy_tox_ini")),
    ):
        if names := sorted(name for name in table(ini) if name.startswith("testenv")):
            return [_from_ini(ini, name) for name in names]
    toml = table(repository.toml("tox.toml")) or table(in_pyproject)
    return [_from_toml(env) for env in (table(toml, "env_run_base"), *table(toml, "env").values()) if env]


def _from_ini(ini: object, section: str) -> Job:
    def lines(*keys: str) -> list[str]:
        text = "\n".join(string(ini, section, key) for key in keys)
        text = re.sub(r"\{\[([^]]+)\](\w+)\}", lambda other: string(ini, other[1], other[2]), text)
        return list(filter(None, map(_unconditional, split(_substituted(text)))))

    deps = [re.sub(r"^(-[rce]) *", r"\1 ", line) for line in lines("deps")]
    install = _install(deps, ",".join(lines("extras")).split(","), lines("dependency_groups"))
    env = {
        name.strip(): value.strip() for name, _, value in (line.partition("=") for line in lines("setenv", "set_env"))
    }
    return Job((install, *([] if lines("changedir", "change_dir") else lines("commands"))), env)


def _from_toml(env: object) -> Job:
    commands = [
        _substituted(" ".join(word if "{" in word else shlex.quote(word) for word in _arguments(command)))
        for command in items(env, "commands")
    ]
    install = _install(strings(env, "deps"), strings(env, "extras"), strings(env, "dependency_groups"))
    variables = {name: string(env, "set_env", name) for name in table(env, "set_env")}
    return Job((install, *([] if at(env, "change_dir") else split("\n".join(commands)))), variables)


def _arguments(command: object) -> list[str]:
    """A table among a command's words stands for the user's arguments, and has their default."""
    return [word for item in items(command) for word in strings(item) or strings(item, "default")]


def _install(deps: list[str], extras: list[str], groups: list[str]) -> str:
    arguments = [word for dep in deps for word in (dep.split() if dep.startswith("-") else [dep])]
    arguments += [f"--extra={extra.strip()}" for extra in extras] + [f"--group={group}" for group in groups]
    return shlex.join(["pip", "install", *arguments])


def _substituted(text: str) -> str:
    for pattern, replacement in SUBSTITUTIONS:
        text = re.sub(pattern, replacement, text)
    return text


def _unconditional(line: str) -> str:
    """`py38: x` is for some environments only, and `!pypy: x` is for the usual one too."""
    if not (condition := CONDITION.match(line)):
        return line
    return line[condition.end() :] if all(factor.startswith("!") for factor in condition[1].split("-")) else ""
