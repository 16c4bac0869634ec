import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.gates.recipes import Recipe
from tests.agents.gates.recipes.samples import (
    PACKAGE,
    PYTEST_FILE,
    best,
    commands_for_tests,
    package,
    proposed,
    workflow,
)

MANY_FILES = {
    "Makefile": "lint:\n\truff check .\n",
    "justfile": "typecheck:\n    mypy .\n",
    "pyproject.toml": PACKAGE + '[dependency-groups]\ntest = ["pytest"]\n',
    "setup.py": "setup(extras_require={'test': ['six']})\n",
    "tox.ini": "[testenv]\ndeps =\n  pytest-cov\ncommands = pytest \\\n  -x {posargs}\n",
    "requirements-dev.txt": "ruff\nmypy\n",
    ".gitlab-ci.yml": "test:\n  script:\n    - flake8 src\n",
    "pnpm-lock.yaml": "lockfileVersion: '6.0'\n",
    **package({"test": "vitest"}),
    **PYTEST_FILE,
}
KEYS = "scripts test jobs steps run env on workspaces packages packageManager script extends with services if"
ANY_JSON = st.recursive(
    st.sampled_from([None, 1, True, "", "test", "pytest 'x", "pnpm@", "[", "a\nb"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3),
)


@pytest.mark.parametrize(
    ("files", "gates"),
    [
        ({"Makefile": "build := x\ntest lint: deps\n\ttrue\n", "go.mod": ""}, ["make lint", "make test"]),
        ({"Makefile": "check:\n"}, ["make check"]),
        ({"Makefile": "lint:\n", "Cargo.toml": ""}, ["make lint", "cargo test"]),
        ({"Makefile": "build:"}, ["make build"]),
        ({"justfile": "@test *args: lint\n  true\nlint:\n  true\nbuild target:\n  true"}, ["just lint", "just test"]),
        ({"go.mod": ""}, ["go vet ./...", "go test ./..."]),
        ({"go.work": "use (\n\t./a\n\t./b\n)"}, ["go vet ./a/... ./b/...", "go test ./a/... ./b/..."]),
        ({"Cargo.toml": "[workspace]"}, ["cargo test --workspace"]),
        ({"Cargo.toml": "", **workflow("cargo fmt --check && cargo test -r")}, ["cargo fmt --check", "cargo test -r"]),
        ({"Gemfile": "", ".rspec": "", ".rubocop.yml": ""}, ["bundle exec rubocop", "bundle exec rspec"]),
        ({"Gemfile": "", "Rakefile": "", "test/a_test.rb": ""}, ["bundle exec rake test"]),
        ({"Gemfile": "", "bin/rails": "", "test/a_test.rb": ""}, ["bin/rails test"]),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw -B verify"]),
        ({"build.gradle.kts": ""}, ["gradle check"]),
        ({"mix.exs": ""}, ["mix test"]),
        ({"Package.swift": ""}, ["swift test"]),
        ({"t/run-tests.sh": "true", **workflow("echo test", "sh t/run-tests.sh")}, ["sh t/run-tests.sh"]),
    ],
)
def test_gates_are_proposed_from_a_repositorys_files(files, gates):
    assert list(best(files).gates) == gates


@pytest.mark.parametrize("files", [{}, {"README.md": "Hello"}, {"app.py": ""}, {"Makefile": "all:\n\ttrue"}])
def test_nothing_is_proposed_where_nothing_is_known(files):
    assert proposed(files) == []


@pytest.mark.parametrize("others", [{}, PYTEST_FILE, {"test_a.py": "import unittest"}])
def test_a_makefile_alone_gets_no_setup(others):
    assert proposed({"Makefile": "test:\n\tsh check.sh\n", **others}) == [Recipe("", ("make test",), "make test")]


def test_make_runs_on_the_stacks_setup_with_the_programs_that_it_calls():
    files = {"Makefile": "test:\n\t@pytest\nlint:\n\tflake8\n", "pyproject.toml": PACKAGE, **PYTEST_FILE}
    assert best(files).setup.endswith("uv pip install -e . flake8 pytest")
    assert commands_for_tests(files) == ["make test", "python3 -m pytest", "python3 -m pytest"]


def test_a_makefile_that_calls_pip_gets_a_virtualenv():
    assert "uv venv --seed" in best({"Makefile": "test:\n\tpip install six\n\tsh check.sh"}).setup


def test_without_just_its_commands_are_run():
    files = {"justfile": 'dir := "t"\ntest: prepare\n    @sh {{dir}}/all.sh\nprepare:\n    mkdir -p out\n'}
    assert commands_for_tests(files) == ["just test", "mkdir -p out && sh t/all.sh"]


@pytest.mark.parametrize(
    "rules",
    [
        "test:\n\tdocker compose run tests",
        "RUN = $(TOOL) run\nTOOL := podman\ntest:\n\t$(RUN) tests",
        "test: tools\n\ttrue\ntools:\n\tsudo true",
        "test:\n\t$(MAKE) ship\nship:\n\ttwine upload dist/*",
        "test:\n\t./scripts/deploy.sh",
        "test:\n\tcheck --key $(API_TOKEN)",
        "test:\n\tjest --watch",
        "test:\n\tnpm install -g jest",
        "test:\n\tpip install --user pytest",
        "test:\n\tgem install rspec",
    ],
)
def test_a_target_that_reaches_outside_the_checkout_is_not_proposed(rules):
    assert "make test" not in commands_for_tests({"Makefile": rules, "go.mod": ""})


@pytest.mark.parametrize(
    "line", ["cargo test --release", "jest --watchAll=false", "echo no docker needed", "make test"]
)
def test_a_harmless_likeness_is_proposed(line):
    assert best({"Makefile": f"test:\n\t{line}"}).test_command == "make test"


@pytest.mark.parametrize(
    "ci",
    [
        workflow("go test -race ./...", on="schedule"),
        workflow("go test -race ./...", name="release"),
        workflow("go test -race ./...", **{"runs-on": "windows-latest"}),
        workflow({"run": "go test -race ./...", "working-directory": "tools"}),
        workflow("cd tools\ngo test -race ./..."),
        workflow("go test ${{ matrix.flags }} ./..."),
        {".gitlab-ci.yml": "ship:\n  environment: live\n  script: go test -race ./..."},
    ],
)
def test_a_ci_step_that_belongs_elsewhere_is_not_proposed(ci):
    assert best({"go.mod": "", **ci}).test_command == "go test ./..."


@pytest.mark.parametrize(
    "ci",
    [
        {".gitea/workflows/a.yaml": "on: [push]\njobs:\n  a:\n    steps:\n      - run: go test -race ./..."},
        {".gitlab-ci.yml": ".go: &go\n  script:\n    - go test -race ./... # all\nunit:\n  <<: *go"},
        {".gitlab-ci.yml": ".go:\n  script: [[go test -race ./...]]\nunit:\n  extends: .go"},
    ],
)
def test_cis_own_test_step_comes_first(ci):
    assert commands_for_tests({"go.mod": "", **ci})[:2] == ["go test -race ./...", "go test ./..."]


def test_gems_go_into_the_cache_and_the_lock_file_stays():
    assert best({"Gemfile": "", "Gemfile.lock": "", ".rspec": ""}).setup.splitlines()[1:] == [
        'bundle config set --global path "$FORGE_TOOLS/gems"',
        "BUNDLE_FROZEN=true bundle install",
    ]


def test_two_stacks_are_tried_together_and_then_the_larger_alone():
    together, alone, *_ = proposed({"go.mod": "", "a.go": "", "b.go": "", "c.js": "", **package({"test": "jest"})})
    assert together.gates == ("go vet ./...", "go test ./...", "npm run test")
    assert together.test_command == alone.test_command == "go test ./..."
    assert "npm install" in together.setup and not alone.setup


def test_projects_one_folder_down_are_found():
    files = {"api/requirements.txt": "pytest", "api/test_a.py": "", "docs/go.mod": ""}
    recipe = best(files | {"web/package.json": package({"test": "jest"})["package.json"]})
    assert recipe.gates == (
        'cd api && PATH="$PWD/.venv/bin:$PATH" && python3 -m pytest',
        'cd web && PATH="$PWD/node_modules/.bin:$PATH" && npm run test',
    )
    assert subprocess.run(["sh", "-n", "-c", recipe.setup]).returncode == 0


def test_a_byte_order_mark_and_windows_line_ends_change_nothing():
    saved = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in MANY_FILES.items()}
    assert proposed(saved) == proposed(MANY_FILES)


@pytest.mark.parametrize("text", [None, "", "[", "{]\0", "a: b: c\n\t- *x", "[" * 5000, "[a]\n=\n b", "tool = 1", "3"])
def test_a_malformed_file_is_passed_over(text):
    for path in MANY_FILES:
        assert best(MANY_FILES | {path: text}).test_command


@given(ANY_JSON)
@settings(deadline=None, max_examples=60)
def test_a_file_of_the_wrong_shape_is_passed_over(data):
    files = dict.fromkeys(["package.json", ".gitlab-ci.yml", ".github/workflows/a.yml"], json.dumps(data))
    assert best(files | {"pytest.ini": "", **PYTEST_FILE}).test_command
