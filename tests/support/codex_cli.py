"""The real Codex CLI for tests. `.ci/install-codex` installs it, and it is never the developer's own."""

import os
from pathlib import Path

import pytest

from tests.support.claude_cli import DUMMY_KEY

PROGRAM = Path(__file__).parents[2] / ".tools/codex/node_modules/.bin/codex"
SETTINGS = """\
model_provider = "scripted"
chatgpt_base_url = "{url}"

[model_providers.scripted]
name = "Scripted"
base_url = "{url}/v1"
request_max_retries = 0
stream_max_retries = 0
{credential}
"""


def use_codex(monkeypatch, api):
    """Sets up an owner whose Codex talks to `api` alone. HOME must be a scratch folder already."""
    if not PROGRAM.exists():
        pytest.skip("Codex is not installed (run .ci/install-codex)")
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "CODEX_")) or "proxy" in name.lower()]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FORGE_CODEX_BIN", str(PROGRAM))
    monkeypatch.setenv("OPENAI_API_KEY", DUMMY_KEY)
    monkeypatch.setenv("HTTPS_PROXY", api.url)  # which refuses, so nothing leaves this machine
    write_settings(api)


def write_settings(api, credential='env_key = "OPENAI_API_KEY"', more=""):
    file = Path.home() / ".codex/config.toml"
    file.parent.mkdir(exist_ok=True)
    file.write_text(more + SETTINGS.format(url=api.url, credential=credential))
    return file
