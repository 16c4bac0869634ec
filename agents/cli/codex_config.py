"""What Codex is told before it starts: its settings, its variables and the reply's schema."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from agents.files import write_private
from agents.sandbox.environment import CLAUDE_PREFIXES, CODEX_PREFIXES, agent_environment
from agents.secrets.redaction import remember_secret

Settings = dict[str, Any]

# Of the owner's settings, only those that say which model answers, and where.
INHERITED_SETTINGS = (
    "chatgpt_base_url",
    "model",
    "model_auto_compact_token_limit",
    "model_context_window",
    "model_provider",
    "model_reasoning_effort",
    "model_reasoning_summary",
    "model_verbosity",
    "openai_base_url",
    "service_tier",
)
FEATURES_OFF = (
    "apps",
    "goals",
    "hooks",
    "image_generation",
    "plugins",
    "shell_snapshot",  # a snapshot writes the environment, keys included, to disk
    "unbounded_connection_retries",  # longer outages are waited out by Forge, which holds no worker meanwhile
)
FIXED_SETTINGS: Settings = {
    "agents": {"enabled": False},
    "allow_login_shell": False,  # a profile would replace PATH
    "analytics": {"enabled": False},
    "approval_policy": "never",
    "check_for_update_on_startup": False,
    "cli_auth_credentials_store": "file",
    "features": dict.fromkeys(FEATURES_OFF, False),
    "feedback": {"enabled": False},
    "project_doc_max_bytes": 0,  # so that the branch's AGENTS.md is not loaded
    "sandbox_mode": "read-only",
    "web_search": "disabled",
}
MOST_SKILL_FOLDERS = 5000


class CodexError(Exception):
    """Codex cannot run. The message is one line, with the remedy."""


def owners_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser().absolute()


def owners_settings(project: Mapping[str, str]) -> Settings:
    file = owners_folder() / "config.toml"
    try:
        stored = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
        settings = {name: stored[name] for name in INHERITED_SETTINGS if name in stored}
        name = stored.get("model_provider")
        if provider := stored.get("model_providers", {}).get(name):
            settings["model_providers"] = {name: provider}
            for secret in (provider.get("experimental_bearer_token", ""), *provider.get("http_headers", {}).values()):
                remember_secret(secret)
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise CodexError(f"Codex's settings cannot be read ({error}). Correct {file}.") from error
    if url := agent_environment(project, CODEX_PREFIXES).get("OPENAI_BASE_URL"):
        settings["openai_base_url"] = url
    return settings


def provider_in(settings: Settings) -> Settings:
    """The owner's own definition of the chosen provider. It is empty for one that is built into Codex."""
    provider: Settings = settings.get("model_providers", {}).get(settings.get("model_provider"), {})
    return provider


def key_names(project: Mapping[str, str]) -> tuple[str, ...]:
    """The variable that holds the key of the owner's own provider, which may have any name."""
    with suppress(CodexError):  # a run says so
        return tuple(filter(None, [provider_in(owners_settings(project)).get("env_key")]))
    return ()


def variables(settings: Settings, project: Mapping[str, str]) -> dict[str, str]:
    """Codex's own environment variables, and those that the provider takes its credentials from."""
    env, known, provider = agent_environment(project, CODEX_PREFIXES), {**os.environ, **project}, provider_in(settings)
    for name in (provider.get("env_key"), *provider.get("env_http_headers", {}).values()):
        if name in known and not name.startswith(CLAUDE_PREFIXES):
            env[name] = known[name]
            remember_secret(env[name])
    return env


def ignoring_repository(workdir: Path) -> Settings:
    """Codex loads a skill that the prompt names, even from an untrusted project, and a diff is part of the prompt."""
    return {
        "projects": {str(workdir.resolve()): {"trust_level": "untrusted"}},
        "skills": {
            "include_instructions": False,
            "bundled": {"enabled": False},
            "config": [{"path": str(skill), "enabled": False} for skill in _skills_in(workdir)],
        },
    }


def _skills_in(workdir: Path) -> Iterator[Path]:
    seen: set[Path] = set()
    for root in (".agents/skills", ".codex/skills"):
        for name, folders, files in os.walk(workdir / root, followlinks=True):
            if (folder := Path(name).resolve()) in seen:
                folders.clear()
                continue
            seen.add(folder)
            if len(seen) > MOST_SKILL_FOLDERS:
                raise CodexError(f"{root} leads to over {MOST_SKILL_FOLDERS} folders. Remove it from the branch.")
            yield from (Path(os.path.realpath(folder / file)) for file in files if file.lower() == "skill.md")


def strict_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """The API's strict dialect: every property is required, no other is allowed, and nothing has a default."""
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}
    strict = {keyword: value for keyword, value in schema.items() if keyword not in ("default", "minLength")}
    for keyword in strict.keys() & {"properties", "$defs"}:
        strict[keyword] = {name: strict_schema(part) for name, part in schema[keyword].items()}
    if "anyOf" in schema:
        strict["anyOf"] = [strict_schema(part) for part in schema["anyOf"]]
    if "items" in schema:
        strict["items"] = strict_schema(schema["items"])
    if "properties" in schema:
        strict |= {"required": list(schema["properties"]), "additionalProperties": False}
    return strict


def write_settings(folder: Path, settings: Settings) -> None:
    lines = [f"{name} = {_toml(value)}\n" for name, value in (FIXED_SETTINGS | settings).items()]
    write_private(folder / "config.toml", "".join(lines))


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(name)} = {_toml(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", r"\u007f")
