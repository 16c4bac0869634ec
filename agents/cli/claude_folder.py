"""Claude Code's own folder for one run. The CLI loads skills and settings from it, and runs can write there."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agents.files import write_private
from agents.folders import is_folder, remove_folder
from agents.guidance.skills import KINDS
from agents.interface import Reply, Request
from agents.sandbox import Sandbox
from agents.sandbox.search_path import pinned

CONVERSATIONS = "projects"
SYSTEM_PROMPT, PATH_SCRIPT, MCP_SERVERS = "system-prompt.md", "path.sh", "mcp.json"


def prepare(request: Request[Reply]) -> Path:
    """Writers and readers have separate folders, so that a reviewer sees no developer's conversation."""
    folder = request.state_dir / ("writer" if request.sandbox.writable else "reader")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for entry in list(folder.iterdir()):
        if not (entry.name == CONVERSATIONS and is_folder(entry)):
            remove_folder(entry)
    write_private(folder / SYSTEM_PROMPT, request.system)
    if not request.sandbox.writable:
        return folder
    path = request.sandbox.command_path  # the CLI keeps the trusted PATH, and gives this one to what it starts
    write_private(folder / PATH_SCRIPT, f"export PATH={shlex.quote(path)}\n")
    servers = {name: _as_started(server, request.sandbox) for name, server in request.mcp_servers.items()}
    write_private(folder / MCP_SERVERS, json.dumps({"mcpServers": servers}))
    for kind in KINDS:
        if request.materials and (request.materials / kind).is_dir():
            (folder / kind).symlink_to(request.materials / kind)
    return folder


def _as_started(server: Mapping[str, Any], sandbox: Sandbox) -> dict[str, Any]:
    """A program that the machine has is not taken from the checkout. The CLI reports a server that is malformed."""
    match {"args": [], **server, "env": server.get("env") or {}}:
        case {"command": str(command), "args": list(args), "env": dict(env)} if command:
            program, *first = shlex.split(pinned(shlex.quote(command), sandbox.trusted_path))
            return {**server, "command": program, "args": [*first, *args], "env": {"PATH": sandbox.command_path, **env}}
    return dict(server)
