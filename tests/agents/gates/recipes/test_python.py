import pytest

from tests.agents.gates.recipes.samples import PACKAGE, PYTEST_FILE, best, commands_for_tests, proposed, workflow

GROUPS = '[dependency-groups]\ntest = ["pytest", {include-group = "base"}]\nbase = ["six"]\ndocs = ["sphinx"]\n'
POETRY = """[tool.poetry]
package-mode = false
[tool.poetry.dependencies]
python = "^3.12"
attrs = "*"
private = {git = "https://git.example/private"}
[tool.poetry.group.test]
optional = true
dependencies = {pytest = "^8"}
"""
NEW_POETRY = """[project]
name = "My-App"
dependencies = ["pytest"]
[build-system]
build-backend = "poetry.core.masonry.api"
"""
TOX = """[base]
deps = freezegun
[testenv]
extras = fast
deps =
    {[base]deps}
    -rci/extra.txt
    py27: mock
    !pypy: pytest >= 8
setenv =
    MODE = strict
    OUT = {envtmpdir}/out
commands = {envpython} -m pytest --basetemp={envtmpdir} {posargs:tests}
[testenv:style]
commands = black --check .
"""
NOX = """import nox
@nox.session
def tests(session):
    session.install("-e", ".[fast]", "pytest")
    session.run("pytest", "-q", *session.posargs)
"""
WITH_EXTRA = {"pyproject.toml": PACKAGE + '[project.optional-dependencies]\nfast = ["ujson"]\n'}


@pytest.mark.parametrize(
    ("files", "install"),
    [
        ({"pyproject.toml": PACKAGE + GROUPS, "uv.lock": ""}, "uv sync --frozen --group test"),
        ({"pyproject.toml": PACKAGE + GROUPS}, "uv pip install -e . --group test"),
        ({"pyproject.toml": POETRY, "poetry.lock": ""}, "poetry install --no-root --with test"),
        ({"pyproject.toml": NEW_POETRY, "poetry.lock": "", "my_app/__init__.py": ""}, "poetry install"),
        ({"pyproject.toml": NEW_POETRY, "poetry.lock": "", "main.py": ""}, "poetry install --no-root"),
        ({"pyproject.toml": POETRY}, "uv pip install attrs pytest"),
        ({"pyproject.toml": '[tool.pdm.dev-dependencies]\nt = ["pytest"]', "pdm.lock": ""}, "pdm sync"),
        ({"Pipfile": '[dev-packages]\npytest = "*"', "Pipfile.lock": ""}, "pipenv sync --dev"),
        ({"pyproject.toml": '[project]\nname = "app"'}, "uv pip install -r pyproject.toml pytest"),
        ({"pyproject.toml": PACKAGE + '[tool.hatch.envs.default]\ndependencies = ["pytest<9"]'}, "-e . 'pytest<9'"),
        ({"setup.py": "setup(extras_require={'tests': ['pytest'], 'docs': []})"}, "uv pip install -e '.[tests]'"),
        ({"setup.py": "print 'old'", "setup.cfg": "[options.extras_require]\ndev = pytest"}, "-e '.[dev]'"),
        ({"requirements.txt": "", "requirements/test.txt": "pytest"}, "-r requirements.txt -r requirements/test.txt"),
        ({"pytest.ini": "[pytest]\naddopts = --cov"}, "uv pip install pytest pytest-cov"),
        ({**WITH_EXTRA, "uv.lock": "", **workflow("uv sync --all-extras", "uv run pytest")}, "uv pip install pytest"),
        ({**WITH_EXTRA, **workflow("pip install -U pip .[fast,gone] six $MORE", "pytest")}, "'.[fast]' pytest six"),
        ({}, "uv pip install pytest"),
    ],
)
def test_what_the_tests_need_is_installed_into_the_checkouts_virtualenv(files, install):
    lines = best(files | PYTEST_FILE).setup_lines
    assert lines[0].startswith("forge-tool uv") and lines[1].startswith("forge-cached uv venv --seed")
    assert lines[-1].endswith(install)


def test_the_last_recipe_needs_only_pip():
    last = proposed({"pyproject.toml": PACKAGE + GROUPS, "uv.lock": "", **PYTEST_FILE})[-1]
    assert last.setup.splitlines() == [
        "set -e",
        "python3 -m venv .venv",
        "echo '*' > .venv/.gitignore",
        ".venv/bin/pip install -e . pytest six",
    ]


def test_the_second_recipe_gets_past_a_development_package_that_does_not_install():
    files = {"manage.py": "", "requirements.txt": "django", "requirements-dev.txt": "mysqlclient\ntime-machine"}
    required, optional = proposed(files)[1].setup_lines[-2:]
    assert required == "forge-cached uv pip install -r requirements.txt"
    assert optional.endswith("xargs -n1 uv pip install || true")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"manage.py": "", "app/tests.py": "from django.test import TestCase"}, "python3 manage.py test"),
        ({"manage.py": "", "requirements.txt": "pytest-django"}, "python3 -m pytest"),
        ({"setup.py": "", "tests/test_a.py": "import unittest"}, "python3 -m unittest discover -s tests"),
        ({"setup.py": "", "tests/test_a.py": "import unittest", "tests/__init__.py": ""}, "python3 -m unittest"),
        ({"tests/test_b.py": "", "bench/test_c.py": "", **PYTEST_FILE}, "python3 -m pytest tests"),
        ({"setup.py": "", **workflow("poetry run coverage run -m pytest -x")}, "coverage run -m pytest -x"),
        ({"setup.py": "", **workflow("pytest", env={"MODE": "a b", "KEY": "${{ secrets.KEY }}"})}, "MODE='a b' pytest"),
        ({"setup.py": "", **workflow("pytest", env={"DB": "postgres"}, services={"db": {}})}, "pytest"),
        ({"tox.toml": '[env_run_base]\ncommands = [["pytest", {replace = "posargs", default = ["t"]}]]'}, "pytest t"),
        ({"tox.ini": "[testenv]\nchangedir = tests\ncommands = pytest"}, "tox -e py"),
        ({"noxfile.py": "def test(s):\n s.run('pytest', where())"}, "nox -s test --force-python python3"),
    ],
)
def test_the_tests_are_run_as_the_project_runs_them(files, command):
    assert best(files).test_command == command


def test_unittest_with_nothing_declared_needs_no_setup():
    assert [(recipe.setup, recipe.gates) for recipe in proposed({"test_a.py": "import unittest"})] == [
        ("", ("python3 -m unittest",))
    ]


def test_toxs_default_environment_is_run_without_tox():
    recipe = best({"tox.ini": TOX, "ci/extra.txt": "", **WITH_EXTRA})
    assert (
        recipe.setup_lines[-1]
        == "forge-cached uv pip install -e '.[fast]' -r ci/extra.txt black freezegun 'pytest >= 8'"
    )
    assert recipe.gates == ("black --check .", "MODE=strict python -m pytest tests")


def test_noxs_test_session_is_run_without_nox():
    files = {"noxfile.py": NOX, **WITH_EXTRA, **PYTEST_FILE}
    assert best(files).setup_lines[-1] == "forge-cached uv pip install -e '.[fast]' pytest"
    assert commands_for_tests(files) == ["pytest -q", "python3 -m pytest", "python3 -m pytest"]


def test_a_linter_is_installed_at_the_projects_version_and_changes_no_file():
    hooks = (
        "repos:\n- repo: https://git.example/ruff-pre-commit\n  rev: abc123 # frozen: v0.9.1\n  hooks:\n  - id: ruff"
    )
    recipe = best({".pre-commit-config.yaml": hooks, "ruff.toml": "fix = true", **workflow("black .", "ruff format")})
    assert recipe.setup_lines[-1] == "forge-cached uv pip install ruff==0.9.1"
    assert recipe.gates == ("ruff check --no-fix .",)


def test_the_oldest_python_in_ci_is_the_lowest_that_will_do():
    matrix = "jobs:\n a:\n  strategy:\n   matrix:\n    python-version: [3.12, 3.10, pypy3.9]"
    assert "--python '>=3.10'" in best({"manage.py": "", ".github/workflows/a.yml": matrix}).setup


def test_a_package_from_a_private_index_is_not_asked_of_the_public_one():
    ci = workflow("pip install --index-url https://packages.example inhouse", "pytest")
    assert not any("inhouse" in recipe.setup for recipe in proposed({"setup.py": "", **ci}))


def test_a_suite_with_its_own_settings_keeps_them_in_the_second_recipe():
    files = {"setup.py": "", "Makefile": "test:\n\ttrue", "tests/test_a.py": "import unittest"}
    ci = workflow("python -m django test", env={"DJANGO_SETTINGS_MODULE": "t"})
    assert commands_for_tests(files | ci)[1] == "DJANGO_SETTINGS_MODULE=t python -m django test"


def test_the_last_recipe_leaves_out_development_tools_that_the_tests_do_not_need():
    files = {
        "setup.py": "",
        "requirements-dev.txt": "pytest-stale",
        "tox.ini": "[testenv]\ndeps=pytest\ncommands=pytest",
    }
    assert proposed(files)[-1].setup_lines[-1] == ".venv/bin/pip install -e . pytest"
