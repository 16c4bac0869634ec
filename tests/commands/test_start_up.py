"""The command as a process, on a home that does not exist yet."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

MANAGE = Path(__file__).parents[2] / "manage.py"


def forgeweb(tmp_path, *words, **env):
    env = {"PATH": os.defpath, "HOME": str(tmp_path), "FORGE_HOME": str(tmp_path / "data"), **env}
    return subprocess.run([sys.executable, MANAGE, *words], env=env, cwd=tmp_path, capture_output=True, text=True)


def test_an_empty_home_is_made_private_and_migrated(tmp_path):
    assert json.loads(forgeweb(tmp_path, "status", "--json").stdout) == {"paused": None, "tickets": []}
    assert (tmp_path / "data").stat().st_mode & 0o077 == 0
    assert (tmp_path / "data/secret_key").stat().st_mode & 0o077 == 0
    assert forgeweb(tmp_path, "login-link").stdout.startswith("http://127.0.0.1:8000/")


@pytest.mark.parametrize(
    ("words", "env", "cause"),
    [
        (["status"], {"FORGE_WORKTREES": "many"}, "FORGE_WORKTREES"),
        (["status"], {"FORGE_PUBLIC_URL": "forge.example.invalid"}, "FORGE_PUBLIC_URL"),
        (["status"], {"FORGE_HOME": os.devnull}, "FORGE_HOME"),
        (["ticket", "approve", "app", "one"], {}, "invalid number"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, words, env, cause):
    done = forgeweb(tmp_path, *words, **env)
    assert done.returncode and cause in done.stderr and len(done.stderr.splitlines()) == 1
