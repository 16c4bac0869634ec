"""Python: first as the project itself installs and tests, then with whatever can be installed, then with pip alone."""

import re

from agents.gates.recipes import ci, task_runners
from agents.gates.recipes.commands import Job, is_allowed
from agents.gates.recipes.python import checks, installs, needs, nox, tox
from agents.gates.recipes.python.manifest import Manifest, manifest_of
from agents.gates.recipes.python.needs import Needs
from agents.gates.recipes.recipe import Recipe, recipe
from agents.gates.recipes.repository import Repository

MANIFESTS = (*checks.SETTINGS, "manage.py", "noxfile.py", "tox.toml", "ruff.toml", ".ruff.toml")


def recipes(repository: Repository) -> list[Recipe]:
    manifest, by_runner = manifest_of(repository), task_runners.commands(repository)
    plain = checks.plain_test(repository)
    if not (repository.has(*MANIFESTS) or manifest.files or re.search(r"\b(pytest|pip3?|uv)\b", " ".join(by_runner))):
        if not plain or task_runners.runs_tests(repository):
            return []
        if "unittest" in plain:  # nothing is declared, so the standard library will do
            return [recipe([], plain)]

    in_ci, in_tox = ci.jobs(repository), tox.jobs(repository)
    job, own = _own_test(in_ci, in_tox, nox.jobs(repository))
    # A suite that unittest cannot find by itself has a script or settings of its own, so that command stays.
    second = own if own and "pytest" not in plain and "manage.py" not in plain else job.with_env(plain)
    own, plain = own or plain, plain or own
    lints = checks.lints(repository, [*in_ci, *in_tox])
    python = manifest.python or _lowest_python(in_ci)
    of_job = needs.of_job(repository, manifest, job)
    running, testing, developing = (
        needs.named_for(manifest, purpose) for purpose in (needs.FOR_RUNNING, needs.FOR_TESTS, needs.FOR_DEVELOPMENT)
    )
    # A package's requirements.txt is more often for its developers or its documentation than for running it.
    required = Needs() if manifest.is_package else running
    usual = required | (testing or developing or running)

    def plus(chosen: Needs, *commands: str) -> Needs:
        return needs.with_programs(repository, manifest, chosen, checks.programs(repository, commands))

    if installs.manager_of(repository):
        locked = installs.installed_anyway(repository, manifest) | of_job | testing
        chosen = plus(Needs(locked.extras, locked.groups), own, *lints, *by_runner)
        closest = installs.from_lock(repository, manifest, chosen, _unknown_to_uv(manifest, python))
    else:
        chosen = plus(required | testing | of_job if of_job else usual, own, *lints, *by_runner)
        closest = installs.with_uv(manifest, chosen, _unknown_to_uv(manifest, python))
    found = [recipe(closest, own, before=lints)]
    if not own:
        return found
    everything = plus(running | testing | developing | of_job, second, *lints)
    rest = Needs(everything.extras, everything.groups, everything.files - required.files, everything.packages)
    forgiving = installs.as_far_as_possible(manifest, required, rest, python or "3")
    # The last recipe installs the least, as a stale development tool can break pytest just by being there.
    least = testing | Needs(extras=of_job.extras, packages=of_job.packages)
    with_pip = installs.with_pip(repository, manifest, plus(required | least if least else usual, plain))
    return [*found, recipe(forgiving, second, before=lints), recipe(with_pip, plain, before=lints)]


def _own_test(in_ci: list[Job], in_tox: list[Job], in_nox: list[Job]) -> tuple[Job, str]:
    """The job that runs the tests, and its command for that. tox itself runs what Forge cannot read."""
    for job in (*in_tox[:1], *in_ci, *in_nox):
        if (command := checks.own_test(job)) and (not command.startswith("nox") or is_allowed(job.commands)):
            return job, command
    if in_tox and is_allowed(in_tox[0].commands):
        return in_tox[0], "tox -e py"
    testing = re.compile(r"(?!.*\binstall\b).*\b(py|unit)?tests?\b").match
    return next((job for job in in_ci if any(map(testing, job.commands))), Job()), ""


def _lowest_python(jobs: list[Job]) -> str:
    minors = [int(found[1]) for job in jobs for version in job.pythons if (found := re.match(r"3\.(\d\d?)", version))]
    return f">=3.{min(minors)}" if minors else ""


def _unknown_to_uv(manifest: Manifest, python: str) -> str:
    """uv reads `requires-python` itself."""
    return "" if manifest.has_project_table and manifest.python else python
