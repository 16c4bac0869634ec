"""The commands that test and lint a Python project, and the programs that they need."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import replace

from agents.gates.recipes.commands import Job, first
from agents.gates.recipes.repository import Repository

SETTINGS = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", "Pipfile")
TEST_FILES = r"(?!docs?/|examples?/)(.*/)?(test_[^/]*|[^/]*_test|tests?)\.py"
SAMPLED_FILES = 10
RUN_IN_VENV = re.compile(
    r"\b(?:(?:uv|poetry|pdm|pipenv) run|uvx)(?: --(?:extra|group|with|python|package) \S+| -\S+)* "
)
PYTHON = r"(?:python3?(?: -[WX] ?\S+| -[bBIu]+)*|coverage run(?: --(?:source|include|omit|rcfile) \S+| -[^m]\S*)*) "
SCRIPTS = r"\S*manage\.py test|\S*run_?tests\.py"
TEST = rf"(?:python3? -m )?(?:py\.?test|{PYTHON}-m (?:pytest|unittest|django test)|(?:{PYTHON}|\./)(?:{SCRIPTS}))"
LINTS = (
    r"ruff check(?!.*--(fix|exit-zero))",
    r"ruff format(?=.*--(check|diff))",
    r"flake8(?!.*--exit-zero)",
    r"black(?=.*--check)",
    r"isort(?=.*--check)",
    r"mypy(?!.*--install-types)",
)
PROGRAMS = ("pytest", "coverage", "tox", "nox", "ruff", "flake8", "black", "isort", "mypy", "pylint")
PLUGINS = {
    "pytest-cov": r"--cov\b",
    "pytest-xdist": r"-n ?(auto|logical|\d)|--numprocesses",
    "pytest-asyncio": r"asyncio_mode",
    "pytest-django": r"DJANGO_SETTINGS_MODULE *= ",
}


def in_venv(job: Job) -> Job:
    """`.venv/bin` is first on PATH, so `uv run` and the like are not needed, and they could rewrite the lock file."""
    return replace(job, commands=tuple(RUN_IN_VENV.sub("", command) for command in job.commands))


def own_test(job: Job) -> str:
    command = re.sub(r"\bpy\.test\b", "pytest", in_venv(job).find(TEST))
    return job.with_env(command) if command else job.find(r"nox -s \w+ --force-python python3")


def plain_test(repository: Repository) -> str:
    files = repository.matching(TEST_FILES)
    sample, declared = repository.text(*files[:SAMPLED_FILES]), _declarations(repository)
    is_written_for_pytest = re.search(r"^(import pytest|from pytest|(async )?def test)", sample, re.MULTILINE)
    is_set_up_for_pytest = re.search(r"\bpytest\b", declared) or repository.matching(r"pytest\.ini|(.*/)?conftest\.py")
    if repository.has("manage.py") and not (is_written_for_pytest or re.search(r"pytest[-_]django", declared)):
        return "python3 manage.py test"
    if repository.has("runtests.py") and not is_written_for_pytest:
        return "python3 runtests.py"
    folder = next(
        (name for name in ("tests", "test") if 2 * sum(f.startswith(f"{name}/") for f in files) > len(files)), ""
    )
    if is_written_for_pytest or is_set_up_for_pytest:
        has_strays = folder and "testpaths" not in declared and not all(f.startswith(f"{folder}/") for f in files)
        return f"python3 -m pytest {folder}" if has_strays else "python3 -m pytest"
    if "unittest" not in sample:
        return "python3 -m pytest" if "def test" in sample else ""
    # Before Python 3.12, unittest passes when it finds no test, and it looks only into packages.
    start = (folder or files[0].rpartition("/")[0]) if all("/" in file for file in files) else ""
    is_found = not start or repository.has(f"{start.partition('/')[0]}/__init__.py")
    return "python3 -m unittest" if is_found else f"python3 -m unittest discover -s {shlex.quote(start)}"


def lints(repository: Repository, jobs: list[Job]) -> list[str]:
    jobs = [in_venv(job) for job in jobs]
    found = [first(jobs, rf"(?:python3? -m )?{pattern}") for pattern in LINTS]
    hooks = repository.text(".pre-commit-config.yaml")
    if not found[0] and (
        re.search(r"\bruff\b", _declarations(repository) + hooks) or repository.matching(r"\.?ruff\.toml")
    ):
        found[0] = "ruff check ."
    if re.search(r"^fix *= *true", repository.text("pyproject.toml", "ruff.toml", ".ruff.toml"), re.MULTILINE):
        found[0] = found[0].replace("ruff check", "ruff check --no-fix")
    if not found[1] and re.search(r"id: ruff-format", hooks):
        found[1] = "ruff format --check ."
    return list(filter(None, found))


def programs(repository: Repository, commands: Iterable[str]) -> list[str]:
    text = "\n".join(commands)
    found = [name for name in PROGRAMS if re.search(rf"(^|[\s/]){name}(?!\S)", text)]
    if "pytest" in found:
        options = re.findall(
            r"^(?:addopts *= *\[[^]]*|(?:addopts|asyncio_mode|DJANGO_S).*(?:\n[ \t].*)*)",
            repository.text(*SETTINGS),
            re.MULTILINE,
        )
        found += [plugin for plugin, sign in PLUGINS.items() if re.search(sign, "\n".join([text, *options]))]
    return found


def _declarations(repository: Repository) -> str:
    return repository.text(*SETTINGS, *repository.matching(r"[\w.-]*requirements[\w./-]*\.txt"))
