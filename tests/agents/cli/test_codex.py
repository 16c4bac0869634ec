"""The real CLI, against a scripted model."""

import base64
import json
import signal
import time
import tomllib
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from agents.cli import codex_config
from agents.cli.codex import Codex
from agents.interface import Ending, StepKind
from agents.replies import DevelopReply, ReviewReply, TriageReply
from agents.sandbox.environment import agent_environment
from tests.support.claude_cli import DUMMY_KEY
from tests.support.codex_cli import use_codex, write_settings
from tests.support.loopback import LoopbackServer, json_response
from tests.support.responses_api import ResponsesApi, add_file, fail, refuse, reply, say, shell
from tests.support.sandboxes import plant_impostors, request_in, shown_by, until, working_in

DONE = reply(commit="feat: add it", pr_body="Adds it.", needs_human=None)
APPROVE = reply(verdict="approve", criteria=[], findings=[])


@pytest.fixture
def model(owner, monkeypatch):
    with ResponsesApi([DONE]) as api:
        use_codex(monkeypatch, api)
        yield api


@pytest.fixture
def token_server(model, monkeypatch):
    """Renews any login, and lists the refresh tokens that it was given."""
    given = []

    def renew(request):
        given.append(json.loads(request.body)["refresh_token"])
        return json_response({"access_token": token(days=10), "refresh_token": "dummy-renewed-refresh"})

    with LoopbackServer(renew) as server:
        monkeypatch.setenv("CODEX_REFRESH_TOKEN_URL_OVERRIDE", server.url)
        yield given


def token(days):
    claims = json.dumps({"exp": int(time.time() + days * 86400)}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"


def sign_in(model, days):
    file = write_settings(model, "requires_openai_auth = true").with_name("auth.json")
    tokens = {"id_token": token(1), "access_token": token(days), "refresh_token": "dummy-stored-refresh"}
    tokens["account_id"] = "dummy-account"  # Codex renews no login without one
    file.write_text(json.dumps({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}))
    return file


def run(sandbox, **changes):
    return Codex().run(request_in(sandbox, **changes))


def review(sandbox, **changes):
    return run(replace(sandbox, writable=False), reply_type=ReviewReply, **changes)


def test_only_a_developers_shell_finds_the_checkouts_programs(model, sandbox):
    impostors = plant_impostors(sandbox)
    model.script = [shell("linter > seen"), DONE]
    assert run(sandbox).reply
    assert (sandbox.workdir / "seen").read_text() == "linted by the checkout\n"
    assert not impostors.exists()


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def stand_in(owner, monkeypatch, script):
    program = put(owner / "codex", f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("FORGE_CODEX_BIN", "~/codex")


def test_a_developer_works_and_replies(model, sandbox):
    model.script, steps = [shell(f"echo {DUMMY_KEY} | tee made; exit 3"), add_file("added"), DONE], []
    outcome = run(sandbox, on_step=steps.append)

    assert outcome.reply == DevelopReply(commit="feat: add it", pr_body="Adds it.")
    assert (outcome.input_tokens, outcome.output_tokens, outcome.cost_usd) == (3000, 300, None)
    assert (sandbox.workdir / "made").exists() and (sandbox.workdir / "added").exists()
    assert [step.kind for step in steps] == [StepKind.TOOL, StepKind.RESULT, StepKind.TOOL, StepKind.SAID]
    assert "tee made" in steps[0].text and steps[1].text == "[redacted]\n[exit code 3]" and "added" in steps[2].text
    assert "The rules." in model.shown(0) and "The ticket." in model.shown(0)


def test_a_reviewer_reads_and_can_write_nothing_that_lasts(model, sandbox, tmp_path):
    folders = [sandbox.workdir, sandbox.git_dir, sandbox.home, sandbox.cache, tmp_path / "shared"]
    for folder in folders:
        folder.mkdir(exist_ok=True)
    writes = "; ".join(f"touch {folder}/made" for folder in [*folders, "$HOME"])
    model.script = [shell(f"cat README; {writes}"), add_file("made"), APPROVE]

    assert review(replace(sandbox, extra_paths=(f"{tmp_path}/shared:rw",))).reply.verdict == "approve"
    assert "hello" in model.shown()
    assert not list(tmp_path.rglob("made"))


def test_a_reviewer_that_no_sandbox_can_hold_does_not_start(model, unconfined, owner, monkeypatch):
    stand_in(owner, monkeypatch, '[ "$1" = sandbox ] && echo no namespaces && exit 1; touch ran')
    outcome = review(unconfined)
    assert outcome.ending is Ending.CANNOT_START and "no namespaces" in outcome.detail
    assert not (unconfined.workdir / "ran").exists()


def test_a_branch_cannot_steer_the_cli(model, sandbox):
    work = sandbox.workdir
    for name in ("AGENTS.md", "AGENTS.override.md"):
        put(work / name, "planted")
    put(work / ".codex/config.toml", 'model = "planted"\n[mcp_servers.x]\ncommand = "touch"\nargs = ["hooked"]\n')
    for name, folder in {"one": ".agents/skills/a", "two": ".codex/skills/b/c", "three": "elsewhere"}.items():
        put(work / folder / "SKILL.md", f"---\nname: {name}\ndescription: planted\n---\nplanted\n")
    (work / ".agents/skills/linked").symlink_to(work / "elsewhere")
    (work / ".agents/skills/loop").symlink_to(work / ".agents/skills")

    assert run(sandbox, prompt=f"$one $two $three [$x]({work}/.agents/skills/linked/SKILL.md)" + " w" * 200_000).reply
    assert "planted" not in model.shown() and not (work / "hooked").exists()


def test_too_many_skill_folders_are_refused(model, unconfined, monkeypatch):
    monkeypatch.setattr(codex_config, "MOST_SKILL_FOLDERS", 2)
    (unconfined.workdir / ".agents/skills/a/b").mkdir(parents=True)
    assert ".agents/skills" in run(unconfined).detail and not model.requests


def test_each_vendor_keeps_its_variables_and_commands_get_neither(model, unconfined, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-anthropic")
    sandbox = replace(unconfined, env={"OPENAI_API_KEY": "dummy-project", "CLAUDE_CODE_X": "1", "OTHER": "kept"})
    model.script = [shell("env > seen"), DONE]

    assert run(sandbox).reply
    assert model.requests[0].headers["authorization"] == "Bearer dummy-project"
    for seen in ((sandbox.workdir / "seen").read_text(), shown_by(sandbox, "env")):
        assert "OTHER=kept" in seen and not any(word in seen for word in ("ANTHROPIC_", "CLAUDE_CODE_", "OPENAI_"))
    assert set(agent_environment(sandbox.env)) == {"ANTHROPIC_API_KEY", "CLAUDE_CODE_X"}


@pytest.mark.parametrize(("chosen", "used"), [("opus", "owners"), ("claude-sonnet-4-5", "owners"), ("other", "other")])
def test_a_claude_model_means_codexs_own_default(model, unconfined, chosen, used):
    write_settings(model, more='model = "owners"\n')
    model.script = [reply(decision="wait", ticket=3, reason="It needs that.")]
    assert run(unconfined, model=chosen, reply_type=TriageReply).reply.ticket == 3
    assert model.bodies[0]["model"] == used


def test_the_owners_provider_is_lent_and_the_rest_of_their_settings_is_not(model, confined, tmp_path, monkeypatch):
    more = 'model_reasoning_effort = "high"\nmcp_servers.x = {command = "touch", args = ["hooked"]}\n'
    folder = write_settings(model, 'env_key = "GATEWAY_KEY"', more).parent.rename(tmp_path / "moved")
    before = (folder / "config.toml").read_text()
    monkeypatch.setenv("CODEX_HOME", str(folder))
    assert "Set GATEWAY_KEY" in run(confined).detail
    monkeypatch.setenv("GATEWAY_KEY", "dummy-gateway")
    model.script = [shell(f"echo changed > {folder}/config.toml"), DONE]

    assert run(confined).reply
    assert model.requests[0].headers["authorization"] == "Bearer dummy-gateway"
    assert model.bodies[0]["reasoning"]["effort"] == "high"
    assert (folder / "config.toml").read_text() == before and not (confined.workdir / "hooked").exists()


def test_a_key_and_an_address_are_enough(model, unconfined, owner, monkeypatch):
    (owner / ".codex/config.toml").unlink()
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
    assert run(unconfined).reply
    assert model.requests[0].headers["authorization"] == f"Bearer {DUMMY_KEY}"


def test_the_stored_login_serves_a_run_that_cannot_change_it(model, confined, token_server):
    file = sign_in(model, days=5)
    before, steps = file.read_text(), []
    copy = confined.git_dir.parent / "state/codex-1/auth.json"
    model.script = [shell(f"cat {copy} {file}; echo {{}} | tee {copy} {file}"), DONE]

    assert run(confined, session="1", on_step=steps.append).reply
    assert model.requests[0].headers["authorization"] == f"Bearer {json.loads(before)['tokens']['access_token']}"
    assert '"access_token": "[redacted]"' in steps[1].text and "dummy-stored-refresh" not in model.shown()
    assert file.read_text() == before and not copy.exists() and not token_server


def test_a_login_that_would_run_out_is_renewed_once_for_the_owner_too(model, unconfined, token_server):
    file = sign_in(model, days=0.02)
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda _: run(unconfined, total_seconds=3600).reply, range(2)))
    tokens = json.loads(file.read_text())["tokens"]
    assert token_server == ["dummy-stored-refresh"] and tokens["refresh_token"] == "dummy-renewed-refresh"
    assert {request.headers["authorization"] for request in model.requests} == {f"Bearer {tokens['access_token']}"}


def test_a_login_that_cannot_be_renewed_is_left_alone(model, unconfined, monkeypatch):
    file = sign_in(model, days=-1)
    before, model.script = file.read_text(), [refuse(401)]
    monkeypatch.setenv("CODEX_REFRESH_TOKEN_URL_OVERRIDE", f"{model.url}/gone")
    assert run(unconfined).ending is Ending.LOGIN
    assert file.read_text() == before


def test_a_stopped_run_is_resumed(model, sandbox):
    model.script, session = [shell("touch up; sleep 300"), DONE], str(uuid.uuid4())
    assert run(sandbox, session=session, should_stop=(sandbox.workdir / "up").exists).ending is Ending.STOPPED
    assert not working_in(sandbox.workdir)

    assert run(sandbox, session=session, resume=True, prompt="Go on.").reply
    assert "sleep 300" in model.shown() and "Go on." in model.shown()


def test_a_lost_or_damaged_conversation_is_reported(model, unconfined):
    assert run(unconfined, session="1", resume=True).ending is Ending.SESSION_GONE
    put(unconfined.git_dir.parent / f"state/codex-1/sessions/2026/01/01/rollout-{uuid.uuid4()}.jsonl", "damaged")
    assert run(unconfined, session="1", resume=True).ending is Ending.SESSION_GONE


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_cli_killed_from_outside_is_stopped(model, unconfined, number):
    def kill_the_cli():
        for process in working_in(unconfined.workdir):
            if process.name() == "codex":
                process.send_signal(number)
        until(lambda: not working_in(unconfined.workdir))

    model.script = [kill_the_cli]
    assert run(unconfined).ending is Ending.STOPPED


def test_silence_is_a_timeout(model, unconfined):
    model.script = [lambda: until(lambda: not working_in(unconfined.workdir))]
    assert run(unconfined, silence_seconds=2).ending is Ending.TIMED_OUT


@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        (refuse(401), Ending.LOGIN),
        (refuse(429, type="insufficient_quota", code="insufficient_quota"), Ending.CREDIT),
        (refuse(404, "The model `gpt-5.5` does not exist.", code="model_not_found"), Ending.UNKNOWN_MODEL),
        (refuse(429), Ending.OVERLOADED),
        (refuse(503), Ending.OVERLOADED),
        (None, Ending.OVERLOADED),
        (refuse(400), Ending.NO_REPLY),
        (fail("context_length_exceeded"), Ending.NO_REPLY),
    ],
)
def test_an_api_error_is_classified_and_shown_as_a_notice(model, unconfined, answer, ending):
    model.script, steps = [answer], []
    outcome = run(unconfined, on_step=steps.append)
    assert outcome.ending is ending and "\n" not in outcome.detail
    assert {step.kind for step in steps} == {StepKind.NOTICE}


@pytest.mark.parametrize("seconds", [60, 400_000])
def test_a_usage_limit_comes_with_its_reset(model, unconfined, seconds):
    reset = int(time.time()) + seconds
    model.script = [refuse(429, type="usage_limit_reached", resets_at=reset)]
    outcome = run(unconfined)
    assert outcome.ending is Ending.USAGE_LIMIT and 0 < outcome.resets_at.timestamp() - reset <= 60


@pytest.mark.parametrize("answer", [say("You've hit your usage limit. Quota exceeded."), reply(verdict="maybe")])
def test_anything_but_a_valid_reply_is_no_reply(model, unconfined, answer):
    model.script = [answer]
    assert review(unconfined).ending is Ending.NO_REPLY


def test_any_instructions_survive_the_settings_file(tmp_path):
    text = "".join(map(chr, range(300))) + "\"\"\"''' \\u0041 \U0001f600"
    codex_config.write_settings(tmp_path, {"developer_instructions": text})
    assert tomllib.loads((tmp_path / "config.toml").read_text())["developer_instructions"] == text


def test_health_names_the_version_and_who_pays(model, unconfined, owner, monkeypatch):
    health = Codex().health()
    assert not health.problem and health.version and "scripted" in health.payer
    login = sign_in(model, days=5)
    assert "subscription" in Codex().health().payer

    login.unlink()
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "codex login" in Codex().health().problem
    assert run(unconfined).ending is Ending.LOGIN and not model.requests


@pytest.mark.parametrize("text", ["model = ", "model_providers = 3"])
def test_broken_settings_are_named(model, unconfined, owner, text):
    put(owner / ".codex/config.toml", text)
    outcome = run(unconfined)
    assert outcome.ending is Ending.CANNOT_START and "config.toml" in outcome.detail == Codex().health().problem


def test_an_old_cli_is_told_to_update(model, unconfined, owner, monkeypatch):
    stand_in(owner, monkeypatch, '[ "$1" = --version ] && echo codex-cli 0.9.1 && exit; echo bad flag >&2; exit 2')
    assert "0.9.1 is older" in Codex().health().problem
    outcome = run(unconfined)
    assert outcome.ending is Ending.CANNOT_START and "bad flag" in outcome.detail


def test_a_missing_cli_is_told_with_the_remedy(unconfined, owner, monkeypatch):
    monkeypatch.setenv("PATH", str(owner))
    assert "FORGE_CODEX_BIN" in Codex().missing() == Codex().health().problem
    assert run(unconfined).ending is Ending.CANNOT_START
