"""The proxy that is a restricted sandbox's only way out. It decides by host and port, and never opens TLS."""

import asyncio
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

import h11

from agents.network.messages import Peer, passed_on, relay
from agents.network.rules import Destination, Rule, address_in, canonical, is_private
from agents.network.server import Stream, pipe
from agents.network.upstream import Unreachable, Upstream
from agents.secrets.redaction import known_secrets

MOST_CALLS = 100  # different ones that are kept


@dataclass(frozen=True)
class Call:
    """One that `allowed_hosts` does not cover."""

    destination: Destination
    address: str = ""  # the private address that its name led to

    def __str__(self) -> str:
        return self.destination.entry + (self.address and f" (at the private address {self.address})")

    @property
    def entries(self) -> list[str]:
        """What would allow it."""
        private = [str(Destination(self.address, self.destination.port))] if self.address else []
        return [self.destination.entry, *private]

    def is_allowed_by(self, rules: Sequence[Rule]) -> bool:
        needed = [self.destination, *([self.destination._replace(host=self.address)] if self.address else [])]
        return all(any(rule.allows(destination) for rule in rules) for destination in needed)


class Refusal(Exception):
    pass


class Proxy:
    """While it `learns`, it lets through what it would refuse, except link-local addresses."""

    def __init__(self, rules: Sequence[Rule], upstream: Upstream, *, learns: bool = False) -> None:
        self.rules, self._upstream, self._learns = rules, upstream, learns
        self.refused: dict[Call, int] = {}  # each with how often it was made
        self.learned: dict[Call, int] = {}
        self.dead_ends: dict[Destination, None] = {}  # allowed ports of this machine at which the last call failed

    def allows(self, destination: Destination) -> bool:
        return Call(destination).is_allowed_by(self.rules)

    async def handle(self, stream: Stream) -> None:
        client = Peer(stream, h11.SERVER)
        request = await client.request()
        target, is_tunnel = request.target.decode(), request.method == b"CONNECT"
        try:
            if not (is_tunnel or target.lower().startswith("http://")):
                raise ValueError("it takes http:// addresses, and tunnels")
            destination, scheme = Destination.of(target), "https" if is_tunnel else "http"
            addresses = await self._checked_addresses(destination, scheme)
            async with self._upstream.route(destination, scheme, addresses=addresses) as route:
                if is_tunnel:
                    await client.send(h11.Response(status_code=200, reason=b"Connected", headers=[]))
                    await route.stream.send(client.state.trailing_data[0])
                    await pipe(stream, route.stream)
                    return
                parts = urlsplit(target)
                path = route.prefix + ((parts.path or "/") + (parts.query and f"?{parts.query}")).encode()
                headers = passed_on(request, [(b"Host", str(destination).removesuffix(":80").encode()), *route.headers])
                await relay(client, route.stream, h11.Request(method=request.method, target=path, headers=headers))
        except Refusal as refusal:
            why = f"Forge refused {refusal}: it is not in allowed_hosts"
            await client.answer(403, why, f"{why}. This project's network is restricted, and its owner can allow it.")
        except Unreachable as error:
            await client.answer(502, why := f"Forge's proxy cannot reach {destination}", f"{why}: {error}.")
        except ValueError as error:
            await client.answer(400, "Bad Request", f"Forge's proxy cannot serve this request: {error}.")

    async def forward(self, destination: Destination, stream: Stream) -> None:
        """Joins a port in the sandbox to the same one of this machine."""
        try:
            async with self._upstream.route(destination, "tcp", addresses=_on_this_machine(destination)) as route:
                self.dead_ends.pop(destination, None)
                await pipe(stream, route.stream)
        except Unreachable:
            self.dead_ends[destination] = None

    async def _checked_addresses(self, destination: Destination, scheme: str) -> list[str]:
        """A name that is not allowed is never looked up, since the lookup could carry a secret out."""
        is_listed = self.allows(destination)
        if not (is_listed or self._learns):
            raise self._refusal(Call(destination))
        if any(rule.forwarded == destination for rule in self.rules):
            return _on_this_machine(destination)
        try:
            found = await asyncio.get_running_loop().getaddrinfo(*destination, type=socket.SOCK_STREAM)
        except OSError as error:
            if not self._upstream.proxy_for(destination, scheme):  # behind one, only it may be able to look names up
                raise Unreachable(f"the name was not found ({error.strerror})") from error
            found = []
        addresses = sorted(dict.fromkeys(canonical(str(entry[4][0])) for entry in found), key=lambda each: ":" in each)
        allowed = [each for each in addresses if not is_private(each) or self.allows(destination._replace(host=each))]
        private = addresses[0] if addresses and not allowed else ""
        call = Call(destination, "" if private == destination.host else private)
        if private and (not self._learns or _is_link_local(private)):
            raise self._refusal(call)
        if private or not is_listed:
            _count(call, self.learned)
        return [private] if private else allowed

    def _refusal(self, call: Call) -> Refusal:
        _count(call, self.refused)
        return Refusal(call)


def _count(call: Call, calls: dict[Call, int]) -> None:
    """A name that holds a secret is left out, since in lower case it would pass the redaction."""
    holds_secret = any(secret.lower() in call.destination.host for secret in known_secrets())
    if not holds_secret and (call in calls or len(calls) < MOST_CALLS):
        calls[call] = calls.get(call, 0) + 1


def _on_this_machine(port: Destination) -> list[str]:
    return ["::1", "127.0.0.1"] if port.host == "localhost" else [port.host]


def _is_link_local(host: str) -> bool:
    """A cloud's metadata service is there, and hands out the machine's credentials."""
    return bool((address := address_in(host)) and address.is_link_local)
