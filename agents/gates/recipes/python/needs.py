"""Chooses what to install for a Python project's checks, from its manifest and from how its own jobs install."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from agents.gates.recipes.commands import Job, words
from agents.gates.recipes.python.manifest import REQUIREMENT, Manifest, name_of
from agents.gates.recipes.repository import Repository

FOR_TESTS = re.compile(r"(unit-?)?test(s|ing)?|pytest")
FOR_DEVELOPMENT = re.compile(r"dev|devel|develop|development|local")
FOR_RUNNING = re.compile(r"|base|common|main")
INSTALL = re.compile(r"\b(?:pip3? install|uv sync|poetry install|pdm (?:install|sync)) ([^;|&]*?)(?: *[;|&]|$)")
OTHER_INDEX = re.compile(r"(^|\s)(-i|-f|--(extra-)?index-url|--find-links)\b")
EXTRA_OPTIONS, GROUP_OPTIONS = ("--extra", "--extras", "-E"), ("--group", "--with", "-G")
# Programs that CI installs for its own sake.
NOT_FOR_TESTS = re.compile(
    r"pip|wheel|build|twine|uv|poetry|pdm|pipenv|hatch|virtualenv|codecov|coveralls|[tn]ox(-.*)?"
)


@dataclass(frozen=True)
class Needs:
    extras: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()
    packages: frozenset[str] = frozenset()

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(
            self.extras | other.extras,
            self.groups | other.groups,
            self.files | other.files,
            self.packages | other.packages,
        )

    def __bool__(self) -> bool:
        return bool(self.extras or self.groups or self.files or self.packages)

    def provides(self, manifest: Manifest, package: str) -> bool:
        listed = [*self.packages, *manifest.dependencies]
        for lists, names in (
            (manifest.extras, self.extras),
            (manifest.groups, self.groups),
            (manifest.tool_groups, self.groups),
            (manifest.files, self.files),
        ):
            listed += [requirement for name in names for requirement in lists.get(name, [])]
        return package in map(name_of, listed)


def named_for(manifest: Manifest, purpose: re.Pattern[str]) -> Needs:
    """The extras, groups and requirements files whose names say that they are for this purpose."""
    return Needs(
        extras=frozenset(filter(purpose.fullmatch, manifest.extras)),
        groups=frozenset(filter(purpose.fullmatch, [*manifest.groups, *manifest.tool_groups])),
        files=frozenset(path for path in manifest.files if purpose.fullmatch(_purpose_of(path))),
    )


def of_job(repository: Repository, manifest: Manifest, job: Job) -> Needs:
    """What a job installs. Only the extras, groups and files that the project really has are kept."""
    extras, groups, files, packages = set[str](), set[str](), set[str](), set[str]()
    for command in job.commands:
        found = INSTALL.search(command) or re.match(r"uv run ((?:--(?:extra|group)[= ]\S+ |--[\w-]+ )*)", command)
        if not found or OTHER_INDEX.search(found[1]):
            continue
        arguments = [part for word in words(found[1]) for part in (word.split("=", 1) if word[:2] == "--" else [word])]
        for option, word in zip(["", *arguments], arguments, strict=False):
            if own := re.fullmatch(r"(?:-e)?\./?\[(.*)\]", word):
                extras.update(own[1].replace(" ", "").split(","))
            elif word == "--all-extras":
                extras.update(manifest.extras)
            elif option in EXTRA_OPTIONS:
                extras.update(word.split())
            elif option in GROUP_OPTIONS:
                groups.update(word.split(","))
                extras.update(word.split(",") if "pdm" in command else [])  # PDM calls an extra a group too
            elif re.fullmatch(r"-U?r|--requirement", option):
                files.add(word.removeprefix("./"))
            elif "pip" in found[0][:4] and _is_package(option, word):
                packages.add(word)
    return Needs(
        frozenset(extras.intersection(manifest.extras)),
        frozenset(groups.intersection([*manifest.groups, *manifest.tool_groups])),
        frozenset(files & repository.paths),
        frozenset(packages),
    )


def with_programs(repository: Repository, manifest: Manifest, needs: Needs, programs: Iterable[str]) -> Needs:
    """Adds each missing program by the smallest group, extra or file that has it, as the project chose its version."""
    sources = [
        *(
            (listed, Needs(groups=frozenset([name])))
            for name, listed in (manifest.tool_groups | manifest.groups).items()
        ),
        *((listed, Needs(extras=frozenset([name]))) for name, listed in manifest.extras.items()),
        *((listed, Needs(files=frozenset([name]))) for name, listed in manifest.files.items()),
    ]
    sources.sort(key=lambda source: len(source[0]))
    for program in programs:
        if not needs.provides(manifest, program):
            having = (source for listed, source in sources if program in map(name_of, listed))
            needs |= next(having, Needs(packages=frozenset([_as_in_pre_commit(repository, program)])))
    return needs


def _as_in_pre_commit(repository: Repository, program: str) -> str:
    hook = rf"/(?:mirrors-)?{program}(?:-pre-commit(?:-mirror)?)?(?:\.git)?['\"]?\s+rev:[^\n]*?[ v'\"](\d+\.\d+\.\d+)"
    found = re.search(hook, repository.text(".pre-commit-config.yaml"))
    return f"{program}=={found[1]}" if found else program


def _is_package(option: str, word: str) -> bool:
    is_options_value = option.startswith("-") and not re.fullmatch(r"-[Uqv]+|--(upgrade|quiet|pre|user|system)", option)
    is_file = word.endswith((".txt", ".whl", ".gz", ".toml"))
    return bool(REQUIREMENT.fullmatch(word)) and not (
        is_options_value or is_file or NOT_FOR_TESTS.fullmatch(name_of(word))
    )


def _purpose_of(path: str) -> str:
    """`dev` for requirements-dev.txt, dev_requirements.txt and requirements/dev.txt."""
    return re.sub(r"requirements(\.d)?|\.txt$", "", path).strip("/_.-")
