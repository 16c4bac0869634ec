"""Facts about a change that Forge establishes itself, whatever a model says."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from pathspec import GitIgnoreSpec


class Proof(StrEnum):
    PROVEN = "proven"
    NOT_PROVEN = "not proven"
    NO_TESTS = "no tests"
    NOT_RUN = "not run"


EXEMPTING_LABELS = ("docs", "chore", "refactor")
USUAL_TEST_PATHS = (
    *("test/", "tests/", "__tests__/", "spec/", "testdata/", "e2e/", "Tests/", "*.Tests/"),
    *("test_*", "*_test.*", "*_spec.*", "*.test.*", "*.spec.*", "*-test.*", "tests.py", "test.js", "conftest.py"),
    *("*Test.java", "*Test.kt", "*Test.php", "*Tests.cs", "*Tests.swift"),
)
CI_PATHS = (
    *(".github/workflows/", ".github/actions/", ".gitea/workflows/", ".forgejo/workflows/", ".gitlab-ci.yml"),
    *(".gitlab/", ".circleci/", ".buildkite/", ".woodpecker*", ".drone.yml", ".travis.yml", "Jenkinsfile"),
    *("azure-pipelines.yml", "bitbucket-pipelines.yml", ".ci/"),
)
INSTRUCTION_PATHS = (
    *("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", ".claude/", ".agents/", ".codex/"),
    *(".mcp.json", ".cursorrules", ".cursor/", ".github/copilot-instructions.md"),
)
SKIP_MARKS = (
    r"\bmark\.(skip|xfail)|\bpytest\.(skip|xfail|importorskip)\b",
    r"@(unittest\.)?(skip|expectedFailure)|\b[sS]kipTest\b",
    r"\b(it|test|describe|suite|context|t)\.(skip|skipIf|only|todo|fixme)[.(]|\bx(it|test|describe|context)\s*[('\"]",
    r"\b(it|test|describe|suite)\(.{0,300}\b(skip|todo)\s*:|^\s*skip:\s*true",  # node:test
    r"^\s*(skip|pending)(\s*$|[ (]['\"])",  # RSpec, minitest
    r"\b[tb]\.Skip(f|Now)?\(",  # Go
    r"#\[ignore\b|@(Disabled|Ignore)\b|\[Ignore\b|\(Skip\s*=|markTestSkipped|XCTSkip",
)
SKIP = re.compile("|".join(SKIP_MARKS))
# Exact names, since anybody can call a script `x.lock`.
LOCK_FILES = {
    *("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml", "pixi.lock", "conda-lock.yml"),
    *("requirements.lock", "requirements-dev.lock", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml"),
    *("yarn.lock", "bun.lock", "bun.lockb", "deno.lock", "Cargo.lock", "go.sum", "go.work.sum", "Gopkg.lock"),
    *("Gemfile.lock", "gems.locked", "composer.lock", "symfony.lock", "mix.lock", "rebar.lock", "pubspec.lock"),
    *("Podfile.lock", "Package.resolved", "Cartfile.resolved", "packages.lock.json", "paket.lock", "conan.lock"),
    *("gradle.lockfile", "buildscript-gradle.lockfile", "settings-gradle.lockfile", "MODULE.bazel.lock"),
    *("flake.lock", "devenv.lock", "devbox.lock", "mise.lock", "Chart.lock", ".terraform.lock.hcl", "renv.lock"),
    *("stack.yaml.lock", "cabal.project.freeze", "shard.lock", "buf.lock"),
}


class ChangedFile(Protocol):
    """One file of a change, already parsed. `agents.git.diffs.FileChange` explains each field."""

    @property
    def path(self) -> str: ...
    @property
    def old_path(self) -> str: ...
    @property
    def deleted(self) -> bool: ...
    @property
    def added(self) -> int: ...
    @property
    def removed(self) -> int: ...
    @property
    def patch(self) -> str | None: ...
    @property
    def added_lines(self) -> Sequence[str]: ...
    @property
    def removed_lines(self) -> Sequence[str]: ...
    @property
    def changes_type(self) -> bool: ...
    @property
    def made_executable(self) -> bool: ...
    @property
    def generated(self) -> bool: ...
    @property
    def marked_generated(self) -> bool: ...
    @property
    def binary(self) -> bool: ...
    @property
    def link(self) -> bool: ...


class Paths:
    """Patterns as in .gitignore."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._spec = GitIgnoreSpec.from_lines(patterns)

    def __contains__(self, path: object) -> bool:
        return self._spec.match_file(str(path).replace("\n", " "))  # pathspec's wildcards stop at a newline


@dataclass(frozen=True)
class Limits:
    tests: Paths
    protected: Paths
    most_lines: int


def concerns(files: Sequence[ChangedFile], limits: Limits, imported: Iterable[str] = ()) -> Iterator[str]:
    """Why the owner must see this change, even with merge=auto. Each reason names its file."""
    instructions = Paths(INSTRUCTION_PATHS)
    watched: dict[str, Paths | set[str]] = {
        "CI configuration": Paths(CI_PATHS),
        "agent instructions": instructions,
        "agent instructions, by an import": {path for path in imported if path not in instructions},
        "a protected path": limits.protected,
    }
    for file in files:
        if file.old_path in limits.tests and (file.deleted or _is_no_longer_collected(file, limits.tests)):
            yield f"It {'deletes' if file.deleted else 'moves away'} the test file {file.old_path}."
        elif (file.path in limits.tests or file.path.endswith(".rs")) and _adds_a_skip(file):
            yield f"It skips a test in {file.path}."
        for what, paths in watched.items():
            if path := next((path for path in (file.path, file.old_path) if path in paths), ""):
                yield f"It changes {what}: {path}."
    # A name such as `x.min.js` is the change's own choice, so it earns no exemption.
    counted = [file for file in files if not (file.marked_generated or is_lock_file(file))]
    sizes = {file.path: file.added + file.removed for file in counted}
    if (size := sum(sizes.values())) > limits.most_lines:
        largest = max(sizes, key=sizes.__getitem__)
        yield f"It changes {size:,} lines, over max_diff_lines ({limits.most_lines:,}), most of all in {largest}."


def is_lock_file(file: ChangedFile) -> bool:
    return not file.link and all(path.rpartition("/")[2] in LOCK_FILES for path in (file.path, file.old_path))


def _is_no_longer_collected(file: ChangedFile, tests: Paths) -> bool:
    """Renaming tests/test_a.py to tests/test_a.py.off, or to tests/a.py, deletes it too."""
    old, new = (path.rpartition("/")[2] for path in (file.old_path, file.path))
    changed_type = old.rpartition(".")[2] != new.rpartition(".")[2]
    return file.path not in tests or changed_type or (old in tests and new not in tests)


def _adds_a_skip(file: ChangedFile) -> bool:
    """A skip that only moved within its file is not new."""
    added, removed = (
        Counter(line.strip() for line in lines if SKIP.search(line)) for lines in (file.added_lines, file.removed_lines)
    )
    return bool(added - removed)
