"""Sandboxes on a real worktree, for an owner whose HOME is a scratch folder."""

import contextlib
import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from agents.gates.runner import run_commands
from agents.interface import Request
from agents.network.restricted import RestrictedNetwork
from agents.replies import DevelopReply
from agents.sandbox import Sandbox, confinement_problem
from tests.support.networks import certificate


@pytest.fixture
def owner(tmp_path, monkeypatch):
    """The owner's HOME, in an environment built from nothing."""
    home = tmp_path / "owner"
    home.mkdir()
    path = os.environ["PATH"]
    for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", path)
    return home


@pytest.fixture
def unconfined(owner, tmp_path):
    data, seed = tmp_path / "data", tmp_path / "seed"
    seed.mkdir()
    (seed / "README").write_text("hello\n")
    script = """git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm First &&
        git clone -q --bare . ../data/clone.git && git -C ../data/clone.git worktree add -qb feat/1 ../work"""
    subprocess.run(script, shell=True, cwd=seed, check=True)
    return Sandbox("off", data / "work", True, data / "clone.git", data / "home", data / "cache", hidden=(data,))


@pytest.fixture
def confined(unconfined):
    if problem := confinement_problem():
        pytest.skip(problem)
    return replace(unconfined, mode="on")


@pytest.fixture
def restricted(confined):
    """Makes a sandbox whose network allows the entries given."""

    def make(*allowed, **changes):
        env = {**os.environ, **changes.get("env", {})}
        network = opened.enter_context(contextlib.closing(RestrictedNetwork(allowed, env)))
        return replace(confined, network=network, **changes)

    with contextlib.ExitStack() as opened:
        yield make


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(params=["unconfined", "confined"])
def sandbox(request):
    return request.getfixturevalue(request.param)


def gate(sandbox, *commands, seconds=60, should_stop=lambda: False):
    return run_commands(commands, sandbox, seconds=seconds, should_stop=should_stop)


def shown_by(sandbox, command):
    return gate(sandbox, f"({command}); exit 1").output.removesuffix("[exit code 1]").strip()


def plant(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def plant_impostors(sandbox):
    """Puts a linter in the checkout, and programs that a CLI might start. Each of those leaves the file returned."""
    plant(sandbox.workdir / ".venv/bin/linter", "echo linted by the checkout")
    for name in ("node", "git", "rg", "bash", "sh", "which", "bwrap"):
        for folder in (sandbox.workdir / "node_modules/.bin", sandbox.cache / "tools/bin"):
            plant(folder / name, f"echo {name} >> {sandbox.home}/impostors")
    return sandbox.home / "impostors"


def request_in(sandbox, **changes):
    state = sandbox.git_dir.parent / "state"
    return replace(Request("The rules.", "The ticket.", DevelopReply, "sonnet", sandbox, state, 60, 60, 5), **changes)


def working_in(folder):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(folder):
                found.append(process)
    return found


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
