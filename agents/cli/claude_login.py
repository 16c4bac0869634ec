"""Lends the owner's stored `claude` login to a run. It gets no refresh token, and nothing that it writes comes back."""

import contextlib
import json
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from agents.files import write_private
from agents.secrets.redaction import remember_secret

Login = dict[str, Any]

FILE, SECTION = ".credentials.json", "claudeAiOauth"
SPARE_SECONDS = 240  # the CLI renews a token in its last five minutes
SECONDS_BETWEEN_RENEWALS = 60
A_YEAR = 365 * 86400


class StoredLogin:
    def __init__(self, refresh: Callable[[Path], object]) -> None:
        """`refresh` runs the CLI outside the sandbox, with no model at work, on the login in a folder."""
        self._file = (Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / FILE).resolve()
        self._refresh, self._tried_at, self._given = refresh, -math.inf, ""

    def exists(self) -> bool:
        return bool(_login_in(self._file))

    def token(self, *, is_refused: bool = False) -> str:
        """It is read each time, since a renewal by another run or by the owner makes the old one useless."""
        login = _login_in(self._file)
        is_revoked = is_refused and self._tried_at == -math.inf and login.get("accessToken") == self._given
        is_due = 0 < _expiry(login) < time.time() + SPARE_SECONDS
        may_try = login.get("refreshToken") and time.monotonic() > self._tried_at + SECONDS_BETWEEN_RENEWALS
        if may_try and (is_due or is_revoked):
            with contextlib.suppress(OSError):  # the API's refusal of the old token says what to do
                self._renew(login)
            self._tried_at = time.monotonic()
        self._given = str(_login_in(self._file).get("accessToken", ""))
        return self._given

    @contextlib.contextmanager
    def lent(self, config_dir: Path, stand_in: str = "") -> Iterator[Callable[[], None]]:
        """Keeps a copy in `config_dir`. Without a stand-in it has the real token: call what this yields often."""
        copy, written = config_dir / FILE, ""

        def update() -> None:
            nonlocal written
            if (token := stand_in or self.token()) != written:
                # The CLI must never find it expired, as it could not renew it.
                own = {"accessToken": token, "refreshToken": None, "expiresAt": int(time.time() + A_YEAR) * 1000}
                with contextlib.suppress(OSError):  # the agent has put something else there
                    write_private(copy, json.dumps({SECTION: _login_in(self._file) | own}))
                    written = token

        try:
            update()
            yield update
        finally:
            with contextlib.suppress(OSError):
                copy.unlink()

    def _renew(self, login: Login) -> None:
        with FileLock(self._file.with_name("forge-login.lock")), tempfile.TemporaryDirectory() as scratch:
            if _login_in(self._file) != login:  # another run has renewed it meanwhile
                return
            write_private(Path(scratch, FILE), json.dumps({SECTION: login | {"expiresAt": 1}}))
            self._refresh(Path(scratch))
            renewed = _login_in(Path(scratch, FILE))
            if _expiry(renewed) > time.time() and _login_in(self._file) == login:
                write_private(self._file, json.dumps({**_read(self._file), SECTION: login | renewed}))


def _expiry(login: Login) -> float:
    expiry = login.get("expiresAt")
    return expiry / 1000 if isinstance(expiry, int | float) else 0


def _login_in(file: Path) -> Login:
    """The file's other sections hold logins to other services."""
    login = _read(file).get(SECTION)
    if not isinstance(login, dict) or not login.get("accessToken"):
        return {}
    for name in ("accessToken", "refreshToken"):
        remember_secret(str(login.get(name) or ""))
    return login


def _read(file: Path) -> dict[str, Any]:
    try:
        stored = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return stored if isinstance(stored, dict) else {}
