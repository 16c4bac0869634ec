"""The real Claude Code CLI for tests, in a recent version and in old ones. It is never the developer's own."""

from importlib.util import find_spec
from pathlib import Path

import pytest

DUMMY_KEY = "dummy-key-for-the-scripted-model"
OLD_VERSIONS = Path(__file__).parents[2] / ".tools/oldest-claude"


def bundled_claude():
    """Its path in the `claude-agent-sdk` package. Skips the calling test where the package has none."""
    package = find_spec("claude_agent_sdk")
    program = package and Path(package.origin).parent / "_bundled" / "claude"
    if not program or not program.exists():
        pytest.skip("claude-agent-sdk, with its bundled CLI, is not installed")
    return program


def old_claude(version):
    """Its path. Skips the calling test unless that version is installed."""
    name = ".".join(map(str, version))
    program = next(OLD_VERSIONS.glob(f"{name}/node_modules/@anthropic-ai/claude-code-*/claude"), None)
    if not program:
        pytest.skip(f"Claude Code {name} is not installed (run .ci/install-oldest-claude)")
    return program
