"""The commands that a repository's own CI runs: GitHub, Gitea and Forgejo workflows, and `.gitlab-ci.yml`."""

import re
from collections.abc import Iterator

from agents.gates.recipes.commands import Job, is_allowed, split, words
from agents.gates.recipes.recipe import Recipe, recipe
from agents.gates.recipes.repository import Repository, at, items, string, strings, table

WORKFLOWS = r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml"
MOST_WORKFLOWS = 30
TRIGGERS = {"push", "pull_request", "merge_group", "workflow_call"}
OTHER_SYSTEM = re.compile(r"windows|macos", re.IGNORECASE)
OTHER_PURPOSE = re.compile(r"release|publish|deploy|bench|fuzz|nightly|downstream|e2e|integration", re.IGNORECASE)
TEST_SCRIPT = r"(?:(?:ba)?sh |python3? |node )?[\w./-]*(?:test|check)[\w./-]*"


def jobs(repository: Repository) -> list[Job]:
    """The jobs that check a change on Linux, those named for tests first."""
    named = [job for path in repository.matching(WORKFLOWS)[:MOST_WORKFLOWS] for job in _workflow(repository, path)]
    named += _gitlab(repository.yaml(".gitlab-ci.yml"))
    named = [(name, job) for name, job in named if not OTHER_PURPOSE.search(name)]
    return [job for _, job in sorted(named, key=lambda pair: ("test" not in pair[0].lower(), "cov" in pair[0].lower()))]


def recipes(repository: Repository) -> list[Recipe]:
    """For a repository whose stack shows no tests: the test script of its own that CI runs."""
    for job in jobs(repository):
        for command in job.commands:
            scripts = [name for word in words(command)[:2] if repository.has(name := word.removeprefix("./"))]
            if scripts and Job((command,)).find(TEST_SCRIPT) and is_allowed(split(repository.text(*scripts))):
                return [recipe([], job.with_env(command))]
    return []


def _workflow(repository: Repository, path: str) -> Iterator[tuple[str, Job]]:
    workflow = repository.yaml(path)
    triggers = {*strings(workflow, "on"), *table(workflow, "on")}
    if triggers and not triggers & TRIGGERS:
        return
    for name, job in table(workflow, "jobs").items():
        if OTHER_SYSTEM.match(string(job, "runs-on")) or _is_elsewhere(at(job, "defaults", "run")):
            continue
        steps = [step for step in items(job, "steps") if not _is_elsewhere(step)]
        commands = [command for step in steps for command in split(string(step, "run"))]
        testing = [step for step in steps if re.search(r"test|spec", string(step, "run"))]
        pythons = strings(job, "strategy", "matrix", "python-version") + strings(job, "strategy", "matrix", "python")
        pythons += [string(step, "with", "python-version") for step in steps]
        env = _variables(job, [at(part, "env") for part in (workflow, job, *testing)])
        yield f"{path.rpartition('/')[2]} {name}", Job(tuple(commands), env, tuple(pythons))


def _is_elsewhere(step: object) -> bool:
    condition = string(step, "if")
    on_other_system = bool(OTHER_SYSTEM.search(condition)) and "!" not in condition
    return on_other_system or string(step, "working-directory") not in ("", ".", "./")


def _gitlab(pipeline: object) -> Iterator[tuple[str, Job]]:
    for name, own in table(pipeline).items():
        if name.startswith(".") or at(own, "environment") or string(own, "when") == "manual":
            continue
        job = {key: at(pipeline, key) for key in ("before_script", "image", "services")} | table(pipeline, "default")
        for parent in strings(own, "extends"):
            job |= table(pipeline, parent)
        job |= table(own, "<<") | table(own)
        scripts = [line for key in ("before_script", "script") for item in items(job, key) for line in strings(item)]
        if at(job, "script"):
            env = _variables(job, [at(pipeline, "variables"), at(job, "variables")])
            pythons = re.findall(r"python:(3\.\d+)", string(job, "image"))
            yield f"{name} {string(job, 'stage')}", Job(tuple(split("\n".join(scripts))), env, tuple(pythons))


def _variables(job: object, tables: list[object]) -> dict[str, str]:
    """A job with services gives none: they would point the tests at whatever listens on the owner's machine."""
    if at(job, "services"):
        return {}
    return {name: string(variables, name) for variables in tables for name in table(variables)}
