import json
import os

import pytest

from agents.cli.claude_login import FILE, shared_login


def store(folder, token, expiry, **others):
    folder.mkdir(exist_ok=True)
    (folder / FILE).write_text(json.dumps({"claudeAiOauth": {"accessToken": token, "expiresAt": expiry}, **others}))


def token_in(folder):
    return json.loads((folder / FILE).read_text())["claudeAiOauth"]["accessToken"]


@pytest.fixture
def owners(owner, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(owner / "config"))
    store(owner / "config", "old", 1, mcpOAuth="other-service")
    return owner / "config"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "run").mkdir()
    return tmp_path / "run"


def test_a_refresh_reaches_the_owner_and_a_parallel_run(owners, run, tmp_path):
    with shared_login(run, {}) as share, shared_login(tmp_path, {}) as share_parallel:
        assert "other-service" not in (run / FILE).read_text()
        store(run, "new", 2)
        share()
        share_parallel()
        assert token_in(owners) == token_in(tmp_path) == "new"
    assert "other-service" in (owners / FILE).read_text()
    assert (owners / FILE).stat().st_mode & 0o777 == 0o600


def test_a_refresh_left_by_a_killed_run_is_recovered(owners, run):
    store(run, "new", 2)
    with shared_login(run, {}):
        assert token_in(owners) == "new"


def test_a_sign_out_is_not_undone(owners, run):
    with shared_login(run, {}):
        store(run, "new", 2)
        (owners / FILE).unlink()
    assert not (owners / FILE).exists()


def test_the_login_is_not_lent_where_a_key_is_set(owners, run):
    with shared_login(run, {"ANTHROPIC_API_KEY": "dummy"}):
        assert not (run / FILE).exists()


@pytest.mark.parametrize("spoil", [os.mkfifo, os.mkdir, lambda path: path.write_text("[")])
def test_a_spoilt_copy_does_not_reach_the_owner(owners, run, spoil):
    with shared_login(run, {}):
        (run / FILE).unlink()
        spoil(run / FILE)
    assert token_in(owners) == "old"
