"""The real Claude Code CLI for tests. It is in the `claude-agent-sdk` package, and is never the developer's own."""

from importlib.util import find_spec
from pathlib import Path

import pytest

DUMMY_KEY = "dummy-key-for-the-scripted-model"


def bundled_claude():
    """Its path. Skips the calling test where the package has none."""
    package = find_spec("claude_agent_sdk")
    program = package and Path(package.origin).parent / "_bundled" / "claude"
    if not program or not program.exists():
        pytest.skip("claude-agent-sdk, with its bundled CLI, is not installed")
    return program
