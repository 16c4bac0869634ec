"""The entries of `allowed_hosts`: how people write them, and what each one allows."""

import ipaddress
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple
from urllib.parse import urlsplit

Address = IPv4Address | IPv6Address

WEB_PORTS = {"http": 80, "https": 443}
# Python's `is_private` also covers the ranges for documentation and benchmarks, which VPNs give to public names.
PRIVATE_IPV4 = ("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16")
PRIVATE = [ipaddress.ip_network(network) for network in (*PRIVATE_IPV4, "::/128", "fc00::/7", "fec0::/10")]
NAME = re.compile(r"(?=.{1,253}$)([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
PACKAGE_TOOLS = "PIP|UV|PDM|POETRY|HATCH|CONDA|NPM|PNPM|YARN|BUN|COREPACK|CARGO|MAVEN|MVNW|GRADLE|NUGET|COMPOSER"
INDEX_WORDS = "INDEX|REGISTRY|REGISTRIES|REPOSITORY|REPOSITORIES|REPOURL|MIRROR|LINKS|CHANNELS?"
INDEX_VARIABLE = re.compile(rf"GOPROXY|({PACKAGE_TOOLS})(_.*)?[_:]({INDEX_WORDS})(_.*)?", re.IGNORECASE)


class Destination(NamedTuple):
    host: str  # as `canonical` writes it
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @classmethod
    def of(cls, url: str) -> "Destination":
        """Of a URL, or of HOST:PORT. Raises ValueError."""
        parts = urlsplit(url if "://" in url else f"//{url}")
        if not (port := parts.port or WEB_PORTS.get(parts.scheme)):
            raise ValueError("it names no port")
        return cls(canonical(parts.hostname or ""), port)

    @property
    def is_loopback(self) -> bool:
        return self.host == "localhost" or bool((address := address_in(self.host)) and address.is_loopback)

    @property
    def entry(self) -> str:
        """The entry to propose for it. People leave out a web server's port."""
        is_web_server = self.port in WEB_PORTS.values() and not (self.is_loopback or address_in(self.host))
        return self.host if is_web_server else str(self)


@dataclass(frozen=True)
class Rule:
    pattern: str  # a name, `*.` and a name, an address, or a network such as 10.0.0.0/8
    port: int | None = None  # None allows every port

    def __str__(self) -> str:
        return str(Destination(self.pattern, self.port)) if self.port else self.pattern

    @classmethod
    def parse(cls, written: str) -> "Rule":
        """Takes a pasted URL too. Raises ValueError."""
        written = re.sub(r"^(\w+://)?(?:0\.0\.0\.0:|:)?(\d{1,5})/?$", r"127.0.0.1:\2", written)  # as servers print it
        with suppress(ValueError):
            network = ipaddress.ip_network(written, strict=False)
            return cls(canonical(str(network.network_address)) if network.num_addresses == 1 else str(network))
        if "/" in written and address_in(written.partition("/")[0]):
            raise ValueError("it is no network")
        parts = urlsplit(written if "://" in written else f"//{written}")
        name = (parts.hostname or "").removeprefix("*")
        if parts.port == 0 or (name != parts.hostname and not name.startswith(".")):
            raise ValueError("it is no host")
        if name.startswith("."):
            return cls(f"*.{canonical(name[1:])}", parts.port)
        if parts.scheme in WEB_PORTS and (destination := Destination.of(written)).is_loopback:
            return cls(*destination)
        return cls(canonical(name), parts.port)

    def allows(self, destination: Destination) -> bool:
        if self.port not in (None, destination.port):
            return False
        if "/" in self.pattern:
            address = address_in(destination.host)
            return address is not None and address in ipaddress.ip_network(self.pattern)
        if self.pattern.startswith("*."):
            return destination.host.endswith(self.pattern[1:]) and not address_in(destination.host)
        return destination.host == self.pattern

    @property
    def forwarded(self) -> Destination | None:
        """The port of this machine that appears at the same address in the sandbox, if the entry names one."""
        destination = Destination(self.pattern, self.port or 0)
        return destination if self.port and destination.is_loopback else None


def canonical(host: str) -> str:
    """One spelling for each name or address. Raises ValueError for anything else."""
    if address := address_in(host):
        return str(address)
    if not NAME.fullmatch(name := host.removesuffix(".").encode("idna").decode().lower()):
        raise ValueError("it is no host's name")
    return name


def address_in(host: str) -> Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    if isinstance(address, IPv6Address):
        return address.ipv4_mapped or IPv6Address(address.packed)  # without its zone, which can be any text
    return address


def is_private(host: str) -> bool:
    """Whether it is an address of this machine or of a network that only this machine may reach."""
    if not (address := address_in(host)):
        return host == "localhost"
    return address.is_loopback or address.is_link_local or any(address in network for network in PRIVATE)


def rules_for(urls: Iterable[str]) -> Iterator[Rule]:
    """Each URL's own host and port. What is no URL is passed over."""
    for url in urls:
        with suppress(ValueError):
            yield Rule(*Destination.of(url))


def index_rules(env: Mapping[str, str]) -> Iterator[Rule]:
    """For the package indexes that these variables name."""
    values = (value for name, value in env.items() if INDEX_VARIABLE.fullmatch(name))
    return rules_for(url for value in values for url in re.findall(r"https?://[^\s,|'\"]+", value))
