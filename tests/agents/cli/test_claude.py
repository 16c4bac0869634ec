"""The real CLI, against a scripted model."""

import json
import signal
import time
import uuid
from dataclasses import replace

import pytest

from agents.cli.claude import OLDEST_VERSION, Claude
from agents.interface import AgentStep, Ending, Message, StepKind
from agents.replies import DevelopReply, ReviewReply
from tests.support.claude_cli import DUMMY_KEY, bundled_claude, old_claude
from tests.support.model_api import Call, Hang, ModelApi, Refuse, Say, bash, reply, usage_limit
from tests.support.sandboxes import plant_impostors, request_in, until, working_in

DONE = reply(commit="feat: add it", pr_body="Adds it.", needs_human=None)
also_oldest = pytest.mark.parametrize("claude", ["recent", "oldest"], indirect=True)


@pytest.fixture
def model(owner, monkeypatch):
    with ModelApi([DONE]) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
        yield api


@pytest.fixture
def claude(model, request):
    is_oldest = getattr(request, "param", "recent") == "oldest"
    return Claude(str(old_claude(OLDEST_VERSION) if is_oldest else bundled_claude()))


@pytest.fixture
def stored_login(model, owner, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    login = {
        "accessToken": "dummy-stored-access",
        "refreshToken": "dummy-stored-refresh",
        "expiresAt": int(time.time() + 86400) * 1000,
        "scopes": ["user:inference"],
        "subscriptionType": "max",
    }
    file = owner / ".claude/.credentials.json"
    file.parent.mkdir()
    file.write_text(json.dumps({"claudeAiOauth": login}))
    return file


def script_at(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


@also_oldest
def test_a_developer_works_and_replies(claude, model, sandbox):
    model.script = [bash("echo $ANTHROPIC_API_KEY | tee made"), DONE]
    steps = []
    outcome = claude.run(request_in(sandbox, on_step=steps.append))

    assert outcome.reply == DevelopReply(commit="feat: add it", pr_body="Adds it.")
    assert (outcome.input_tokens, outcome.output_tokens) == (2000, 200) and outcome.cost_usd > 0
    assert (sandbox.workdir / "made").exists()
    assert steps[:2] == [
        AgentStep(StepKind.TOOL, "Bash: echo $ANTHROPIC_API_KEY | tee made"),
        AgentStep(StepKind.RESULT, "[redacted]"),
    ]
    assert "The rules." in model.requests[0].text
    assert "commit" in model.requests[0].tools["StructuredOutput"]["input_schema"]["properties"]


@also_oldest
def test_only_a_developers_shell_finds_the_checkouts_programs(claude, model, sandbox):
    impostors = plant_impostors(sandbox)
    model.script = [bash("linter"), DONE]
    assert claude.run(request_in(sandbox)).reply
    assert "linted by the checkout" in model.requests[1].text
    assert not impostors.exists()


@also_oldest
def test_a_reviewer_can_only_read(claude, model, sandbox):
    read = Call("Read", {"file_path": str(sandbox.workdir / "README")})
    model.script = [read, reply(verdict="approve", criteria=[{"text": "It greets", "met": True}], findings=[])]
    outcome = claude.run(request_in(replace(sandbox, writable=False), reply_type=ReviewReply))

    assert outcome.reply.verdict == "approve"
    assert not {"Bash", "Edit", "Write"} & set(model.requests[0].tools)
    assert "hello" in model.requests[1].text


@also_oldest
def test_neither_a_ticket_nor_a_repository_can_steer_the_cli(claude, model, unconfined, owner):
    (owner / "note").write_text("private-note")
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}
    (unconfined.workdir / ".claude").mkdir()
    (unconfined.workdir / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))

    assert claude.run(request_in(unconfined, prompt=f"/clear @{owner}/note " + "word " * 60_000)).reply
    assert f"/clear @{owner}/note word" in model.requests[0].text
    assert "private-note" not in model.requests[0].text
    assert not (unconfined.workdir / "hooked").exists()


def test_a_stopped_run_reports_its_cost_and_a_resumed_one_only_its_own(claude, model, sandbox):
    model.script = [bash("touch up; sleep 300"), DONE]
    request = request_in(sandbox, session=str(uuid.uuid4()))
    stopped = claude.run(replace(request, should_stop=(sandbox.workdir / "up").exists))
    assert stopped.ending is Ending.STOPPED and stopped.cost_usd > 0
    assert not working_in(sandbox.workdir)

    resumed = claude.run(replace(request, resume=True, prompt="Go on."))
    assert resumed.reply and resumed.cost_usd == pytest.approx(stopped.cost_usd)
    assert "sleep 300" in model.requests[-1].text


@pytest.mark.parametrize("claude", ["oldest"], indirect=True)
def test_the_oldest_version_resumes_with_the_calls_that_had_finished_and_its_own_cost(claude, model, confined):
    """It can forget the call that was interrupted."""
    model.script = [bash("echo finished-call"), bash("touch up; sleep 300")]
    request = request_in(confined, session=str(uuid.uuid4()))
    stopped = claude.run(replace(request, should_stop=(confined.workdir / "up").exists))
    assert stopped.ending is Ending.STOPPED and stopped.cost_usd > 0

    model.script = [DONE]
    resumed = claude.run(replace(request, resume=True, prompt="Go on."))
    assert resumed.reply and resumed.cost_usd == pytest.approx(stopped.cost_usd / 2)
    assert "finished-call" in model.requests[-1].text


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_cli_killed_from_outside_is_stopped(claude, model, sandbox, number):
    def kill_the_cli(body):
        for process in working_in(sandbox.workdir):
            if process.exe() == str(bundled_claude().resolve()):
                process.send_signal(number)
        return Hang()

    model.script = kill_the_cli
    outcome = claude.run(request_in(sandbox))
    assert outcome.ending is Ending.STOPPED
    assert (outcome.cost_usd is None) == (number == signal.SIGKILL)


@also_oldest
def test_a_lost_conversation_is_reported(claude, unconfined):
    assert claude.run(request_in(unconfined, session=str(uuid.uuid4()), resume=True)).ending is Ending.SESSION_GONE


@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        (Refuse(400, "invalid_request_error", "Your credit balance is too low to access the API."), Ending.CREDIT),
        (Refuse(404, "not_found_error", "model: sonnet"), Ending.UNKNOWN_MODEL),
        (Refuse(529, "overloaded_error"), Ending.OVERLOADED),
        (Refuse(429, "rate_limit_error"), Ending.OVERLOADED),
        (Refuse(400, "invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"), Ending.NO_REPLY),
    ],
)
def test_an_api_error_is_classified_and_shown_as_a_notice(claude, model, unconfined, monkeypatch, answer, ending):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
    model.script, steps = [answer], []
    outcome = claude.run(request_in(unconfined, on_step=steps.append))
    assert outcome.ending is ending and "\n" not in outcome.detail
    assert {step.kind for step in steps} == {StepKind.NOTICE}


def test_a_refused_key_is_not_retried_for_long(claude, model, unconfined, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "10")
    model.script = [Refuse(401, "authentication_error")]
    outcome = claude.run(request_in(unconfined))
    assert outcome.ending is Ending.LOGIN and "setup-token" in outcome.detail
    assert len(model.requests) < 10


@also_oldest
def test_a_usage_limit_comes_with_its_reset(claude, model, unconfined, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", DUMMY_KEY)
    reset = int(time.time()) + 3600
    model.script = [usage_limit(reset)]
    outcome = claude.run(request_in(unconfined))
    assert (outcome.ending, outcome.resets_at.timestamp()) == (Ending.USAGE_LIMIT, reset)


def test_words_about_a_limit_are_not_a_limit(claude, model, unconfined):
    model.script = [Say("You've hit your limit. Credit balance is too low. Invalid API key.")]
    assert claude.run(request_in(unconfined)).ending is Ending.NO_REPLY


@pytest.mark.parametrize(
    ("answer", "ending"),
    [(Hang(), Ending.TIMED_OUT), (Refuse(529, "overloaded_error", headers={"retry-after": 30}), Ending.OVERLOADED)],
)
def test_silence_is_a_timeout_unless_the_cli_is_waiting_to_retry(claude, model, unconfined, answer, ending):
    model.script = [answer]
    assert claude.run(request_in(unconfined, silence_seconds=3)).ending is ending


def test_a_run_ends_at_its_budget(claude, model, unconfined):
    model.script = [bash("true")]
    assert claude.run(request_in(unconfined, max_usd=0)).ending is Ending.OVER_BUDGET
    assert not model.requests
    assert claude.run(request_in(unconfined, max_usd=0.00001)).ending is Ending.OVER_BUDGET


def test_without_a_credential_the_remedy_is_to_sign_in(claude, unconfined, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert claude.run(request_in(unconfined)).ending is Ending.LOGIN
    assert "setup-token" in claude.health().problem


@also_oldest
def test_health_names_the_version_and_who_pays(claude, stored_login, monkeypatch):
    health = claude.health()
    assert not health.problem and health.version and "stored" in health.payer
    monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
    assert "ANTHROPIC_API_KEY" in claude.health().payer


def test_an_npm_install_behind_a_link_in_home_is_reachable(confined, owner):
    package = owner / "npm/lib/node_modules/claude-code"
    script_at(package / "cli", f"cat {package}/result")
    (package / "result").write_text(json.dumps({"type": "result", "structured_output": DONE.input}))
    (owner / "claude").symlink_to(package / "cli")
    assert Claude(str(owner / "claude")).run(request_in(confined)).reply


def test_the_version_before_the_oldest_is_told_to_update_by_doctor_and_by_a_run(model, unconfined):
    major, minor, patch = OLDEST_VERSION
    old = Claude(str(old_claude((major, minor, patch - 1))))
    assert old.health().problem.endswith(f"is older than {major}.{minor}.{patch}. Run `claude update`.")
    outcome = old.run(request_in(unconfined))
    assert outcome.ending is Ending.CANNOT_START and not model.requests
    assert "--permission-prompts" in outcome.detail and "`claude update`" in outcome.detail


def test_a_cost_that_includes_earlier_runs_is_not_charged_again(unconfined, owner):
    both_runs = {"sonnet": {"outputTokens": 200, "costUSD": 0.006}}
    result = {"type": "result", "structured_output": DONE.input, "usage": {"output_tokens": 100}}
    old = Claude(script_at(owner / "claude", f"echo '{json.dumps(result | {'modelUsage': both_runs})}'"))
    outcome = old.run(request_in(unconfined, session=str(uuid.uuid4()), resume=True))
    assert outcome.reply and outcome.cost_usd is None


def test_a_missing_cli_is_told_with_the_remedy(unconfined, owner):
    missing = Claude(str(owner / "claude"))
    assert "FORGE_CLAUDE_BIN" in missing.missing() == missing.health().problem
    assert missing.run(request_in(unconfined)).ending is Ending.CANNOT_START


@also_oldest
def test_a_skill_is_loaded_from_the_materials_and_can_read_its_files(claude, model, unconfined, tmp_path):
    (skill := tmp_path / "materials/skills/ship").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\ndescription: Ships\n---\nTHE-STEPS")
    (skill / "more.md").write_text("THE-DETAILS")
    model.script = [Call("Skill", {"skill": "ship"}), Call("Read", {"file_path": str(skill / "more.md")}), DONE]
    assert claude.run(request_in(unconfined, materials=tmp_path / "materials", subagent_system="規" * 60_000)).reply
    assert "THE-STEPS" in model.requests[-1].text and "THE-DETAILS" in model.requests[-1].text


def test_an_mcp_servers_program_is_not_taken_from_the_checkout(claude, model, sandbox):
    impostors = plant_impostors(sandbox)
    servers = {"db": {"command": "sh", "args": ["-c", ": > started"], "env": None}, "odd": {"command": 7}}
    assert claude.run(request_in(sandbox, mcp_servers=servers)).reply
    assert (sandbox.workdir / "started").exists() and not impostors.exists()


@also_oldest
def test_a_message_that_comes_with_the_last_turn_gets_a_turn_of_its_own(claude, model, sandbox):
    waiting, heard = [], []

    def script(body):
        if len(model.requests) > 1:
            return reply(commit="feat: as told", pr_body="")
        waiting.append(Message("One more thing.", lambda: heard.append(True)))
        until(lambda: not waiting)
        time.sleep(0.5)  # for the CLI to take it in
        return DONE

    model.script, long_prompt = script, "The ticket. " * 30_000  # more than a pipe holds
    request = request_in(sandbox, prompt=long_prompt, messages=lambda: [waiting.pop() for _ in list(waiting)])
    outcome = claude.run(request)
    assert outcome.reply.commit == "feat: as told" and heard == [True]
    assert "One more thing." in model.requests[1].text and long_prompt.strip() in model.requests[0].text
    assert outcome.output_tokens == 200
