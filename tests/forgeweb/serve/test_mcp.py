"""`forgeweb mcp`, added to the real Claude Code CLI by the manual's line, with a scripted model."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.forgeweb.pages.server import MANAGE, running
from tests.support.claude_cli import DUMMY_KEY, bundled_claude
from tests.support.git import sample_checkout
from tests.support.model_api import Call, ModelApi, Say
from tests.support.sandboxes import plant

pytestmark = pytest.mark.slow
MANUAL = Path(__file__).parents[3] / "docs/automation.md"


def tool(name, **arguments):
    return Call(f"mcp__forge__{name}", arguments)


def results_of(script, line, folder, **variables):
    """What each call gave the model, and the tools that it was offered."""
    plant(folder / "bin/forgeweb", f'exec {shlex.join(MANAGE)} "$@"')
    (folder / "bin/claude").symlink_to(bundled_claude())
    with ModelApi([*script, Say("Done.")]) as model:
        env = {"PATH": f"{folder}/bin:{os.defpath}", "HOME": str(folder), "ENABLE_TOOL_SEARCH": "false", **variables}
        env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": DUMMY_KEY, "DISABLE_AUTOUPDATER": "1"}
        env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        talk = f"{line} && echo File it. | claude --print --permission-mode=dontAsk --allowedTools=mcp__forge"
        subprocess.run(talk, shell=True, cwd=folder, env=env, check=True, capture_output=True, timeout=120)
    blocks = [b for m in model.requests[-1].body["messages"] if isinstance(m["content"], list) for b in m["content"]]
    return [json.dumps(block["content"]) for block in blocks if block["type"] == "tool_result"], model.requests[
        -1
    ].tools


@pytest.mark.parametrize("is_remote", [False, True], ids=["local", "remote"])
def test_claude_code_files_and_steers_a_ticket_and_has_no_tool_to_approve(tmp_path, is_remote):
    ticket = {"project": "app", "number": 1}
    script = [
        tool("add_ticket", project="app", title="Misspelt", description="Goal: add it."),
        tool("add_ticket", project="app", title="Add a café", body="Goal: add it.", backlog=True),
        tool("tell", **ticket, text="With oat milk."),
        tool("read_ticket", project="app", number="#1"),
        tool("list_tickets", project="app", status="backlog"),
        tool("answer", **ticket, text="Yes"),
        tool("cancel", project="app", number="1/approve?"),
        tool("cancel", **ticket),
        tool("plan", project="app", specification="# Orders"),
        tool("read_plan", project="app", plan_id=1),
    ]
    line = re.findall(r"(?m)^claude mcp add .*", MANUAL.read_text())[is_remote]
    with running("serve", tmp_path) as forge:
        forge.cli("project", "add", "app", str(sample_checkout(tmp_path / "app")), "--gate", "true")
        token = forge.cli("token", "add", "laptop", "--scope=Read,write").strip()
        line = line.replace("https://forge.example.com", forge.url).replace("=TOKEN", f"={token}")
        home = {} if is_remote else {"FORGE_HOME": forge.env["FORGE_HOME"]}
        results, tools = results_of(script, line, tmp_path / "desk", **home)
        log = forge.cli("ticket", "log", "app", "1")

    wanted = ["backlog", "backlog", "oat milk", "Add a caf", "is blocked", "names no", "closed", "planning", "Orders"]
    wanted.insert(0, "no argument 'description'")
    assert [words for words, result in zip(wanted, results, strict=True) if words not in result] == []
    assert "mcp__forge__add_ticket" in tools and not re.search("approv|revert|resume", " ".join(tools))
    assert f"{'token:laptop' if is_remote else 'mcp'}  closed" in log


def test_half_of_a_remote_address_is_refused_and_never_taken_for_the_local_data(tmp_path):
    for given in ({"FORGE_URL": "https://forge.example.test"}, {"FORGE_TOKEN": "forge_1"}):
        done = subprocess.run(
            [*MANAGE, "mcp"], env={"FORGE_HOME": str(tmp_path), **given}, capture_output=True, text=True
        )
        assert done.returncode == 1 and "needs both" in done.stderr and not done.stdout


def test_a_forgotten_home_makes_no_new_forge(tmp_path):
    done = subprocess.run([*MANAGE, "mcp"], env={"HOME": str(tmp_path)}, capture_output=True, text=True)
    assert "There is no Forge in" in done.stderr and not list(tmp_path.rglob("*.sqlite3"))
