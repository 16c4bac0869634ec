"""Proposes lint, test and build commands from the files at a repository's root."""

import json
import re
from collections.abc import Callable

Read = Callable[[str], str | None]

NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
PYTHON_LOCKS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", "pdm.lock": "pdm run "}
PYTHON_FILES = (
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "tox.ini",
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
)
BY_MANIFEST = {
    "Cargo.toml": ["cargo test"],
    "go.mod": ["go vet ./...", "go test ./..."],
    "mix.exs": ["mix test"],
    "Package.swift": ["swift test"],
    ".rspec": ["bundle exec rspec"],
}


def propose_gates(read: Read) -> list[str]:
    """`read` gives a file's text, or None. If a Makefile runs the tests, only its targets are proposed."""
    make = _make(read)
    if {"make test", "make check"}.intersection(make):
        return make
    others = [gate for manifest, gates in BY_MANIFEST.items() if read(manifest) is not None for gate in gates]
    return [*make, *_node(read), *_python(read), *_jvm(read), *others]


def _make(read: Read) -> list[str]:
    text = read("GNUmakefile") or read("Makefile") or read("makefile") or ""
    targets = {name for rule in re.findall(r"^(\w[\w ./-]*):(?!:*=)", text, re.MULTILINE) for name in rule.split()}
    wanted = ("lint", "typecheck", "test" if "test" in targets else "check", "build")
    return [f"make {target}" for target in wanted if target in targets]


def _node(read: Read) -> list[str]:
    try:
        package = json.loads((read("package.json") or "").removeprefix("\ufeff"))
        scripts = dict(package["scripts"])
    except (ValueError, KeyError, TypeError):
        return []
    manager = str(package.get("packageManager")).partition("@")[0]
    if manager not in ("npm", *NODE_LOCKS.values()):
        manager = _first_present(read, NODE_LOCKS, "npm")
    if "no test specified" in str(scripts.get("test")):  # the placeholder of `npm init`, which always fails
        del scripts["test"]
    return [f"{manager} run {name}" for name in ("lint", "typecheck", "test", "build") if scripts.get(name)]


def _python(read: Read) -> list[str]:
    text = "\n".join(read(name) or "" for name in PYTHON_FILES)

    def uses(tool: str, *own_files: str) -> bool:
        return bool(re.search(rf"\b{tool}\b", text)) or any(read(name) is not None for name in own_files)

    runner = _first_present(read, PYTHON_LOCKS, "")
    python = f"{runner}python" if runner else "python3"
    gates = [f"{runner}ruff check ."] if uses("ruff", "ruff.toml", ".ruff.toml") else []
    if uses("pytest", "pytest.ini", "conftest.py"):
        gates.append(f"{python} -m pytest")
    elif read("manage.py") is not None:
        gates.append(f"{python} manage.py test")
    return gates


def _jvm(read: Read) -> list[str]:
    if read("pom.xml") is not None:
        return [_first_present(read, {"mvnw": "./mvnw"}, "mvn") + " -B verify"]
    if any(read(f"{name}.gradle{suffix}") is not None for name in ("build", "settings") for suffix in ("", ".kts")):
        return [_first_present(read, {"gradlew": "./gradlew"}, "gradle") + " check"]
    return []


def _first_present(read: Read, by_file: dict[str, str], default: str) -> str:
    return next((value for name, value in by_file.items() if read(name) is not None), default)
