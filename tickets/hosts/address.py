"""Reads a repository's address as people paste it. No message repeats the address, which may hold a secret."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit

from tickets.hosts.base import HostError

NOT_AN_ADDRESS = "That is not a repository's address. Give its web URL, such as https://HOST/OWNER/REPO."
HAS_CREDENTIALS = "The address holds a user name or a token. Remove it, and pass the token with --token-env."
DEFAULT_PORTS = {"http": 80, "https": 443}
SSH_SCHEMES = {"ssh", "git+ssh"}
LOOPBACK = {"localhost", "127.0.0.1", "::1"}
# Other host names of the public services. They serve no API, so the main name is used instead.
ALIASES = {
    "www.github.com": "github.com",
    "ssh.github.com": "github.com",
    "www.gitlab.com": "gitlab.com",
    "altssh.gitlab.com": "gitlab.com",
}
SCP_FORM = re.compile(r"(?P<host>[\w.-]+@[\w.-]+(?=:)|[\w.-]+(?=:(?!\d+(?:/|$)))):/?(?P<path>[^@]*)")
STARTS_WITH_HOST = re.compile(r"(?:localhost|\w[^/]*[.:@][^/]+|\[[^/]+)/")
HOST_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*\.?|[0-9a-f:]+")
SEGMENT = re.compile(r"(?!\.+$)[\w.~+-]+")


@dataclass(frozen=True)
class Address:
    origin: str  # https://host[:port]
    path: tuple[str, ...]  # any sub-path or groups, then the owner and the repository's name

    @property
    def url(self) -> str:
        return "/".join([self.origin, *self.path])


def hostname(source: str) -> str:
    """The host's name in lower case; empty for a folder's path. Raises HostError for a malformed address."""
    source = source.strip()
    is_url = "://" in source and not source.startswith("file://")
    looks_remote = "://" not in source and (SCP_FORM.fullmatch(source) or STARTS_WITH_HOST.match(source))
    if is_url or (looks_remote and not os.path.isdir(source)):  # noqa: PTH112 (Path.is_dir raises on a long name)
        return _split(source).hostname or ""
    return ""


def parse(source: str, pages: Collection[str] = ()) -> Address:
    """Drops a page inside the repository. `pages` are the segments that start one: "issues", or GitLab's "-"."""
    parts = _split(source.strip())
    path = [unquote(segment) for segment in parts.path.split("/") if segment]
    if path and path[-1].endswith(".git"):
        path[-1] = path[-1].removesuffix(".git")
    else:
        path = path[: next((i for i in range(2, len(path)) if path[i] in pages), len(path))]
    if len(path) < 2 or not all(SEGMENT.fullmatch(segment) for segment in path):
        raise HostError(NOT_AN_ADDRESS)
    return Address(_web_origin(parts), tuple(path))


def canonical(source: str, pages: Collection[str] = ()) -> str:
    """The repository's web URL. It keeps `.git` only where a later `parse` would take its name for a page."""
    address = parse(source, pages)
    return address.url if parse(address.url, pages) == address else f"{address.url}.git"


def _split(source: str) -> SplitResult:
    if "://" not in source:
        scp = SCP_FORM.fullmatch(source)
        source = f"ssh://{scp['host']}/{scp['path']}" if scp else f"//{source}"
    try:
        parts = urlsplit(source)
        if parts.password is not None or (parts.username is not None and parts.scheme not in SSH_SCHEMES):
            raise HostError(HAS_CREDENTIALS)
        is_valid = parts.port != 0 and HOST_NAME.fullmatch(parts.hostname or "")
    except ValueError:
        raise HostError(NOT_AN_ADDRESS) from None
    if not is_valid or parts.scheme not in {"", *DEFAULT_PORTS, *SSH_SCHEMES}:
        raise HostError(NOT_AN_ADDRESS)
    return parts


def _web_origin(parts: SplitResult) -> str:
    name = ALIASES.get(parts.hostname or "", parts.hostname or "")
    if name in ALIASES.values():
        return f"https://{name}"
    scheme = parts.scheme if parts.scheme in DEFAULT_PORTS else "http" if name in LOOPBACK else "https"
    host = f"[{name}]" if ":" in name else name
    if parts.scheme in SSH_SCHEMES or parts.port in (None, DEFAULT_PORTS[scheme]):
        return f"{scheme}://{host}"
    return f"{scheme}://{host}:{parts.port}"
