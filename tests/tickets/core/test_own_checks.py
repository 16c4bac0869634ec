import json

import pytest

from agents.git.diffs import FileChange
from tickets.core.evidence import USUAL_TEST_PATHS, Paths
from tickets.core.own_checks import weakened_checks
from tickets.core.own_checks.tree import Tree

MAKEFILE = """\
include mk/*.mk
-include local.mk
PYTEST ?= pytest
FLAGS = -q $(EXTRA)
EXTRA = -x
SITE = out
.PHONY: test docs
all: test
test: lint unit-fast ## Run the tests
\t@$(PYTEST) $(FLAGS) \\
\t  tests
\t$(MAKE) -C web check
ifdef CI
\t./scripts/ci
endif
unit-%:
\tpytest -m $*
smoke:
\ttrue
docs:
\tmkdocs build -d $(SITE)
"""
SCRIPTS = {
    "test": "npm run lint && node tools/run.js",
    "lint": "eslint .",
    "all": "run-s lint:*",
    "lint:css": "csslint",
}
BASE = {
    "check.sh": 'for t in tests/test_*.sh; do sh "$t" || exit 1; done\n[ "$(sh main.sh)" = 1 ]\nsh src/f1.sh\n',
    "main.sh": "echo 1\n",
    "scripts/ci": """#!/bin/bash
# Don't run scripts/deploy here.
HERE="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
. "$HERE/lib.sh"
cat <<END
sh scripts/deploy
END
step() { "$@"; }
(cd web && sh inner.sh)
for check in scripts/checks/*.sh; do step bash -eo pipefail "$check"; done
out=$(${PYTHON:-python3} tools/check.py 2>&1)
shellcheck scripts/deploy
""",
    **dict.fromkeys(["scripts/lib.sh", "scripts/deploy", "scripts/checks/a.sh", "web/inner.sh"], "lint\n"),
    "tools/check.py": "import app\nfrom tools import rules\nsubprocess.run(['sh', 'tools/last.sh'])\n",
    **dict.fromkeys(["tools/rules.py", "tools/last.sh", "tools/run.js", "app.py", "src/app.py", "src/f1.sh"], "a\n"),
    "tests/test_a.sh": '[ "$(sh src/f1.sh)" = 1 ]\nsh main.sh\n',
    "tests/test_a.py": "from app import f\n\n\ndef test_a():\n    assert f() == 1\n",
    "tests/a.test.js": "".join(f"it('is {n}', () => {{\n  expect(f({n})).toBe({n});\n}});\n" for n in range(4)),
    "tests/conftest.py": "SLOW = ['a']\n\ndef pytest_collection_modifyitems(items):\n    mark(items, SLOW)\n",
    "Makefile": MAKEFILE,
    "mk/lint.mk": "lint:\n\truff check .\nformat:\n\truff format .\n",
    "web/Makefile": "check:\n\tnpm test\n",
    "package.json": json.dumps({"scripts": {**SCRIPTS, "dev": "vite"}, "workspaces": ["web", "packages/*"]}),
    "web/package.json": '{"name": "@shop/web", "scripts": {"test": "jest"}}',
    "packages/a/package.json": '{"name": "a", "scripts": {"test": "ava"}}',
    "composer.json": '{"scripts": {"test": ["@unit"], "unit": "phpunit", "serve": "php -S"}}',
    "justfile": "flags := '-q'\n\ntest: lint\n  pytest {{flags}} docs\n\nlint:\n  sh main.sh\n\ndocs:\n  mkdocs\n",
    "Rakefile": "task default: [:unit]\ntask :unit do\n  sh 'sh main.sh'\nend\ntask :docs do\n  yard\nend\n",
    "noxfile.py": "@nox.session\ndef unit(s):\n    s.run('sh', 'main.sh')\n\n@nox.session\ndef docs(s):\n    build()\n",
    "tox.ini": "[tox]\nenvlist = a\n[testenv:a]\ndeps = six\ncommands =\n  sh main.sh\n[testenv:docs]\ncommands = mk\n",
    "pyproject.toml": "[project]\ndependencies = ['six']\n[tool.pytest.ini_options]\naddopts = '-q'\n",
    "setup.cfg": "[metadata]\nversion = 1\n[tool:pytest]\naddopts = -q\n",
    "vite.config.ts": "export default { base: '/', test: { env: {}, include: ['all'] } }",
    "ci/strict.ini": "a\n",
}


def about(command, path, old, new):
    """Replaces `old` in a file, or adds to its end."""
    text = BASE.get(path, "")
    assert old in text
    after = {**BASE, path: text.replace(old, new) if old else text + new}
    trees = (Tree(files, (), files.__getitem__) for files in (BASE, after))
    file = FileChange(path, path, False, 1, 1, "", False)
    return list(weakened_checks([file], [command], Paths(USUAL_TEST_PATHS), *trees))


@pytest.mark.parametrize(
    ("command", "path"),
    [
        *((command, "check.sh") for command in ("sh check.sh", "./check.sh", "/bin/sh -e ./check.sh", "sh < check.sh")),
        ("bash -lc 'true && . ./check.sh'", "check.sh"),
        ("A=1 env -u B C=2 timeout 60 sh check.sh > log", "check.sh"),
        ("cd web && sh ../check.sh", "check.sh"),
        ("uv run --with six python -u tools/check.py", "tools/check.py"),
        ("uv run tools/check.py", "tools/check.py"),
        ("poetry run coverage run -m tools.check", "tools/check.py"),
        ("npx tsx tools/run.js", "tools/run.js"),
        ("pnpm exec node tools/run.js", "tools/run.js"),
        ("python -m pytest", "pytest.py"),
        ("pytest -c ci/strict.ini", "ci/strict.ini"),
        ("sh tests/test_a.sh", "tests/test_a.sh"),
        *(("./scripts/ci", path) for path in ("scripts/lib.sh", "web/inner.sh", "scripts/checks/a.sh")),
        *(("make test", path) for path in ("scripts/ci", "tools/rules.py", "tools/last.sh", "GNUmakefile")),
        ("make smoke", "smoke"),
        ("yarn test", "tools/run.js"),
        *((command, "main.sh") for command in ("just", "bundle exec rake", "nox -s unit", "python -m tox")),
    ],
)
def test_a_file_that_a_gate_runs_is_a_concern(command, path):
    assert about(command, path, "", "true\n") == [f"It changes what `{command}` runs: {path}."]


@pytest.mark.parametrize(
    ("command", "path", "old", "new"),
    [
        ("make test", "Makefile", "\t@$(PYTEST)", "\t-$(PYTEST)"),
        ("make test", "Makefile", "test: lint", "test:"),
        ("make -j 4 test", "Makefile", "EXTRA = -x", "EXTRA = --collect-only"),
        ("make test", "Makefile", "ifdef CI", "ifdef NEVER"),
        ("make test", "Makefile", "-m $*", "--version"),
        ("make test", "Makefile", "include mk/*.mk", ""),
        *(("make test", "Makefile", "", more) for more in (".IGNORE:", "SHELL := true", "export A=b", "test:\n\t:")),
        ("make", "Makefile", "include mk", "first:\ninclude mk"),
        ("make test", "mk/lint.mk", "ruff check .", "true"),
        ("make test", "local.mk", "", "PYTEST = true"),
        ("make test", "web/Makefile", "npm test", "true"),
        ("make -Cweb check", "web/package.json", "jest", "true"),
        *((f"{run} test", "package.json", "eslint .", "true") for run in ("npm", "pnpm run", "yarn -s", "bun run")),
        ("npm test -- -u", "package.json", '"dev"', '"pretest"'),
        ("npm ci", "package.json", '"dev"', '"postinstall"'),
        ("npm run all", "package.json", "csslint", "true"),
        ("npm test --workspaces", "package.json", '"web", ', ""),
        *(
            (command, "web/package.json", "jest", "true")
            for command in (
                *("npm test -w web", "npm --prefix web test", "pnpm -r test", "pnpm --filter @shop/web test"),
                *("yarn workspace @shop/web test", "yarn workspaces foreach -A run test", "npx turbo run test"),
                "for d in packages/* web; do (cd $d && npm t); done",
            )
        ),
        ("composer test", "composer.json", "phpunit", "true"),
        ("just test", "justfile", "'-q'", "'--co'"),
        ("rake", "Rakefile", "[:unit]", "[]"),
        ("nox", "noxfile.py", "build()", "pass"),
        ("tox -e docs", "tox.ini", "= mk", "= true"),
        *(
            ("", path, "", "a")
            for path in ("pytest.ini", "web/jest.config.js", ".rspec", "phpunit.xml", ".mocharc.yml")
        ),
        ("", "pyproject.toml", "'-q'", "'-k nothing'"),
        ("", "pyproject.toml", "", "[tool.ruff]\nexclude = ['src']"),
        ("", "setup.cfg", "-q", "--co"),
        ("", "tox.ini", "", "[pytest]\naddopts = --co"),
        ("", "package.json", '"workspaces"', '"jest": {"roots": []}, "workspaces"'),
        ("", "vite.config.ts", "'all'", ""),
        ("", "conftest.py", "", "collect_ignore = ['tests']"),
        ("", "conftest.py", "", "@pytest.hookimpl\ndef pytest_sessionfinish(session):\n    session.exitstatus = 0"),
        ("", "conftest.py", "", "from hooks import pytest_runtest_call"),
        ("", "tests/conftest.py", "['a']", "['a', 'b']"),
        *(("", "tests/test_a.sh", BASE["tests/test_a.sh"], text) for text in ("", "true", "#!/bin/sh\nexit 0", "\0")),
        ("", "tests/test_a.sh", '[ "', 'exit 0\n[ "'),
        ("", "tests/test_a.py", "assert f() == 1", "pass"),
        ("", "tests/test_a.py", BASE["tests/test_a.py"], f'"""\n{BASE["tests/test_a.py"]}"""'),
        ("", "tests/test_a.py", "def test", "def off"),
        ("", "tests/a.test.js", BASE["tests/a.test.js"], BASE["tests/a.test.js"].replace("it(", "it.skip(")),
        ("", "tests/a.test.js", "  expect", "  // expect"),
        ("", "tests/a.test.js", "it('is 1'", "/* it('is 1'"),
    ],
)
def test_these_edits_are_a_concern(command, path, old, new):
    (reason,) = about(command, path, old, new)
    assert reason.endswith(f" {path}.")


@pytest.mark.parametrize(
    ("command", "path", "old", "new"),
    [
        *(("sh check.sh", path, "", "more\n") for path in ("src/f1.sh", "main.sh", "tests/test_a.sh", "Makefile")),
        *(("make test", path, "", "more\n") for path in ("scripts/deploy", "app.py", "tests/test_a.py")),
        *(
            (command, "src/app.py", "", "b")
            for command in ("ruff check src/app.py", "uv run python -m mypy src/app.py")
        ),
        ("sh -n main.sh; cat main.sh; node --check main.sh", "main.sh", "", "b"),
        ("pytest tests/test_a.py", "tests/test_a.py", "", "def test_b(): f()"),
        ("sh tests/test_a.sh", "main.sh", "1", "2"),
        ("sh src/new.sh", "src/new.sh", "", "echo 1"),
        ("make test", "Makefile", "mkdocs build", "sphinx"),
        ("make test", "Makefile", "SITE = out", "SITE = public\n# A comment"),
        ("make test", "Makefile", "## Run the tests", ""),
        ("make test", "Makefile", "", "\n.PHONY: clean\nclean:\n\trm -r out\n"),
        ("make test", "mk/lint.mk", "ruff format", "black"),
        ("make test", "mk/new.mk", "", "new:\n\ttrue"),
        ("npm ci && npm test", "package.json", '"vite"}', '"next"}, "dependencies": {"a": "1"}'),
        ("npm test -w web", "packages/a/package.json", "ava", "tap"),
        ("pnpm -r test", "packages/b/package.json", "", '{"scripts": {"test": "ava"}}'),
        ("cd ./packages/b && npm test", "packages/b/package.json", "", '{"scripts": {"test": "ava"}}'),
        ("composer test", "composer.json", "php -S", "caddy"),
        ("just test", "justfile", "mkdocs", "sphinx"),
        ("rake", "Rakefile", "yard", "rdoc"),
        ("nox -s unit", "noxfile.py", "build()", "pass"),
        ("tox", "tox.ini", "= mk", "= sphinx"),
        ("tox", "tox.ini", "six", "seven"),
        ("pytest -c pyproject.toml", "pyproject.toml", "'six'", "'six', 'seven'"),
        ("", "setup.cfg", "= 1", "= 2"),
        ("", "vite.config.ts", "'/'", "'/shop'"),
        ("", "tests/conftest.py", "", "\n@pytest.fixture\ndef cart():\n    return []\n"),
        ("", "conftest.py", "", "import pytest_asyncio\n"),
        ("", "conftest.py", "", "def pytest_configure(config):\n    config.addinivalue_line('markers', 'slow')"),
        ("", "tests/fixtures/project/pytest.ini", "", "[pytest]"),
        ("", "tests/test_a.sh", BASE["tests/test_a.sh"], '[ "$(sh src/f1.sh)" = 2 ]\n'),
        ("", "tests/test_a.py", "== 1", "== 2"),
        ("", "tests/a.test.js", "toBe", "toEqual"),
        ("", "tests/test_new.sh", "", "true"),
    ],
)
def test_these_are_not(command, path, old, new):
    assert about(command, path, old, new) == []


@pytest.mark.parametrize("path", ["Makefile", "package.json", "justfile", "Rakefile", "tox.ini", "pyproject.toml"])
@pytest.mark.parametrize("text", ["", "[" * 5000, "[1]", "A = $(A) $(A)\n$(A): $(A)\n\t$(A)\ninclude Makefile", "\t'"])
def test_a_broken_file_is_a_concern_and_no_error(path, text):
    assert path in " ".join(about("make test; npm test; just; rake; tox", path, BASE[path], text))
