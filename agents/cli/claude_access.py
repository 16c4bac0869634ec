"""The variables with which Claude Code, or a command that uses Anthropic's API, reaches the model."""

from collections.abc import Callable, Mapping

from agents.cli.model_access import ModelAccess, stand_ins
from agents.interface import Reply, Request

API = "https://api.anthropic.com"
ENDPOINTS = r"POST /v1/messages(/count_tokens)?|GET /v1/models(/[\w-][\w.-]*)?"
CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


def has_credential(env: Mapping[str, str]) -> bool:
    return any(env.get(name, "").strip() for name in CREDENTIALS)


def connect(
    access: ModelAccess[Reply], request: Request[Reply], env: Mapping[str, str], login: Callable[[], str] | None = None
) -> tuple[dict[str, str], str]:
    """`env` as the run gets it, and the stand-in for a stored login's token, if it gets one."""
    base_url = env.get("ANTHROPIC_BASE_URL", "").strip() or API
    clouds = [url for name, url in env.items() if name.endswith("_BASE_URL") and name != "ANTHROPIC_BASE_URL"]
    if not (request.sandbox.uses_gateway and (login or has_credential(env))):
        access.allow(base_url, *clouds)
        return dict(env), ""
    if direct := [*clouds, *[API] * request.web]:  # WebFetch asks Anthropic whether a domain is safe
        access.allow(*direct)
    url, stand_in = access.open_gateway(base_url, ENDPOINTS)
    own = {**stand_ins(env, CREDENTIALS, stand_in), "ANTHROPIC_BASE_URL": url, **access.variables}
    return {**env, **own}, stand_in(login) if login else ""
