"""Forge's own connections on behalf of a sandbox: direct, or through the owner's proxy, with the owner's CAs."""

import asyncio
import base64
import os
import ssl
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

import certifi
from python_socks import ProxyError, ProxyType

from agents.network.messages import Headers
from agents.network.rules import WEB_PORTS, Destination, Rule
from agents.network.server import Stream

CONNECT_SECONDS, SECONDS_PER_ADDRESS = 30, 3
PROXY_KINDS = {"http": ProxyType.HTTP, "socks4": ProxyType.SOCKS4, "socks5": ProxyType.SOCKS5}
CA_FILES = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE")


class Unreachable(Exception):
    """The message names the cause."""


class Route(NamedTuple):
    stream: Stream
    prefix: bytes = b""  # what goes before a request's path
    headers: Headers = []


class Upstream:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env

    def proxy_for(self, destination: Destination, scheme: str) -> SplitResult | None:
        url = self._variable(f"{scheme}_proxy") or self._variable("all_proxy")
        if not url or destination.is_loopback or self._is_exempt(destination):
            return None
        return urlsplit(url if "://" in url else f"http://{url}")

    @asynccontextmanager
    async def route(
        self, destination: Destination, scheme: str, *, addresses: Sequence[str] = (), tls: bool = False
    ) -> AsyncIterator[Route]:
        """`addresses` are those that were checked, so that the name is not looked up again. Raises `Unreachable`."""
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                route = await self._open(destination, scheme, addresses or [destination.host])
                if tls:
                    await route.stream.writer.start_tls(self._tls, server_hostname=destination.host)
        except (OSError, ValueError, ProxyError) as error:
            raise Unreachable(" ".join(str(error).split()) or "it did not answer") from error
        route.stream.writer.transport.set_write_buffer_limits(0 if route.stream.writer.can_write_eof() else None)
        try:
            yield route
        finally:
            route.stream.writer.transport.abort()

    async def _open(self, destination: Destination, scheme: str, addresses: Sequence[str]) -> Route:
        if not (proxy := self.proxy_for(destination, scheme)):
            return Route(await _connect_to_any(addresses, destination.port))
        host, port = proxy.hostname or "", proxy.port or WEB_PORTS.get(proxy.scheme, 1080)
        user, password = unquote(proxy.username or ""), unquote(proxy.password or "")
        tls = self._tls if proxy.scheme == "https" else None
        if scheme == "http" and proxy.scheme in WEB_PORTS:  # proxies seldom allow a tunnel to port 80
            login = [(b"Proxy-Authorization", b"Basic " + base64.b64encode(f"{user}:{password}".encode()))]
            stream = Stream(*await asyncio.open_connection(host, port, ssl=tls))
            return Route(stream, f"http://{str(destination).removesuffix(':80')}".encode(), login if user else [])
        if not (kind := PROXY_KINDS.get(proxy.scheme.rstrip("sha"))):  # https, socks5h and socks4a are variants
            raise ValueError(f"a {proxy.scheme} proxy is not supported")
        from python_socks.async_.asyncio.v2 import Proxy  # few owners have a proxy

        tunnel = await Proxy(kind, host, port, user, password, rdns=True, proxy_ssl=tls).connect(*destination)
        return Route(Stream(tunnel.reader, tunnel.writer))

    def _variable(self, name: str) -> str:
        return (self._env.get(name) or self._env.get(name.upper(), "")).strip()

    def _is_exempt(self, destination: Destination) -> bool:
        """In NO_PROXY, a name stands for its subdomains too."""
        for entry in self._variable("no_proxy").replace(",", " ").split():
            with suppress(ValueError):
                name = entry.lstrip("*.")
                if entry == "*" or Rule.parse(name).allows(destination) or Rule.parse(f".{name}").allows(destination):
                    return True
        return False

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """Trusts what an agent's CLI would: Mozilla's list, the system's, and the owner's own."""
        context = ssl.create_default_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many companies' CAs fail it, and the CLIs take them
        for file in filter(os.path.isfile, [certifi.where(), *(self._env.get(name, "") for name in CA_FILES)]):
            context.load_verify_locations(file)
        if certificate := self._env.get("CLAUDE_CODE_CLIENT_CERT"):
            phrase = self._env.get("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", "")
            context.load_cert_chain(certificate, self._env.get("CLAUDE_CODE_CLIENT_KEY"), phrase)
        return context


async def _connect_to_any(addresses: Sequence[str], port: int) -> Stream:
    for address in addresses[:-1]:
        with suppress(OSError):
            return Stream(*await asyncio.wait_for(asyncio.open_connection(address, port), SECONDS_PER_ADDRESS))
    return Stream(*await asyncio.open_connection(addresses[-1], port, happy_eyeballs_delay=0.25))
