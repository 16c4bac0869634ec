import shlex
import sys

import pytest

from agents.cli.command_protocol import ROLES
from agents.interface import AgentStep, Ending, StepKind
from agents.registry import make_agent
from agents.replies import DevelopReply, Finding, Question, ReviewReply, TriageReply
from tests.support.sandboxes import request_in


def agent(command):
    return make_agent("command", claude_bin="", command=command)


@pytest.fixture
def printing(unconfined):
    def run(output, reply_type):
        return agent(f"printf %s {shlex.quote(output)}").run(request_in(unconfined, reply_type=reply_type))

    return run


def test_a_script_outside_the_worktree_gets_the_prompt_its_role_and_the_credential(sandbox, owner, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-command-key")
    script = owner / "my agent.py"
    script.write_text(
        "import os, sys\nopen('prompt', 'w').write(sys.stdin.read())\n"
        "print('COMMIT:', os.environ['FORGE_ROLE'], os.environ['ANTHROPIC_API_KEY'])"
    )
    steps = []
    outcome = agent(shlex.join([sys.executable, str(script)])).run(request_in(sandbox, on_step=steps.append))

    assert (outcome.reply.commit, outcome.cost_usd) == ("develop [redacted]", None)
    assert steps == [AgentStep(StepKind.SAID, "COMMIT: develop [redacted]")]
    prompt = (sandbox.workdir / "prompt").read_text()
    assert prompt.startswith("The rules.") and prompt.endswith("The ticket.\n")


def test_a_body_spans_lines_in_any_case_and_line_ending(printing):
    reply = printing("Working\r\ncommit: feat: x\r\nPr-Body: One\r\n\r\nTwo\r\n", DevelopReply).reply
    assert reply == DevelopReply(commit="feat: x", pr_body="One\n\nTwo")


def test_a_question_takes_its_options(printing):
    reply = printing("NEEDS-HUMAN: Which unit?\nOPTION: Kelvin\nOPTION: Celsius\nbye", DevelopReply).reply
    assert reply.needs_human == Question(question="Which unit?", options=["Kelvin", "Celsius"])


def test_the_lines_after_a_verdict_are_its_findings(printing):
    reply = printing("VERDICT: Request changes\n- a.py:3: off by one\n\nNo test", ReviewReply).reply
    assert reply.verdict == "request-changes"
    assert reply.findings == [Finding(defect="off by one", file="a.py", line=3), Finding(defect="No test")]


@pytest.mark.parametrize(
    "output", ["Fine", "VERDICT:", "VERDICT: approve if fixed", "VERDICT: request-changes\nVERDICT: approve"]
)
def test_an_unclear_verdict_is_no_reply(printing, output):
    assert printing(output, ReviewReply).ending is Ending.NO_REPLY


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("DECISION: wait 12 needs the API", TriageReply(decision="wait", ticket=12, reason="needs the API")),
        ("decision: Duplicate #7", TriageReply(decision="duplicate", ticket=7, reason="")),
        ("DECISION: develop 2 answers came", TriageReply(decision="develop", reason="2 answers came")),
        ("DECISION: merge", None),
    ],
)
def test_a_decision_is_parsed(printing, line, reply):
    assert printing(line, TriageReply).reply == reply


@pytest.mark.parametrize("reply_type", ROLES)
def test_an_echo_of_the_prompt_is_no_reply(unconfined, reply_type):
    assert agent("cat").run(request_in(unconfined, reply_type=reply_type)).ending is Ending.NO_REPLY


@pytest.mark.parametrize(
    ("command", "ending", "detail"),
    [
        ("echo COMMIT: x; echo broke >&2; exit 2", Ending.NO_REPLY, "exit code 2. broke"),
        ("no-such-program", Ending.CANNOT_START, "no-such-program"),
        ("/no/such/program --flag", Ending.CANNOT_START, "/no/such/program is missing"),
        ("echo 'open", Ending.CANNOT_START, "quotes"),
        ("", Ending.CANNOT_START, "no command"),
        ("kill -9 $$", Ending.STOPPED, "killed"),
    ],
)
def test_a_failure_is_told_in_one_line(unconfined, command, ending, detail):
    outcome = agent(command).run(request_in(unconfined))
    assert outcome.ending is ending
    assert detail in outcome.detail and "\n" not in outcome.detail


def test_a_resume_runs_afresh(unconfined):
    assert agent("echo COMMIT: x").run(request_in(unconfined, session="s", resume=True)).ending is Ending.REPLIED


def test_an_unknown_agent_is_refused_with_the_choices():
    with pytest.raises(ValueError, match="claude, codex, command"):
        make_agent("other", claude_bin="", command="")
