import pytest

from tests.agents.gates.recipes.samples import best, commands_for_tests, package, proposed, workflow

SCRIPTS = {"build": "tsc", "test": "vitest", "lint": "eslint .", "start": "node ."}
MEMBER = {"packages/a/package.json": package({"test": "jest"})["package.json"]}


@pytest.mark.parametrize(
    ("files", "declared", "tool", "install"),
    [
        ({}, None, "", "forge-cached npm install --no-audit --no-fund --no-package-lock"),
        ({"package-lock.json": ""}, None, "", "npm ci"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, None, "pnpm@8", "pnpm install --frozen-lockfile"),
        ({}, "pnpm@9.1.0+sha512.abc", "pnpm@9.1.0", "pnpm install --no-lockfile"),
        ({"yarn.lock": "# yarn lockfile v1"}, None, "yarn@1", "yarn install --frozen-lockfile --mutex"),
        ({"yarn.lock": "__metadata:\n  version: 8"}, None, "yarn@4", "yarn install --immutable"),
        ({"yarn.lock": ""}, "yarn@3.6.1", "yarn@3.6.1", "yarn install --immutable"),
        ({"bun.lock": ""}, "$(reboot)", "bun", "bun install --frozen-lockfile"),
    ],
)
def test_the_projects_own_manager_installs_without_writing_a_lock_file(files, declared, tool, install):
    recipe, manager = (
        best(files | package(SCRIPTS, packageManager=declared)),
        install.removeprefix("forge-cached ").split()[0],
    )
    assert recipe.setup_lines[-1].startswith(install)
    assert [line for line in recipe.setup_lines if "forge-tool" in line] == [f"forge-tool {tool}"] * bool(tool)
    assert recipe.gates == tuple(f"{manager} run {name}" for name in ("lint", "test", "build"))


def test_later_recipes_run_the_tests_without_the_linter_and_at_last_without_the_manager():
    files = {"pnpm-lock.yaml": "", **package({"test": "pnpm lint && pnpm unit", "unit": "vitest run", "lint": "x"})}
    assert commands_for_tests(files) == ["pnpm run test", "vitest run", "vitest run"]
    assert "pnpm" not in str(proposed(files)[-1])


@pytest.mark.parametrize("sign", [workflow("npm run build", "npm test"), {"test/a.js": "require('../dist/a')"}])
def test_tests_that_need_a_build_get_a_fresh_one(sign):
    assert best(sign | package(SCRIPTS)).gates == ("npm run lint", "npm run build && npm run test")


@pytest.mark.parametrize(
    ("scripts", "gates"),
    [
        ({"test": "jest --watch"}, ["jest"]),
        ({"test": "jest --watchAll", "test:ci": "jest --ci"}, ["npm run test:ci"]),
        ({"test": "jest", "pretest": "docker compose up -d"}, ["jest"]),
        ({"test": "run-s test:*", "test:a": "mocha", "test:b": "codecov"}, ["mocha"]),
        ({"test": "ava", "lint": "eslint --fix .", "build": "tsc -w"}, ["npm run test"]),
        ({"test": "ava", "build": "npm run ship", "ship": "npm publish"}, ["npm run test"]),
        ({"test": "echo Error: no test specified && exit 1", "lint": "xo"}, ["npm run lint"]),
    ],
)
def test_a_script_that_watches_publishes_or_rewrites_is_not_proposed(scripts, gates):
    assert list(best(package(scripts)).gates) == gates


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (package({}, workspaces=["packages/*"]), "npm run test --workspaces --if-present"),
        (package({"test": "turbo test"}, workspaces=["packages/*"]), "npm run test"),
        (package({}) | {"pnpm-workspace.yaml": "packages: [packages/**]"}, "pnpm -r --if-present run test"),
        (package({}, workspaces=["./packages/a"], packageManager="yarn@4.0.0"), "yarn workspaces foreach -At run test"),
        (package({}, workspaces={"packages": ["packages/*"]}) | {"bun.lock": ""}, "bun run --filter '*' test"),
    ],
)
def test_workspaces_are_tested_from_the_root(files, command):
    assert best(files | MEMBER).test_command == command


def test_a_root_script_is_judged_by_the_workspace_scripts_that_it_calls():
    member = {"packages/a/package.json": package({"build": "docker build ."})["package.json"]}
    files = package({"test": "jest", "build": "turbo build"}, workspaces=["packages/*"]) | member
    assert best(files).gates == ("npm run test",)


def test_nodes_own_runner_needs_no_script():
    assert best(package({}) | {"a.test.mjs": "import test from 'node:test'"}).test_command == "node --test"
