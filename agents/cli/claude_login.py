"""Shares the owner's stored `claude` login with a run, which never sees the owner's own Claude folder."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from agents.files import write_private
from agents.secrets.redaction import remember_secret

FILE, SECTION = ".credentials.json", "claudeAiOauth"
TOKENS = ("accessToken", "refreshToken")
CREDENTIAL_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


@contextlib.contextmanager
def shared_login(config_dir: Path, env: Mapping[str, str]) -> Iterator[Callable[[], None]]:
    """Keeps a copy of the login in `config_dir`, unless `env` has a credential. Call what it yields often.

    A refresh makes the old tokens useless, so whichever side has the newer ones passes them to the other.
    """
    copy = config_dir / FILE
    owners = (Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / FILE).resolve()

    def share() -> None:
        _share(owners, copy)

    def remove_copy() -> None:
        share()
        with contextlib.suppress(OSError):
            copy.unlink()

    if any(env.get(name) for name in CREDENTIAL_VARIABLES):
        if copy.exists():  # the copy was left by a run that was killed
            remove_copy()
        yield lambda: None
        return
    try:
        share()
        yield share
    finally:
        remove_copy()


def _share(owners: Path, copy: Path) -> None:
    stored = _read(owners)
    owners_login, runs_login = _login_in(stored), _login_in(_read(copy))
    with contextlib.suppress(OSError):  # the next call tries again
        if not owners_login:  # the owner has signed out
            copy.unlink()
        elif runs_login and _expiry(runs_login) > _expiry(owners_login):
            write_private(owners, json.dumps({**stored, SECTION: {**owners_login, **runs_login}}))
        elif not runs_login or _expiry(owners_login) > _expiry(runs_login):
            write_private(copy, json.dumps({SECTION: owners_login}))  # the other sections hold logins to other services


def _login_in(stored: dict[str, Any]) -> dict[str, Any]:
    login = stored.get(SECTION)
    if not isinstance(login, dict) or not login.get("accessToken"):
        return {}
    for name in TOKENS:
        remember_secret(str(login.get(name) or ""))
    return login


def _expiry(login: dict[str, Any]) -> float:
    expiry = login.get("expiresAt")
    return expiry if isinstance(expiry, int | float) else 0


def _read(path: Path) -> dict[str, Any]:
    """Reads a login file with care, since the agent can replace the copy with a link, a pipe or a huge file."""
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
            stored = json.loads(file.read(1 << 20) or b"")
    except (OSError, ValueError, RecursionError):
        return {}
    return stored if isinstance(stored, dict) else {}
