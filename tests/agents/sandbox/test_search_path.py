import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from agents.cli.command import Command
from agents.replies import ReviewReply
from agents.sandbox import launch_in
from agents.sandbox.search_path import pinned
from tests.support.sandboxes import gate, plant, request_in, shown_by

# Stands in for `npm install --prefix FOLDER … PACKAGE@VERSION`.
NPM = """for last; do :; done; echo "$last" >> "$FORGE_TOOLS/asked"; mkdir -p "$3/node_modules/.bin"; sleep 0.2
for name in pnpm yarn; do
  printf '#!/bin/sh\\necho %s' "${last##*@}" > "$3/node_modules/.bin/$name"; chmod +x "$3/node_modules/.bin/$name"
done"""


@pytest.fixture
def owners_programs(owner, monkeypatch):
    monkeypatch.setenv("PATH", f"{owner}/bin:/usr/bin:/bin")
    return owner / "bin"


def test_the_checkouts_programs_come_before_the_caches_and_the_machines(sandbox, owners_programs):
    folders = [sandbox.workdir / ".venv/bin", sandbox.workdir / "node_modules/.bin", sandbox.cache / "tools/bin"]
    for place, folder in enumerate([*folders, owners_programs]):
        for name in "abcd"[: place + 1]:
            plant(folder / name, f"echo {place}")
    assert shown_by(sandbox, "cd /; a; b; c; d; echo $FORGE_TOOLS").split() == [*"0123", f"{sandbox.cache}/tools"]


def test_a_projects_own_path_follows_the_checkouts_programs(sandbox):
    plant(sandbox.workdir / ".venv/bin/a", "echo checkout")
    plant(sandbox.workdir / "scripts/b", "echo project")
    assert shown_by(replace(sandbox, env={"PATH": "scripts:/usr/bin:/bin"}), "a; b") == "checkout\nproject"


def test_the_newest_inactive_python_of_pyenv_is_found_last(sandbox, owner):
    for version in ("3.9.1", "3.20.0"):
        plant(owner / f".pyenv/versions/{version}/bin/only-there", f"echo {version}")
    assert shown_by(sandbox, "only-there") == "3.20.0"


def test_a_cli_and_a_reviewer_find_nothing_in_the_checkout_or_the_cache(unconfined, tmp_path):
    sandbox = replace(unconfined, env={"PATH": ".:node_modules/.bin::/usr/bin"})
    assert launch_in(sandbox, ["cli"], programs=[tmp_path / "cli"]).env["PATH"] == "/usr/bin"
    assert launch_in(replace(sandbox, writable=False), ["cat"]).env["PATH"] == "/usr/bin"


def test_a_checkout_cannot_stand_in_for_bubblewrap(confined, monkeypatch):
    plant(confined.workdir / ".venv/bin/bwrap", "touch escaped")
    assert gate(confined, "test ! -e escaped") is None
    monkeypatch.setenv("PATH", "/nowhere")
    assert launch_in(confined, ["true"]).argv[0].startswith("/")


@pytest.mark.parametrize("command", ["my-agent --go", "MODE='a b' my-agent", "{programs}/my-agent | cat"])
def test_a_command_agent_runs_the_checkouts_tools_but_is_not_replaced_by_them(sandbox, owners_programs, command):
    plant(owners_programs / "my-node", 'exec /bin/sh "$@"')
    plant(owners_programs / "my-agent", "").write_text("#!/usr/bin/env my-node\nlinter > seen")
    for name in ("my-agent", "my-node", "linter"):
        plant(sandbox.workdir / "node_modules/.bin" / name, f"echo {name} | tee -a ran")
    Command(command.format(programs=owners_programs)).run(request_in(sandbox))
    assert (sandbox.workdir / "ran").read_text() == (sandbox.workdir / "seen").read_text() == "linter\n"


def test_a_command_agent_reviews_with_the_machines_programs(sandbox):
    plant(sandbox.workdir / ".venv/bin/cat", "echo forged")
    steps = []
    request = request_in(replace(sandbox, writable=False), reply_type=ReviewReply, on_step=steps.append)
    Command("true; cat README").run(request)
    assert [step.text for step in steps] == ["hello"]


@pytest.mark.parametrize("command", ["echo 'a\\nb'", "./agent.sh", "$AGENT go", "no-such-program", "(cat)", "sh$X"])
def test_a_command_that_only_the_shell_can_judge_is_left_alone(command):
    assert pinned(command, os.defpath) == command


def test_six_checkouts_get_a_missing_tool_at_once(sandbox, owners_programs):
    plant(owners_programs / "npm", NPM)
    plant(owners_programs / "pnpm", "echo 9.10.0")
    with ThreadPoolExecutor(6) as pool:
        shown = list(pool.map(lambda _: shown_by(sandbox, "forge-tool pnpm@9.1 && pnpm --version"), range(6)))
    assert shown == ["9.1"] * 6
    assert set((sandbox.cache / "tools/asked").read_text().split()) == {"pnpm@9.1"}


def test_a_tool_is_installed_only_if_the_machines_does_not_run(sandbox, owners_programs):
    plant(owners_programs / "npm", NPM)
    plant(owners_programs / "pnpm", "echo 9.10.0")
    plant(owners_programs / "yarn", "exit 127")
    assert gate(sandbox, "forge-tool pnpm pnpm@9 yarn@4.1.0 yarn@4") is None
    assert (sandbox.cache / "tools/asked").read_text() == "@yarnpkg/cli-dist@4.1.0\n"


@pytest.mark.parametrize(("node", "asked"), [("v20.1.0", "pnpm@10"), ("v22.1.0", "pnpm@11.0.0")])
def test_pnpm_is_no_newer_than_node_can_run(sandbox, owners_programs, node, asked):
    plant(owners_programs / "npm", NPM)
    plant(owners_programs / "node", f"echo {node}")
    plant(owners_programs / "pnpm", "exit 127")
    assert gate(sandbox, "forge-tool pnpm@11.0.0") is None
    assert (sandbox.cache / "tools/asked").read_text().split() == [asked]


def test_a_failed_install_leaves_no_tool(sandbox, owners_programs):
    plant(owners_programs / "npm", "echo no network; exit 1")
    assert "no network" in gate(sandbox, "forge-tool pnpm@0.0.1").output
    assert sorted(path.name for path in (sandbox.cache / "tools").rglob("*")) == ["bin", "lock"]


def test_uv_is_refused_where_it_would_pass_over_a_private_index(sandbox):
    private = replace(sandbox, env={"PIP_INDEX_URL": "https://packages.example/simple"})
    assert "Set UV_DEFAULT_INDEX" in gate(private, "forge-tool uv").output


def test_an_install_asks_the_index_once_a_day_or_when_the_cache_is_not_enough(sandbox, owners_programs):
    plant(owners_programs / "uv", 'echo "offline=$UV_OFFLINE"; [ -z "$UV_OFFLINE" -o ! -e new-dependency ]')

    def offline(before="true"):
        return re.findall("offline=(1?)", shown_by(sandbox, f"{before}; forge-cached uv pip install"))

    assert [offline(), offline()] == [[""], ["1"]]
    assert offline('touch -d "25 hours ago" "$FORGE_TOOLS"/index-asked/*') == [""]
    assert offline("touch new-dependency") == ["1", ""]
