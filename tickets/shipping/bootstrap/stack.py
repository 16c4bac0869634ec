"""What a repository's root files, and its gates, say about the tools that it needs."""

import re
from collections.abc import Collection, Mapping, Sequence

PYTHON = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")
GRADLE = ("build.gradle", "build.gradle.kts")
ECOSYSTEMS = {
    "npm": ("package.json",),
    "pip": PYTHON,
    "uv": ("uv.lock",),
    "bun": ("bun.lock",),
    "cargo": ("Cargo.toml",),
    "gomod": ("go.mod",),
    "bundler": ("Gemfile",),
    "composer": ("composer.json",),
    "maven": ("pom.xml",),
    "gradle": GRADLE,
    "mix": ("mix.exs",),
    "swift": ("Package.swift",),
    "docker": ("Dockerfile",),
}
REPLACED_BY = {"pip": "uv", "npm": "bun"}
RELEASE_TYPES = {
    "python": ("pyproject.toml", "setup.py"),
    "rust": ("Cargo.toml",),
    "go": ("go.mod",),
    "node": ("package.json",),
}
IMAGES = {
    "python:3": PYTHON,
    "rust:1": ("Cargo.toml",),
    "golang:1": ("go.mod",),
    "ruby:3": ("Gemfile",),
    "maven:3": ("pom.xml",),
    "gradle:jdk21": GRADLE,
    "node:lts": ("package.json",),
}
# Package managers that runners and images lack.
INSTALLERS = {
    "uv": "{python} install uv",
    "poetry": "{python} install poetry",
    "pdm": "{python} install pdm",
    "pnpm": "npm install --global pnpm",
    "bun": "npm install --global bun",
}


def _matching(table: Mapping[str, Sequence[str]], paths: Collection[str]) -> list[str]:
    return [name for name, files in table.items() if any(file in paths for file in files)]


def ecosystems(paths: Collection[str]) -> list[str]:
    """The package ecosystems that the files show, by Dependabot's names for them."""
    found = _matching(ECOSYSTEMS, paths)
    return [name for name in found if REPLACED_BY.get(name) not in found]


def release_type(paths: Collection[str]) -> str:
    return next(iter(_matching(RELEASE_TYPES, paths)), "simple")


def image(paths: Collection[str]) -> str:
    return next(iter(_matching(IMAGES, paths)), "buildpack-deps:stable")


def installs(commands: Sequence[str], python_installer: str) -> list[str]:
    programs = re.findall(r"(?:^|[;&|(])\s*(\w+) ", "\n".join(commands), re.MULTILINE)
    return [line.format(python=python_installer) for tool, line in INSTALLERS.items() if tool in programs]
