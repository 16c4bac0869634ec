"""Python: first as the project itself installs and tests, then with whatever can be installed, then with pip alone."""

import re
from collections.abc import Iterable
from dataclasses import replace

from agents.gates.recipes import ci, task_runners
from agents.gates.recipes.commands import Job, is_allowed
from agents.gates.recipes.python import checks, installs, needs, nox, tox
from agents.gates.recipes.python.manifest import Manifest, manifest_of
from agents.gates.recipes.python.needs import Needs
from agents.gates.recipes.recipe import Recipe, recipe
from agents.gates.recipes.repository import Repository

MANIFESTS = (*checks.SETTINGS, "manage.py", "noxfile.py", "tox.toml", "ruff.toml", ".ruff.toml")


def recipes(repository: Repository) -> list[Recipe]:
    manifest, plain = manifest_of(repository), checks.plain_test(repository)
    by_runner = " ".join(task_runners.commands(repository))
    if not (repository.has(*MANIFESTS) or manifest.files or re.search(r"\b(pytest|pip3?|uv)\b", by_runner)):
        if not plain or task_runners.runs_tests(repository):
            return []
        if "unittest" in plain:  # nothing is declared, so the standard library will do
            return [recipe([], plain)]
    project = _Project(repository, manifest, plain)
    if not (plain or project.own):
        return [project.closest()]
    return [project.closest(), project.forgiving(), project.with_pip()]


class _Project:
    def __init__(self, repository: Repository, manifest: Manifest, plain: str) -> None:
        self.repository, self.manifest, self.plain = repository, manifest, plain
        in_ci, in_tox = ci.jobs(repository), tox.jobs(repository)
        self.job, self.own = _own_test(in_ci, in_tox, nox.jobs(repository))
        self.lints = checks.lints(repository, [*in_ci, *in_tox])
        self.python = manifest.python or _lowest_python(in_ci)
        self.of_job = needs.of_job(repository, manifest, self.job)
        self.running = needs.named_for(manifest, needs.FOR_RUNNING)
        self.testing = needs.named_for(manifest, needs.FOR_TESTS)
        self.developing = needs.named_for(manifest, needs.FOR_DEVELOPMENT)
        # A package's requirements.txt is more often for its developers or its documentation than for running it.
        self.required = Needs() if manifest.is_package else self.running

    def closest(self) -> Recipe:
        repository, manifest, test = self.repository, self.manifest, self.own or self.plain
        commands = (test, *self.lints, *task_runners.commands(repository))
        python = "" if manifest.has_project_table and manifest.python else self.python  # uv reads `requires-python`
        if installs.manager_of(repository):
            locked = installs.installed_anyway(repository, manifest) | self.of_job | self.testing
            chosen = self._for(commands, Needs(locked.extras, locked.groups))
            return recipe(installs.from_lock(repository, manifest, chosen, python), test, before=self.lints)
        chosen = self._for(commands, self._to_test_with(self.of_job))
        return recipe(installs.with_uv(manifest, chosen, python), test, before=self.lints)

    def forgiving(self) -> Recipe:
        # A suite that is not for pytest or manage.py often has a script or settings of its own, so its command stays.
        keeps_own = self.own and not re.search(r"pytest|manage\.py", self.plain)
        test = self.own if keeps_own else self.job.with_env(self.plain)
        everything = self._for((test, *self.lints), self.running | self.testing | self.developing | self.of_job)
        optional = replace(everything, files=everything.files - self.required.files)
        setup = installs.as_far_as_possible(self.manifest, self.required, optional, self.python or "3")
        return recipe(setup, test, before=self.lints)

    def with_pip(self) -> Recipe:
        """It installs the least, as a stale development tool can break pytest just by being there."""
        test = self.plain or self.own
        chosen = self._for([test], self._to_test_with(Needs(extras=self.of_job.extras, packages=self.of_job.packages)))
        return recipe(installs.with_pip(self.repository, self.manifest, chosen), test, before=self.lints)

    def _to_test_with(self, of_job: Needs) -> Needs:
        return self.required | (self.testing | of_job or self.developing or self.running)

    def _for(self, commands: Iterable[str], chosen: Needs) -> Needs:
        return needs.with_programs(self.repository, self.manifest, chosen, checks.programs(self.repository, commands))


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
