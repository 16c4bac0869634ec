"""The MCP servers that a repository's `.mcp.json` defines."""

import json
from contextlib import suppress
from typing import Any

from agents.guidance.tree import Tree


def servers_of(tree: Tree) -> dict[str, dict[str, Any]]:
    """Empty if the file is missing or malformed."""
    with suppress(ValueError, RecursionError):
        match json.loads(tree.text(".mcp.json")):
            case {"mcpServers": dict(servers)}:
                return {name: server for name, server in servers.items() if isinstance(server, dict)}
    return {}
