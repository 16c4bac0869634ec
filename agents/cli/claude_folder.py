"""Claude Code's own folder for one run. The CLI loads skills and settings from it, and runs can write there."""

import json
import shlex
from pathlib import Path

from agents.files import write_private
from agents.folders import is_folder, remove_folder
from agents.guidance.skills import KINDS
from agents.interface import Reply, Request

CONVERSATIONS = "projects"
SYSTEM_PROMPT, PATH_SCRIPT, MCP_SERVERS = "system-prompt.md", "path.sh", "mcp.json"


def prepare(request: Request[Reply]) -> Path:
    """Only conversations are kept. Writers and readers have separate folders, so a reviewer sees no developer's."""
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
    servers = {
        name: {**server, "env": {"PATH": path, **server.get("env", {})}} if "command" in server else server
        for name, server in request.mcp_servers.items()
    }
    write_private(folder / MCP_SERVERS, json.dumps({"mcpServers": servers}))
    for kind in KINDS:
        if request.materials and (request.materials / kind).is_dir():
            (folder / kind).symlink_to(request.materials / kind)
    return folder
