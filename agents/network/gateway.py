"""The gateway to a model's API. A run holds a stand-in for the credential, and the gateway puts in the real one."""

import asyncio
import json
import re
import secrets
from collections.abc import Callable
from urllib.parse import urlsplit

import h11

from agents.network.messages import Headers, Peer, Reader, passed_on, relay
from agents.network.rules import Destination
from agents.network.server import Stream
from agents.network.tokens import TokenCounter
from agents.network.upstream import Unreachable, Upstream
from agents.secrets.redaction import SHORTEST_SECRET, remember_secret

CREDENTIAL_HEADERS = (b"authorization", b"x-api-key", b"api-key")
KIND_OF_CREDENTIAL = re.compile(r"sk-ant-[a-z]+\d+-|sk-|")


class Gateway:
    def __init__(self, base_url: str, endpoints: str, upstream: Upstream) -> None:
        """`endpoints` is a pattern for the method and the path under `base_url`. Raises ValueError for a bad URL."""
        self._base, self._destination, self._upstream = urlsplit(base_url), Destination.of(base_url), upstream
        self.path = self._base.path.rstrip("/")
        self._endpoints = re.compile(endpoints)
        self._credentials: dict[bytes, Callable[[], str]] = {}
        self.tokens = TokenCounter()
        self.was_refused = False
        self.fault = ""  # its own last failure, unless the API has answered since

    def stand_in(self, credential: Callable[[], str]) -> str:
        """It begins like the credential, since a program may tell the kinds apart by that."""
        kind = KIND_OF_CREDENTIAL.match(credential())
        remember_secret(stand_in := f"{kind[0] if kind else ''}forge-stand-in-{secrets.token_hex(24)}")
        self._credentials[stand_in.encode()] = credential
        return stand_in

    async def handle(self, stream: Stream) -> None:
        client = Peer(stream, h11.SERVER)
        request = await client.request()
        method, path = request.method.decode(), request.target.decode().partition("?")[0]
        if not (credentials := await self._credentials_for(request)):
            await _refuse(client, 401, "authentication_error", "it takes only the credential that this run was given")
        elif b"upgrade" in dict(request.headers):  # Codex then uses HTTP, whose tokens can be counted
            await _refuse(client, 426, "invalid_request_error", "it serves no WebSocket")
        elif not (path.startswith(self.path) and self._endpoints.fullmatch(f"{method} {path[len(self.path) :]}")):
            self.fault = f"{method} {path[:100]} is not one of the model's endpoints"
            await _refuse(client, 403, "permission_error", self.fault)
        else:
            await self._pass_on(client, request, credentials)

    async def _credentials_for(self, request: h11.Request) -> Headers:
        """The headers that hold a stand-in, with the real credential in its place."""
        return [
            (name, value.replace(stand_in, (await asyncio.to_thread(credential)).strip().encode()))
            for name, value in request.headers
            for stand_in, credential in self._credentials.items()
            if name in CREDENTIAL_HEADERS and secrets.compare_digest(value.rpartition(b" ")[2], stand_in)
        ]

    async def _pass_on(self, client: Peer, request: h11.Request, credentials: Headers) -> None:
        def reader_for(response: h11.Response) -> Reader:
            self.fault, self.was_refused = "", self.was_refused or response.status_code == 401
            return self.tokens.reader_for(response) if response.status_code == 200 else _masking(credentials)

        scheme, host = self._base.scheme, self._base.netloc.rpartition("@")[2].encode("idna")
        try:
            async with self._upstream.route(self._destination, scheme, tls=scheme == "https") as route:
                own = [(b"Host", host), (b"Accept-Encoding", b"identity"), *credentials, *route.headers]
                target, headers = route.prefix + request.target, passed_on(request, own)
                sent = h11.Request(method=request.method, target=target, headers=headers)
                await relay(client, route.stream, sent, reader_for)
        except Unreachable as error:
            self.fault = f"it cannot reach {self._destination}: {error}"
            await _refuse(client, 502, "api_error", self.fault)
        except h11.LocalProtocolError:
            self.fault = "the credential has a character that no header can hold"
            await _refuse(client, 401, "authentication_error", self.fault)


async def _refuse(client: Peer, status: int, kind: str, why: str) -> None:
    """In the shape of the APIs' own errors."""
    error = {"type": "error", "error": {"type": kind, "message": f"Forge's gateway: {why}."}}
    await client.answer(status, "Not passed on", json.dumps(error), "application/json")


def _masking(credentials: Headers) -> Reader:
    """An error may quote the key that it refuses. The body keeps its length."""
    keys = [key for _, value in credentials if len(key := value.rpartition(b" ")[2]) >= SHORTEST_SECRET]

    def mask(piece: bytes) -> bytes:
        for key in keys:
            piece = piece.replace(key, b"*" * len(key))
        return piece

    return mask
