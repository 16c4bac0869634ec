"""The settings, variables and login with which Codex reaches the model."""

from typing import NamedTuple

from agents.cli import codex_config
from agents.cli.codex_config import Settings
from agents.cli.codex_login import Login
from agents.cli.model_access import ModelAccess, stand_ins
from agents.interface import Reply, Request

API, CHATGPT = "https://api.openai.com/v1", "https://chatgpt.com"
ENDPOINTS = r"POST /responses(/compact)?|GET /models"
API_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")


class Connection(NamedTuple):
    settings: Settings
    env: dict[str, str]
    login: Login  # empty unless the stored one pays


def connect(access: ModelAccess[Reply], request: Request[Reply], real: Connection) -> Connection:
    """As the run gets them. An API key goes through the gateway, and a ChatGPT subscription does not."""
    settings, env, login = real
    provider = codex_config.provider_in(settings)
    base_url = provider.get("base_url") or settings.get("openai_base_url") or API
    keys, bearer = (*API_KEYS, provider.get("env_key", "")), provider.get("experimental_bearer_token")
    if not (request.sandbox.uses_gateway and _pays_with_a_key(real)):
        access.allow(base_url, settings.get("chatgpt_base_url") or CHATGPT)
        if not request.sandbox.uses_gateway:
            return real
        return Connection(settings, {name: env[name] for name in env.keys() - keys}, _without_key(login))

    url, stand_in = access.open_gateway(base_url, ENDPOINTS)
    if provider:
        own = {"base_url": url} | ({"experimental_bearer_token": stand_in(bearer.strip)} if bearer else {})
        settings = settings | {"model_providers": {settings["model_provider"]: provider | own}}
    else:
        settings = settings | {"openai_base_url": url}
    env = {name: value for name, value in env.items() if name != "OPENAI_BASE_URL"} | stand_ins(env, keys, stand_in)
    return Connection(settings, env, login | stand_ins(login, API_KEYS, stand_in))


def _pays_with_a_key(real: Connection) -> bool:
    provider = codex_config.provider_in(real.settings)
    if provider.get("env_key") or provider.get("experimental_bearer_token"):
        return True
    if real.settings.get("model_provider", "openai") != "openai" and not provider.get("requires_openai_auth"):
        return False
    return bool(real.env.get("CODEX_API_KEY") or (real.login and not real.login.get("tokens")))


def _without_key(login: Login) -> Login:
    return {name: value for name, value in login.items() if name not in API_KEYS}
