"""The real CLI on the owner's stored login. A server of the test's own renews it."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from agents.interface import Ending
from tests.agents.cli.test_claude import DONE, also_oldest, claude, model, stored_login
from tests.support.loopback import LoopbackServer, json_response
from tests.support.model_api import Refuse, bash
from tests.support.networks import owners_proxy
from tests.support.sandboxes import request_in, shown_by

__all__ = ["claude", "model", "stored_login"]
gateway_on_and_off = pytest.mark.parametrize("uses_gateway", [True, False])


def change(file, **values):
    stored = json.loads(file.read_text())
    file.write_text(json.dumps({"claudeAiOauth": stored["claudeAiOauth"] | values, "mcpOAuth": "other-service"}))


@pytest.fixture
def renewals(stored_login, tls, monkeypatch):
    """The refresh tokens that were handed in."""
    given = []

    def renew(request):
        if request.path != "/v1/oauth/token":
            return json_response({}, 404)
        given.append(token := json.loads(request.body)["refresh_token"])
        time.sleep(1)  # a CLI that did not wait for the answer would lose the login
        if token == "dummy-revoked":
            return json_response({"error": "invalid_grant"}, 400)
        tokens = {"access_token": "dummy-new", "refresh_token": "dummy-new-refresh"}
        return json_response(tokens | {"expires_in": 28800, "scope": "user:inference"})

    with LoopbackServer(renew, tls[0]) as server, owners_proxy(server) as proxy:
        server.handle_error = lambda *_: None  # the CLI also asks for names that the certificate lacks
        monkeypatch.setenv("HTTPS_PROXY", f"http://{proxy.address}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tls[1]))
        yield given


@also_oldest
@gateway_on_and_off
def test_a_run_gets_no_refresh_token_and_cannot_change_the_login(claude, model, confined, stored_login, uses_gateway):
    change(stored_login)
    before, copy = stored_login.read_text(), "$CLAUDE_CONFIG_DIR/.credentials.json"
    model.script = [bash(f"""cat {copy} > seen; sed -i 's/"expiresAt": /&1/' {copy}; echo > {stored_login}"""), DONE]
    request = request_in(replace(confined, uses_gateway=uses_gateway))

    assert claude.run(request).reply
    assert {sent.headers["authorization"] for sent in model.requests} == {"Bearer dummy-stored-access"}
    seen = (confined.workdir / "seen").read_text()
    assert ("dummy-stored-access" in seen) != uses_gateway and "refresh" not in seen.replace("refreshToken", "")
    assert "other-service" not in seen and stored_login.read_text() == before
    assert not list(request.state_dir.rglob(".credentials.json*"))
    assert "accessToken" not in shown_by(confined, f"cat {stored_login}")


@also_oldest
def test_an_expired_login_is_renewed_once_outside_the_sandbox(claude, model, confined, stored_login, renewals):
    change(stored_login, expiresAt=1)
    requests = [request_in(confined, state_dir=confined.home.with_name(name)) for name in "ab"]
    with ThreadPoolExecutor() as pool:
        assert all(outcome.reply for outcome in pool.map(claude.run, requests))
    assert renewals == ["dummy-stored-refresh"] and stored_login.stat().st_mode & 0o777 == 0o600
    assert "dummy-new-refresh" in stored_login.read_text() and "other-service" in stored_login.read_text()
    assert {sent.headers["authorization"] for sent in model.requests} == {"Bearer dummy-new"}


@gateway_on_and_off
def test_a_login_that_runs_out_during_a_run_is_renewed(claude, model, confined, stored_login, renewals, uses_gateway):
    def script(body):
        if len(model.requests) > 1:
            return DONE
        change(stored_login, expiresAt=int(time.time() + 100) * 1000)
        return bash("true" if uses_gateway else "until grep -q dummy-new $CLAUDE_CONFIG_DIR/.cred*; do sleep 0.1; done")

    model.script = script
    assert claude.run(request_in(replace(confined, uses_gateway=uses_gateway))).reply
    assert model.requests[-1].headers["authorization"] == "Bearer dummy-new"


def test_a_token_that_is_refused_before_its_time_is_renewed(claude, model, unconfined, stored_login, renewals):
    model.script = lambda body: DONE if renewals else Refuse(401, "authentication_error")
    assert claude.run(request_in(unconfined)).reply and model.requests[-1].headers["authorization"].endswith("-new")


def test_a_login_that_cannot_be_renewed_is_left_alone(claude, model, unconfined, stored_login, renewals):
    change(stored_login, expiresAt=1, refreshToken="dummy-revoked")
    before, model.script = stored_login.read_text(), [Refuse(401, "authentication_error")]
    assert claude.run(request_in(unconfined)).ending is Ending.LOGIN
    assert stored_login.read_text() == before and set(renewals) == {"dummy-revoked"}


def test_the_login_is_not_lent_where_a_key_is_set(claude, model, confined, stored_login, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-other-key")
    model.script = [bash("ls -A $CLAUDE_CONFIG_DIR > seen"), DONE]
    assert claude.run(request_in(confined)).reply and "credentials" not in (confined.workdir / "seen").read_text()
