"""Splits a repository's shell scripts into commands, and judges which of them Forge may propose."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

FORBIDDEN = re.compile(
    r"""
    (?<![\w.-])(publish|deploy|sudo|docker|podman|kubectl|terraform|nodemon|codecov|coveralls)(?![a-z_])
    | (?<![\w./-])((semantic-)?release(-it)?|upload|watch|ptw|gh|aws|ssh|scp|apt|apt-get|brew)(\s|$)
    | \bgit\ (push|tag|commit)\b
    | --watch(All)?(?![\w-]|[=\ ]false) | --looponfail | \b(tsc|mocha|rollup|webpack|vitest|ava)\b[^&|;]*\ -w\b
    | \bsecrets\. | \$[{(]?\w*(TOKEN|SECRET|PASSWORD|API_KEY)
    | \b(npm|pnpm|bun)\b[^&|;]*\ (-g|--global)\b | \b(npm|yarn|pnpm)\ (link|global)\b | \bcorepack\ enable
    | \b(gem|pipx|conda)\ install | \binstall\b[^&|;]*\ --(user|system|break-system-packages)\b
    """,
    re.VERBOSE,
)
REWRITES_FILES = re.compile(r"--(fix|write|apply)(?![\w-])|\bprettier\b[^&|;]* -w\b")
NOT_PLAIN = re.compile(r"[$`|;<>&{}\n]")
NOISE = re.compile(r"PIP_|UV_|TOX|COVERAGE|CI$|PATH$|HOME$|\w*(COLOR|TOKEN|PASSWORD|_URL|_HOST|_VERSION)")
ASSIGNMENTS = r"(?:\w+=\S* +)*"


@dataclass(frozen=True)
class Job:
    """Commands that a project runs one after the other: a job in CI, a tox environment or a nox session."""

    commands: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    pythons: tuple[str, ...] = ()  # the versions that it runs on

    def find(self, pattern: str) -> str:
        """The first command that starts like `pattern`, and can be a gate as it stands."""
        starts = re.compile(rf"{ASSIGNMENTS}(?:{pattern})(?!\S)").match
        return next((line for line in self.commands if starts(line) and is_plain(line) and is_allowed([line])), "")

    def with_env(self, command: str) -> str:
        names = [name for name in self.env if re.fullmatch(r"[A-Z]\w*", name) and not NOISE.match(name)]
        settings = [f"{name}={shlex.quote(self.env[name])}" for name in names if is_plain(self.env[name])]
        return " ".join([*settings, command])


def first(jobs: Iterable[Job], pattern: str) -> str:
    return next(filter(None, (job.find(pattern) for job in jobs)), "")


def split(script: str) -> list[str]:
    """A script's commands, up to the first that leaves the folder."""
    found = []
    for line in re.split(r"\n|&&", script.replace("\\\n", " ")):
        command = " ".join(re.sub(r"(^|\s)#.*", "", line).split())
        if re.match(r"\(?(cd|pushd) ", command):
            break
        found.append(command)
    return list(filter(None, found))


def words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []


def is_plain(command: str) -> bool:
    """Whether it needs no variable, pipe or substitution from where it was found."""
    return not NOT_PLAIN.search(command) and bool(words(command))


def is_allowed(commands: Iterable[str]) -> bool:
    """False if any publishes, deploys, watches, needs a secret, Docker or root, or installs for the whole machine."""
    return not any(FORBIDDEN.search(re.sub(r"\becho [^&|;$`]*", "", command)) for command in commands)


def only_checks(commands: Iterable[str]) -> bool:
    return not any(map(REWRITES_FILES.search, commands))
