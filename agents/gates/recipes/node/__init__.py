"""Node: first the project's own test script, then the test runner alone on a more forgiving install."""

import re
import shlex
from dataclasses import dataclass

from agents.gates.recipes import ci
from agents.gates.recipes.node.managers import NPM, Manager, manager_of
from agents.gates.recipes.node.scripts import Scripts, of_workspaces
from agents.gates.recipes.recipe import Recipe, recipe
from agents.gates.recipes.repository import Repository, table

# Each gate is the first of its names that the package has.
LINTS = (("lint", "check:lint"), ("typecheck", "type-check", "check:types", "check:type"), ("format:check",))
TESTS = ("test", "test:ci", "test:unit", "test:run", "tests", "unit")
TEST_FILES = r"(.*/)?((tests?|__tests__)/.*|.*[._](test|spec)|test)\.[cm]?[jt]sx?"
SAMPLED_FILES = 10


@dataclass(frozen=True)
class _Package:
    manager: Manager
    scripts: Scripts
    workspaces: list[Scripts]

    def run(self, *names: str) -> str:
        """The command for the first of these scripts that may be proposed, at the root or else in the workspaces."""
        for name in names:
            having = [scripts for scripts in self.workspaces if name in scripts]
            allowed_in_workspaces = all(scripts.allows(name) for scripts in having)
            if self.scripts.allows(name) and (allowed_in_workspaces or not self.scripts.calls_workspaces(name)):
                return f"{self.manager.name} run {name}"
            if having and allowed_in_workspaces and name not in self.scripts:
                return self.manager.in_workspaces.format(name)
        return ""

    def recipe(self, install: str, test: str, *, builds_first: bool) -> Recipe:
        build = self.run("build")
        if test and build and builds_first:  # one command, so that the tests never run on an old build
            test, build = f"{build} && {test}", ""
        lints = [self.run(*names) for names in LINTS]
        return recipe([*self.manager.prepare, install], test, before=lints, after=[build])


def recipes(repository: Repository) -> list[Recipe]:
    if not table(repository.json("package.json")):
        return []
    manager = manager_of(repository)
    package = _Package(manager, Scripts(repository.json("package.json")), of_workspaces(repository))
    tests = repository.text(*repository.matching(TEST_FILES)[:SAMPLED_FILES])
    runner = next(filter(None, map(package.scripts.test_runner, ("test:unit", *TESTS))), "")
    plain = f"yarn exec {shlex.quote(runner)}" if runner and manager.is_berry else runner
    own = package.run(*TESTS) or plain or _built_in_runner(tests)
    builds_first = _builds_before_tests(repository) or bool(re.search(r"""["'](\.\./)+dist\b""", tests))
    found = [package.recipe(manager.frozen, own, builds_first=builds_first)]
    if not own:
        return found if found[0].gates or table(repository.json("package.json"), "devDependencies") else []
    found.append(package.recipe(f"{manager.frozen} {manager.lenient}", plain or own, builds_first=True))
    if package.workspaces or manager.name == "bun":  # npm knows neither `workspace:` nor Bun's runtime
        return [*found, package.recipe(manager.unlocked, plain or own, builds_first=builds_first)]
    with_npm = _Package(NPM, package.scripts, [])
    test = runner or with_npm.run(*TESTS) or own
    return [*found, with_npm.recipe(f"{NPM.unlocked} --legacy-peer-deps", test, builds_first=builds_first)]


def _built_in_runner(tests: str) -> str:
    return "bun test" if "bun:test" in tests else "node --test" if "node:test" in tests else ""


def _builds_before_tests(repository: Repository) -> bool:
    run = r"^(npm|pnpm|yarn|bun|nr)( run)? "
    order = re.compile(rf"{run}build$.*{run}test", re.MULTILINE | re.DOTALL)
    return any(order.search("\n".join(job.commands)) for job in ci.jobs(repository))
