"""Copies the owner's stored `codex` login for a run. Nothing that the run writes ever comes back.

A refresh token works once, so a run gets none. Forge has the login renewed beforehand, with no model at work.
"""

import base64
import json
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from agents.cli.codex_config import owners_folder
from agents.files import write_private
from agents.secrets.redaction import remember_secret

Login = dict[str, Any]

FILE = "auth.json"
SPARE_SECONDS = 600


def stored_login() -> Login:
    return _read(owners_folder() / FILE)


def renew_login(seconds: float, scratch: Path, refresh: Callable[[], object]) -> None:
    """Makes the login valid for `seconds`. `refresh` runs Codex in `scratch`, where it finds an expired login."""
    if _is_valid_for(stored_login(), seconds):
        return
    file = (owners_folder() / FILE).resolve()
    with FileLock(file.with_name("forge-login.lock")):
        login = stored_login()
        if _is_valid_for(login, seconds):  # another run has renewed it meanwhile
            return
        spent = {**login, "tokens": {**login["tokens"], "access_token": "spent"}}
        write_private(scratch / FILE, json.dumps({**spent, "last_refresh": "2000-01-01T00:00:00Z"}))
        refresh()
        renewed = _read(scratch / FILE)
        if _expiry(renewed) > _expiry(login) and stored_login() == login:
            write_private(file, json.dumps(renewed, indent=2))


def lend(login: Login, folder: Path) -> None:
    if tokens := _tokens(login):
        login = login | {"tokens": {**tokens, "refresh_token": ""}, "last_refresh": datetime.now(UTC).isoformat()}
    if login:
        write_private(folder / FILE, json.dumps(login))


def _is_valid_for(login: Login, seconds: float) -> bool:
    return not _tokens(login).get("refresh_token") or _expiry(login) > time.time() + seconds + SPARE_SECONDS


def _expiry(login: Login) -> float:
    try:
        claims = _tokens(login)["access_token"].split(".")[1]
        return float(json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"])
    except (LookupError, ValueError, TypeError, AttributeError):
        return 0


def _tokens(login: Login) -> dict[str, Any]:
    tokens = login.get("tokens")
    return tokens if isinstance(tokens, dict) else {}


def _read(file: Path) -> Login:
    try:
        login = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    if not isinstance(login, dict):
        return {}
    for secret in (login.get("OPENAI_API_KEY"), *_tokens(login).values()):
        remember_secret(str(secret))
    return login
