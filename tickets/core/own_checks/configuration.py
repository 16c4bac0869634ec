"""The configuration of test runners and linters. Of a file that holds more, only their part is compared."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from tickets.core.evidence import Paths
from tickets.core.own_checks.blocks import CodeBlock, needed, python_names, sections, top_level, words_in
from tickets.core.own_checks.tree import Tree, dig, name_of, setting

WHOLE_FILES = Paths(
    (
        *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", ".coveragerc", "sitecustomize.py", "nose2.cfg"),
        *("ruff.toml", ".ruff.toml", "mypy.ini", ".mypy.ini", ".flake8", "pylintrc", ".pylintrc", "pyrightconfig.json"),
        *("jest.config.*", "jest.*.config.*", "vitest.config.*", "vitest.*.config.*", "vitest.workspace.*"),
        *(".mocharc*", "mocha.opts", "playwright.config.*", "cypress.config.*", "karma.conf.*", "karma.config.*"),
        *("ava.config.*", "jasmine.json", "wdio.conf.*", ".taprc", ".nycrc*", "nyc.config.*", ".c8rc*"),
        *(".eslintrc*", "eslint.config.*", ".eslintignore", "biome.json", "biome.jsonc", ".oxlintrc.json"),
        *(".stylelintrc*", "stylelint.config.*", ".rspec", ".simplecov", ".rubocop.yml", ".rubocop_todo.yml"),
        *("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml", "phpstan*.neon", "phpstan.neon.dist", "psalm.xml"),
        *(".golangci.*", "clippy.toml", ".clippy.toml", "nextest.toml", ".shellcheckrc", ".swiftlint.yml"),
        *("*.runsettings", "xunit.runner.json", "junit-platform.properties", "testng.xml", "dart_test.yaml"),
        *("codecov.yml", ".codecov.yml"),
    )
)
SAMPLES = Paths(("testdata/", "fixtures/", "__fixtures__/", "node_modules/"))
PYTHON_TOOLS = ("pytest", "coverage", "ruff", "mypy", "pyright", "basedpyright", "ty", "pylint", "flake8", "bandit")
TABLES = {
    "pyproject.toml": [f"tool {tool}" for tool in (*PYTHON_TOOLS, "importlinter", "tox")],
    "package.json": ["jest", "mocha", "ava", "tap", "nyc", "c8", "eslintConfig", "eslintIgnore", "stylelint", "xo"],
    "Cargo.toml": ["lints", "workspace lints", "package autotests", "lib test", "lib doctest", "lib harness"],
    "bunfig.toml": ["test"],
    "deno.json": ["test", "lint"],
}
SECTION = re.compile(rf"(tool:)?({'|'.join(PYTHON_TOOLS)}|pycodestyle|nosetests)\b.*|tox|tox:tox|testenv")
TOX_DEPENDENCIES = ("deps", "extras", "dependency_groups", "description")
HARMLESS_HOOKS = "addoption|report_header|terminal_summary|assertrepr_compare|make_parametrize_id|configure"
HOOK = re.compile(
    rf"\bcollect_ignore|(?m:^(?:\s{{0,8}}def )?pytest_(?!(?:{HARMLESS_HOOKS})\b)\w+ *[(=:+])"
    r"|\bfrom [\w.]+ import\b.{0,200}\bpytest_\w"
    r"|\b(?:pytest|sys|os)\._?exit\(|\.option\.\w+ *=[^=]|\.args\b *(?:\[:\] *)?=[^=]|specname"
    r"""|addinivalue_line\(\s*["'](?!markers)"""
)


def changes_configuration(path: str, before: Tree, after: Tree) -> bool:
    if path in SAMPLES:
        return False
    if part := part_of(path):
        return part(path, before.read(path)) != part(path, after.read(path))
    return path in WHOLE_FILES


def part_of(path: str) -> Callable[[str, str], object] | None:
    """For a file that is only in part configuration, the function that takes that part from its path and text."""
    return next((part for pattern, part in PARTS.items() if fnmatchcase(name_of(path), pattern)), None)


def without_dependencies(section: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in section.items() if key not in TOX_DEPENDENCIES}


def _tables(path: str, text: str) -> object:
    parsed = setting(path, text)
    return [dig(parsed, *keys.split()) for keys in TABLES[name_of(path)]]


def _sections(_: str, text: str) -> object:
    return {name: without_dependencies(keys) for name, keys in sections(text).items() if SECTION.fullmatch(name)}


def _hooks(path: str, text: str) -> object:
    """The pytest hooks that decide which tests run and how they end, with what they use."""
    blocks = [CodeBlock(path, b, python_names(b), words_in(b), always=bool(HOOK.search(b))) for b in top_level(text)]
    return [block.text for block in needed(blocks, ())]


def _braces_after(opening: str) -> Callable[[str, str], object]:
    def part(_: str, text: str) -> object:
        found, depth, start = [], 0, 0
        for mark in re.finditer(rf"({opening})|[{{}}]", text):
            if depth or mark[1]:
                start = start if depth else mark.start()
                depth += -1 if mark[0] == "}" else 1
                found += [] if depth else text[start : mark.end()].split()
        return found

    return part


def _matches(pattern: str) -> Callable[[str, str], object]:
    return lambda _, text: [found[0].split() for found in re.finditer(pattern, text)]


PARTS: dict[str, Callable[[str, str], object]] = {
    **dict.fromkeys(TABLES, _tables),
    **dict.fromkeys(("setup.cfg", "tox.ini"), _sections),
    "conftest.py": _hooks,
    "vite.config.*": _braces_after(r"\btest['\"]?: *\{"),
    "build.gradle*": _braces_after(r"\b(?:test|Test)\b[\"')>]{0,3}(?:\(\))?(?:\.configure\w*)? *\{"),
    "pom.xml": _matches(
        r"(?s)<(?:skipTests|skipITs|maven\.test\.[\w.]+)>[^<]*"
        r"|maven-(?:surefire|failsafe)-plugin</artifactId>.*?(?:</plugin>|\Z)"
    ),
    ".npmrc": _matches(r"(?m)^ *(?:script-shell|ignore-scripts|if-present|node-options)\b.*"),
    **dict.fromkeys(
        ("spec_helper.rb", "rails_helper.rb"), _matches(r"\.(?:filter_run\w*|\w*pattern|failure_exit_code|dry_run)\b.*")
    ),
}
