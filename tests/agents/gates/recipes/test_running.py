"""Proposed recipes, run for real in the sandbox. The Python sample installs from the package index."""

import os
import shutil
import subprocess

import pytest

from agents.sandbox.environment import CERTIFICATES, PROXIES
from tests.agents.gates.recipes.samples import PACKAGE, best, package
from tests.support.sandboxes import gate, shown_by

pytestmark = pytest.mark.slow

MACHINE = {name: os.environ[name] for name in (*CERTIFICATES, *PROXIES, "HOME") if name in os.environ}
PYTHON = {
    "pyproject.toml": PACKAGE + '[project.optional-dependencies]\ntest = ["pytest"]\n[tool.ruff]\n',
    "src/app/__init__.py": "ANSWER = 42\n",
    "tests/test_app.py": "from app import ANSWER\n\n\ndef test_it():\n    assert ANSWER == 42\n",
}
NODE = {
    "checker/package.json": '{"name": "checker", "version": "1.0.0", "bin": "check.js"}',
    "checker/check.js": "#!/usr/bin/env node\nprocess.exit(require(process.cwd() + '/app.js') === 42 ? 0 : 1)\n",
    "app.js": "module.exports = 42\n",
}


@pytest.fixture
def checkout(confined, monkeypatch):
    """Commits files in a sandbox that has the machine's own toolchains, and returns their best recipe."""
    for name, value in MACHINE.items():
        monkeypatch.setenv(name, value)

    def commit(files):
        for path, text in files.items():
            (confined.workdir / path).parent.mkdir(parents=True, exist_ok=True)
            (confined.workdir / path).write_text(text)
        script = "chmod -f +x */*.js; git add . && git -c user.name=A -c user.email=a@example.com commit -qm Sample"
        subprocess.run(script, shell=True, cwd=confined.workdir, env={"PATH": os.environ["PATH"]}, check=True)
        return best(files)

    return commit


def test_a_python_package_is_installed_linted_and_tested(confined, checkout):
    recipe = checkout(PYTHON)
    assert gate(confined, recipe.setup, *recipe.gates, "git diff --exit-code", "test ! -e uv.lock", seconds=300) is None
    assert shown_by(confined, "command -v pip") == f"{confined.workdir}/.venv/bin/pip"

    (confined.workdir / "src/app/__init__.py").write_text("ANSWER = 0\n")
    assert "1 failed" in gate(confined, recipe.test_command).output


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
@pytest.mark.parametrize("manager", ["npm@10.0.0", "pnpm@9.15.9"])
def test_a_node_package_is_installed_and_tested(confined, checkout, manager):
    files = package({"test": "checker"}, devDependencies={"checker": "file:checker"}, packageManager=manager)
    recipe = checkout(NODE | files)
    assert gate(confined, recipe.setup, *recipe.gates, "checker", seconds=300) is None
    assert shown_by(confined, "git status --short") == "?? node_modules/"

    (confined.workdir / "app.js").write_text("module.exports = 0\n")
    assert gate(confined, recipe.test_command)
