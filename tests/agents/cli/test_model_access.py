"""The real CLIs behind the gateway, in an open and in a restricted network."""

import json
import signal
import time
from dataclasses import replace

import pytest

from agents.cli.codex import Codex
from agents.cli.command import Command
from agents.interface import Ending
from tests.agents.cli import test_codex
from tests.agents.cli.test_claude import DONE, also_oldest, claude, model, stored_login
from tests.support import responses_api
from tests.support.claude_cli import DUMMY_KEY, bundled_claude
from tests.support.codex_cli import use_codex, write_settings
from tests.support.loopback import free_port
from tests.support.model_api import Hang, bash, usage_limit
from tests.support.networks import Site, owners_proxy
from tests.support.sandboxes import request_in, until, working_in

__all__ = ["claude", "model", "stored_login"]
EVERYTHING = "(env; cat /proc/*/environ /proc/*/cmdline; grep -rh . $HOME ../state) > seen 2>/dev/null; true"


@pytest.fixture(params=["open", "restricted"])
def boxed(request, confined, restricted):
    return confined if request.param == "open" else restricted()


def refused_in(sandbox):
    return list(map(str, sandbox.network.refused())) if sandbox.network else []


@pytest.mark.parametrize(
    ("variable", "header", "value"),
    [
        ("ANTHROPIC_API_KEY", "x-api-key", DUMMY_KEY),
        ("CLAUDE_CODE_OAUTH_TOKEN", "authorization", f"Bearer {DUMMY_KEY}"),
        ("ANTHROPIC_AUTH_TOKEN", "authorization", f"Bearer {DUMMY_KEY}"),
    ],
)
def test_claudes_credential_pays_and_is_not_in_the_sandbox(claude, model, boxed, monkeypatch, variable, header, value):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    model.script = [bash(EVERYTHING), DONE]
    assert claude.run(request_in(replace(boxed, env={variable: DUMMY_KEY}))).reply
    seen = (boxed.workdir / "seen").read_text(errors="replace")
    assert "forge-stand-in" in seen and DUMMY_KEY not in seen and not refused_in(boxed)
    assert [sent.headers[header] for sent in model.requests] == [value] * 2


@also_oldest
def test_a_stored_logins_usage_limit_is_told_apart_in_a_restricted_network(claude, model, restricted, stored_login):
    model.script = [usage_limit(reset := int(time.time()) + 3600)]
    outcome = claude.run(request_in(sandbox := restricted()))
    assert (outcome.ending, outcome.resets_at.timestamp()) == (Ending.USAGE_LIMIT, reset) and not refused_in(sandbox)


def test_with_the_gateway_off_the_cli_holds_the_key_and_reaches_the_api(claude, model, boxed):
    model.script = [bash(EVERYTHING), DONE]
    assert claude.run(request_in(replace(boxed, uses_gateway=False))).reply
    assert DUMMY_KEY in (boxed.workdir / "seen").read_text(errors="replace")


def test_the_owners_proxy_does_not_come_between_the_cli_and_the_gateway(claude, model, confined, monkeypatch):
    with owners_proxy(model) as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"http://{proxy.address}")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://index.example.test")
        assert claude.run(request_in(confined)).reply
    [head] = proxy.seen
    assert head.startswith("POST http://index.example.test/v1/messages") and DUMMY_KEY in head


@pytest.mark.parametrize(
    ("url", "ending"), [("http://127.0.0.1:{}", Ending.OVERLOADED), ("http://", Ending.CANNOT_START)]
)
def test_a_failure_in_the_gateway_names_the_setting(claude, unconfined, url, ending):
    env = {"ANTHROPIC_BASE_URL": url.format(free_port()), "CLAUDE_CODE_MAX_RETRIES": "0"}
    outcome = claude.run(request_in(replace(unconfined, env=env)))
    assert outcome.ending is ending and "FORGE_GATEWAY=off" in outcome.detail


def test_a_killed_runs_tokens_are_known(claude, model, confined):
    def script(body):
        if len(model.requests) == 1:
            return bash("true")
        until(lambda: reported)
        for process in working_in(confined.workdir):
            if process.exe() == str(bundled_claude().resolve()):
                process.send_signal(signal.SIGKILL)
        return Hang()

    model.script, reported = script, []
    outcome = claude.run(request_in(confined, on_tokens=lambda *totals: reported.append(totals)))
    assert outcome.ending is Ending.STOPPED and reported[0] == (1000, 100) and outcome.input_tokens >= 1000


def test_a_command_agent_gets_a_stand_in_that_works_for_its_run_alone(boxed, owner):
    with Site() as api:
        env = {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": DUMMY_KEY}
        call = 'curl -sf -d "{}" -H "x-api-key: $(cat key)" $ANTHROPIC_BASE_URL/v1/messages && echo && echo COMMIT: a'
        request = request_in(replace(boxed, env=env))
        assert Command(f"echo $ANTHROPIC_API_KEY > key; {call}").run(request).reply
        assert not Command(call).run(request).reply
    assert [sent.headers["x-api-key"] for sent in api.requests] == [DUMMY_KEY]


@pytest.mark.parametrize("kept_in", ["provider", "variable", "login", "settings"])
def test_codexs_key_pays_and_is_not_in_the_sandbox(boxed, owner, monkeypatch, kept_in):
    with responses_api.ResponsesApi([responses_api.shell(EVERYTHING), test_codex.DONE]) as api:
        use_codex(monkeypatch, api)
        if kept_in == "settings":
            write_settings(api, f'experimental_bearer_token = "{DUMMY_KEY}"')
        elif kept_in != "provider":
            (owner / ".codex/config.toml").write_text(f'openai_base_url = "{api.url}/v1"')
        if kept_in == "login":
            (owner / ".codex/auth.json").write_text(json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": DUMMY_KEY}))
        outcome = Codex().run(request_in(boxed))
    seen = (boxed.workdir / "seen").read_text(errors="replace")
    assert outcome.reply and "forge-stand-in" in seen and DUMMY_KEY not in seen and not refused_in(boxed)
    assert [sent.headers["authorization"] for sent in api.requests] == [f"Bearer {DUMMY_KEY}"] * 2


def test_codex_on_a_subscription_reaches_its_api_and_holds_no_unused_key(restricted, owner, monkeypatch):
    with responses_api.ResponsesApi([responses_api.shell(EVERYTHING), test_codex.DONE]) as api:
        use_codex(monkeypatch, api)
        test_codex.sign_in(api, days=5)
        assert Codex().run(request_in(sandbox := restricted())).reply
    assert DUMMY_KEY not in (sandbox.workdir / "seen").read_text(errors="replace")
