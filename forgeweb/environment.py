"""Reads Forge's environment variables, and names the one that is wrong."""

import os
import secrets
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import environ
import platformdirs
import tzlocal
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator

from agents.files import write_private
from tickets.channel_urls.text import is_url, split_urls

MAX_WORKTREES = 64
# Workers take these variables from `serve`, whatever their own environment says.
SHARED_VARIABLES = ("FORGE_PUBLIC_URL", "FORGE_DAILY_USD", "FORGE_KEEP_DAYS", "FORGE_NOTIFY_URLS")
POSTGRESQL_OPTIONS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "tcp_user_timeout": 30_000,
    # A machine that freezes or vanishes inside `locked()` would otherwise hold up all the others.
    "options": "-c idle_in_transaction_session_timeout=10s",
}


class WorkerConfig(BaseModel):
    """worker.json, which a worker writes when it joins. Every command in that FORGE_HOME then acts as that worker."""

    name: str
    secret_key: str
    environment: dict[str, str]

    @classmethod
    def read(cls, home: Path) -> "WorkerConfig | None":
        try:
            return cls.model_validate_json((home / "worker.json").read_bytes())
        except (OSError, ValidationError):  # `forgeweb worker` writes a missing or damaged file again
            return None

    def write(self, home: Path) -> None:
        write_private(home / "worker.json", self.model_dump_json())


class Environment(BaseModel, allow_inf_nan=False):
    FORGE_HOME: Path = Path(platformdirs.user_data_dir("forge"))
    FORGE_PUBLIC_URL: str = ""
    FORGE_WORKTREES: int = Field(6, ge=0, le=MAX_WORKTREES)
    FORGE_CLAUDE_BIN: str = "claude"
    FORGE_CHROMIUM_BIN: str = ""
    FORGE_SANDBOX: Annotated[Literal["auto", "on", "off"], BeforeValidator(str.lower)] = "auto"
    FORGE_GATEWAY: Annotated[Literal["on", "off"], BeforeValidator(str.lower)] = "on"
    FORGE_DAILY_USD: float | None = Field(None, gt=0)
    FORGE_MIN_FREE_GB: float = Field(2, ge=0)
    FORGE_KEEP_DAYS: float = Field(30, gt=0)
    FORGE_NOTIFY_URLS: Annotated[list[str], BeforeValidator(split_urls)] = []
    FORGE_METRICS_TOKEN: str = ""
    DATABASE_URL: str = ""

    @field_validator("FORGE_HOME")
    @classmethod
    def absolute_folder(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("FORGE_CLAUDE_BIN", "FORGE_CHROMIUM_BIN")
    @classmethod
    def program_found_from_any_folder(cls, program: str) -> str:
        return str(Path(program).expanduser().absolute()) if os.sep in program else program

    @field_validator("FORGE_PUBLIC_URL")
    @classmethod
    def web_origin(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
            raise ValueError("give an address with no path, such as https://forge.example.com")
        return f"{parts.scheme}://{parts.netloc.lower()}"

    @field_validator("FORGE_NOTIFY_URLS")
    @classmethod
    def only_urls(cls, urls: list[str]) -> list[str]:
        for position, url in enumerate(urls, 1):
            if not is_url(url):
                raise ValueError(f"entry {position} is no URL; give Apprise URLs, such as ntfys://ntfy.sh/TOPIC")
        return urls

    @field_validator("DATABASE_URL")
    @classmethod
    def supported_database(cls, url: str) -> str:
        if urlsplit(url).scheme not in ("postgres", "postgresql", "sqlite"):
            raise ValueError("give a postgres:// or sqlite:// address")
        if url.startswith("postgres") and not find_spec("psycopg"):
            raise ValueError("PostgreSQL needs its driver, so run `pip install psycopg`")
        return url

    @property
    def is_on_postgresql(self) -> bool:
        return self.DATABASE_URL.startswith("postgres")

    def worker_config(self) -> WorkerConfig | None:
        return WorkerConfig.read(self.FORGE_HOME) if self.is_on_postgresql else None

    def database(self) -> dict[str, object]:
        sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": self.FORGE_HOME / "forge.sqlite3"}
        database: dict[str, Any] = environ.Env.db_url_config(self.DATABASE_URL) if self.DATABASE_URL else sqlite
        if database["ENGINE"] == sqlite["ENGINE"]:
            pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
            database["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": pragmas}
        else:
            database["OPTIONS"] = POSTGRESQL_OPTIONS | database.get("OPTIONS", {})
        return {**database, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": self.is_on_postgresql}


def read_environment() -> Environment:
    own = _validate(os.environ)
    if not (own.FORGE_WORKTREES or own.is_on_postgresql):
        raise ImproperlyConfigured("FORGE_WORKTREES is not valid: with 0, nothing would run. Give 1 or more.")
    worker_config = own.worker_config()
    return _validate({**os.environ, **worker_config.environment}) if worker_config else own


def _validate(variables: Mapping[str, str]) -> Environment:
    try:
        return Environment.model_validate({name: value.strip() for name, value in variables.items() if value.strip()})
    except ValidationError as error:
        problem = error.errors()[0]
        remedy = problem["msg"].removeprefix("Value error, ")
        raise ImproperlyConfigured(f"{problem['loc'][0]} is not valid: {remedy}.") from None


def prepare_home(home: Path) -> str:
    """Make the data folder private to its owner, and return the secret key that it keeps."""
    key_file = home / "secret_key"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        home.chmod(0o700)
        with FileLock(home / "secret_key.lock", mode=0o600):
            if not key_file.exists():
                write_private(key_file, secrets.token_urlsafe(48))
        return key_file.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {home}: {error.strerror}. Set FORGE_HOME to a folder of yours."
        ) from None


def machine_zone() -> str:
    """UTC where the machine's zone has no name, as with TZ=EST+5 or a copied /etc/localtime."""
    try:
        return ZoneInfo(tzlocal.get_localzone().key or "UTC").key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return "UTC"
