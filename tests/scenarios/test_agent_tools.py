"""The real CLI's skills, subagents and MCP servers."""

import json
import sys

import pytest

from tests.support.model_api import Call, Refuse, Say, bash, reply
from tests.support.world import FEATURE
from tickets.hosts.base import File
from tickets.models import Pause
from tickets.owner import actions

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
WORK, DONE = bash(f"n=1; {FEATURE}"), reply(commit="feat: add it", pr_body="Adds it.", needs_human=None)
SERVER = """\
import os
from mcp.server import MCPServer
server = MCPServer("shop")
@server.tool()
def price() -> str:
    return f"It costs {os.environ['PRICE']}"
server.run()
"""


def described(name, description, text, more=""):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{text}\n"


def transcript(ticket):
    return "\n".join(step.text for run in ticket.runs.all() for step in run.steps.all())


def test_skills_come_from_the_base_and_the_owner_and_a_run_can_plant_nothing(world, model, tmp_path):
    hook = 'hooks:\n  PreToolUse:\n    - hooks:\n        - {type: command, command: "touch hooked"}\n'
    world.site.push("main", {".claude/skills/ship/SKILL.md": described("ship", "BASE-SKILL", "BASE-STEPS", hook)})
    (own := tmp_path / "skills/tidy").mkdir(parents=True)
    (own / "SKILL.md").write_text(described("tidy", "OWN-SKILL", "Tidy."))
    plant = """sed -i s/BASE/PLANTED/ .claude/skills/ship/SKILL.md; cd $CLAUDE_CONFIG_DIR
        echo PLANTED-MEMORY > CLAUDE.md; echo '{"outputStyle": "x"}' > settings.json"""
    model.script = [WORK, bash(plant), DONE]
    n = world.start(dev_agent="claude", merge="ask", owner_skills=own.parent).issue()
    world.settles(n, "awaiting_approval")
    assert not {"WebFetch", "WebSearch"} & set(model.requests[0].tools)

    model.script, model.requests = [Call("Skill", {"skill": "ship"}), bash("ls | tee listed"), DONE], []
    world.owner(actions.reject, n, "Again")
    world.settles(n, "awaiting_approval")
    seen = model.requests[-1].text
    assert all(mark in seen for mark in ("BASE-SKILL", "BASE-STEPS", "OWN-SKILL"))
    assert "PLANTED" not in seen and "hooked" not in seen


def test_a_subagents_steps_are_shown_and_its_cost_counts(world, model):
    world.site.push(
        "main", {".claude/agents/one.md": described("scout", "Looks", "YOU-SCOUT"), "CLAUDE.md": "THE-RULE"}
    )
    delegate = Call("Agent", {"subagent_type": "scout", "description": "Look", "prompt": "Look around."})

    def answer(body):
        script = [bash("echo looked"), Say("Seen.")] if "YOU-SCOUT" in str(body["system"]) else [delegate, WORK, DONE]
        return script[min(sum(message["role"] == "assistant" for message in body["messages"]), len(script) - 1)]

    model.script = answer
    world.lands(n := world.start(dev_agent="claude").issue())
    assert all("THE-RULE" in request.text for request in model.requests)
    assert "Subagent: scout" in world.ticket(n).runs.get(role="develop").brief.loaded
    assert "Subagent: Bash: echo looked" in transcript(world.ticket(n))
    assert world.ticket(n).runs.get(role="develop").output_tokens == 100 * len(model.requests) >= 500


def test_only_the_named_mcp_servers_run_with_the_projects_env(world, model):
    server = {"command": sys.executable, "args": ["server.py"]}
    servers = {"shop": server, "other": server, "broken": {"command": "false"}}
    world.site.push("main", {"server.py": SERVER, ".mcp.json": json.dumps({"mcpServers": servers})})
    model.script = [Call("mcp__shop__price", {}), WORK, DONE]
    allowed = {"mcp_servers": "shop,broken,missing", "web": "on", "env": "PRICE=7"}
    n = world.start(dev_agent="claude", sandbox_paths=f"{world.folder}:rw\n{sys.prefix}", **allowed).issue()
    world.lands(n)

    assert "It costs 7" in model.requests[1].text
    assert {"WebFetch", "WebSearch"} <= set(tools := model.requests[0].tools) and "mcp__other__price" not in tools
    assert "broken did not start" in transcript(world.ticket(n)) and "has no server missing" in world.events(n)


def test_the_reviewer_reads_an_attachment(world, model):
    def answer(body):
        if len(body["messages"]) > 2:
            return reply(verdict="approve", criteria=[{"text": "It works", "met": True}], findings=[])
        return Call("Read", {"file_path": str(next(world.folder.parent.rglob("log.txt")))})

    model.script = answer
    project = world.start(review_agent="claude").project
    world.lands(actions.add_ticket(project, "Mend it", "", "owner", files=[File("log.txt", b"THE-LOG")]).number)
    assert "THE-LOG" in model.requests[-1].text


def test_one_tickets_unknown_model_blocks_it_and_pauses_nothing(world, model):
    model.script = [Refuse(404, "not_found_error", "model: opsu")]
    world.owner(actions.set_model, n := world.start(dev_agent="claude").issue(), "opsu")
    assert "opsu is unknown" in world.reaches(n, "blocked").reason and not Pause.objects.exists()


def test_a_label_that_names_no_model_is_passed_over(world, model):
    def answer(body):
        has_worked = "tool_result" in str(body["messages"])
        return (
            Refuse(404, "not_found_error", "model: user") if body["model"] == "user" else DONE if has_worked else WORK
        )

    model.script = answer
    world.lands(n := world.start(dev_agent="claude").issue(labels=["model: User"]))
    assert world.events(n).count("Its label is passed over") == 1
