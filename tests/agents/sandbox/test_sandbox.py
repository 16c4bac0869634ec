import json
import os
import shutil
import socket
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from agents.sandbox import SandboxError, confinement_problem, launch_in
from tests.support.sandboxes import gate, shown_by


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


@pytest.fixture
def programs(unconfined, tmp_path, monkeypatch):
    """The only folder on PATH, where bubblewrap is looked for afresh."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    confinement_problem.cache_clear()
    yield tmp_path / "bin"
    confinement_problem.cache_clear()


def test_a_gate_gets_allowed_variables_and_the_projects_own_but_no_credential(sandbox, monkeypatch):
    for name in ("AWS_SECRET_ACCESS_KEY", "GH_TOKEN", "SSH_AUTH_SOCK", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"):
        monkeypatch.setenv(name, "leak")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    project = {"FORGE_PORT": "4100", "ANTHROPIC_AUTH_TOKEN": "leak", "LD_LIBRARY_PATH": "lib"}

    assert shown_by(replace(sandbox, env=project), "env | grep leak; echo $TZ $FORGE_PORT $LD_LIBRARY_PATH $HOME") == (
        f"Asia/Tokyo 4100 lib {sandbox.home}"
    )


def test_bubblewrap_itself_does_not_get_a_projects_loader_settings(confined):
    assert "LD_PRELOAD" not in launch_in(replace(confined, env={"LD_PRELOAD": "./x.so"}), ["true"]).env


def test_package_caches_outlast_a_tickets_home(sandbox):
    assert gate(sandbox, 'mkdir "$PIP_CACHE_DIR" "$npm_config_cache" && touch ~/own') is None
    other = replace(sandbox, home=sandbox.home.with_name("other"))
    assert gate(other, 'test -d "$PIP_CACHE_DIR" -a -d "$npm_config_cache" -a ! -e ~/own') is None


def test_the_owners_files_and_forges_data_are_hidden(confined, owner, tmp_path):
    data = confined.hidden[0]
    files = [write(path, "private") for path in (owner / ".ssh/id", data / "secret-key", tmp_path / "other")]
    assert "private" not in shown_by(confined, f"cat {' '.join(map(str, files))}; touch {data}/written")
    assert not (data / "written").exists()


def test_folders_outside_tmp_are_hidden_or_read_only(confined, monkeypatch):
    with tempfile.TemporaryDirectory(dir=Path(__file__).parent) as scratch:
        files = [write(Path(scratch, name, "file"), "private") for name in ("home", "data", "claude")]
        monkeypatch.setenv("HOME", f"{scratch}/home")
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", f"{scratch}/claude")
        sandbox = replace(confined, hidden=(Path(scratch, "data"),), extra_paths=(scratch,))
        shown = shown_by(sandbox, f"cat {' '.join(map(str, files))}; touch {scratch}/written")
    assert "private" not in shown
    assert "Read-only file system" in shown


def test_sockets_and_processes_outside_are_out_of_sight(confined):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        assert gate(confined, f"test ! -e {folder}/socket", 'test -z "$(find /run/ -type s)"') is None
    assert gate(confined, "test $$ = 2", "grep -q 'CapEff:.0*$' /proc/self/status", "test ! -w /usr") is None


def test_git_can_be_read_but_not_changed(confined):
    shown = shown_by(confined, "echo more >> README; git status --short; git diff; git log --format=%s")
    assert all(part in shown for part in ("M README", "+more", "First"))
    for change in ("git add README", "git branch other", "echo x > .git", "rm .git", "git config a.b c"):
        assert gate(confined, change), change


def test_a_read_only_worktree_cannot_be_written(confined):
    assert "Read-only" in shown_by(replace(confined, writable=False), "touch new")


def test_extra_paths_are_read_only_unless_marked(confined, owner):
    write(owner / "models/a", "weights")
    (owner / "out").mkdir()
    sandbox = replace(confined, extra_paths=("~/models", f"{owner}/out:rw", "/no/such/folder"))
    assert gate(sandbox, f"cp {owner}/models/a {owner}/out/", f"! touch {owner}/models/b") is None
    assert (owner / "out/a").read_text() == "weights"


def test_a_data_folder_behind_a_symlink_works(confined, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(confined.hidden[0])
    sandbox = replace(confined, workdir=link / "work", home=link / "home", hidden=(link,))
    assert gate(sandbox, "touch new ~/new", "git status") is None


def test_toolchains_in_home_are_read_only_and_their_credentials_hidden(confined, owner, monkeypatch):
    write(owner / ".cargo/bin/cargo", '#!/bin/sh\ncat "$RUSTUP_HOME/version"', 0o755)
    write(owner / ".rustup/version", "1.80\n")
    write(owner / "tools/lib/tool.sh", "#!/bin/sh\necho tool", 0o755)
    (owner / "tools/bin").mkdir()
    (owner / "tools/bin/tool").symlink_to("../lib/tool.sh")
    secrets = [".cargo/credentials.toml", "miniconda3/.condarc", ".nvm/versions/node/v22/etc/npmrc", ".netrc"]
    files = " ".join(str(write(owner / name, "private")) for name in secrets)
    monkeypatch.setenv("PATH", f"{owner}/.cargo/bin:{owner}/tools/bin:{owner}", prepend=os.pathsep)

    assert shown_by(confined, f"cargo; tool; cat {files} 2>/dev/null") == "1.80\ntool"
    assert gate(confined, f"touch {owner}/.rustup/new")


def test_a_virtualenv_can_be_made_and_used(confined, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).resolve().parent), prepend=os.pathsep)
    write(confined.workdir / "test_it.py", "import ssl, unittest\nclass T(unittest.TestCase):\n def test(self): pass")
    assert gate(confined, "python3 -m venv --without-pip .venv", ".venv/bin/python -m unittest") is None


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_an_npm_project_installs_and_tests(confined):
    package = {"scripts": {"test": "node -e \"require('dep')\""}, "dependencies": {"dep": "file:dep"}}
    write(confined.workdir / "package.json", json.dumps(package))
    write(confined.workdir / "dep/package.json", '{"name": "dep", "version": "1.0.0"}')
    write(confined.workdir / "dep/index.js", "")
    assert gate(confined, "npm install --offline --no-audit", "npm test --offline") is None
    assert (confined.cache / "npm").is_dir()


def test_without_bubblewrap_auto_runs_unconfined_and_on_refuses(unconfined, programs):
    assert gate(replace(unconfined, mode="auto"), "true") is None
    with pytest.raises(SandboxError, match="FORGE_SANDBOX is on, but bubblewrap"):
        gate(replace(unconfined, mode="on"), "true")


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is looked for only on Linux")
def test_a_bubblewrap_that_fails_is_quoted_with_the_remedy(programs):
    write(programs / "bwrap", "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1", 0o755)
    assert "(bwrap: No permissions). Allow it to create user namespaces" in confinement_problem()
