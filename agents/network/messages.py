"""Reads, answers and relays one HTTP request on a connection, with h11. Bodies are streamed, and never held."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

import h11

from agents.network.server import CHUNK, Stream

Headers = list[tuple[bytes, bytes]]
Reader = Callable[[bytes], bytes]  # is shown each piece of a response's body, and gives what to pass on

HEAD_SECONDS = 60
HOP_BY_HOP = {b"connection", b"keep-alive", b"proxy-authorization", b"proxy-connection", b"te", b"upgrade"}
CLOSE = (b"Connection", b"close")


class Peer:
    def __init__(self, stream: Stream, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        """`role` is Forge's own."""
        self.stream, self.state = stream, h11.Connection(role, max_incomplete_event_size=4 * CHUNK)

    async def receive(self) -> object:
        while (event := self.state.next_event()) is h11.NEED_DATA:
            self.state.receive_data(await self.stream.reader.read(CHUNK))
        return event

    async def send(self, *events: h11.Event) -> None:
        await self.stream.send(b"".join(self.state.send(event) or b"" for event in events))

    async def request(self) -> h11.Request:
        if not isinstance(event := await asyncio.wait_for(self.receive(), HEAD_SECONDS), h11.Request):
            raise ConnectionAbortedError
        return event

    async def answer(self, status: int, reason: str, body: str, content_type: str = "text/plain") -> None:
        """Forge's own response. For a tunnel, most programs show only the reason."""
        data = f"{body}\n".encode()
        headers = [(b"Content-Type", content_type.encode()), (b"Content-Length", b"%d" % len(data)), CLOSE]
        await self.send(h11.Response(status_code=status, reason=reason.encode("ascii", "replace"), headers=headers))
        with suppress(h11.LocalProtocolError):  # the answer to HEAD has no body
            await self.send(h11.Data(data=data), h11.EndOfMessage())


def passed_on(message: h11.Request | h11.Response, replacing: Iterable[tuple[bytes, bytes]] = ()) -> Headers:
    """The headers for the next hop."""
    own = [*replacing, CLOSE]
    dropped = HOP_BY_HOP | {name.lower() for name, _ in own}
    if b"transfer-encoding" in dict(message.headers):
        dropped.add(b"content-length")  # or the next hop might see another end of the body than h11 does
    return [*own, *(header for header in message.headers.raw_items() if header[0].lower() not in dropped)]


async def relay(
    client: Peer, stream: Stream, request: h11.Request, reader_for: Callable[[h11.Response], Reader] = lambda _: bytes
) -> None:
    """Sends the request with the client's body, and passes the response back. A client that leaves ends it."""
    server = Peer(stream, h11.CLIENT)

    async def upload() -> None:
        with suppress(OSError):  # a server may refuse a request without reading all of it
            while isinstance(event := await client.receive(), h11.Data):
                await server.send(event)
            await server.send(h11.EndOfMessage())
        await client.stream.until_closed()
        raise ConnectionAbortedError

    await server.send(request)
    async with asyncio.TaskGroup() as tasks:
        uploading = tasks.create_task(upload())
        while isinstance(response := await server.receive(), h11.InformationalResponse):
            await client.send(response)
        if not isinstance(response, h11.Response):
            raise ConnectionResetError("it closed the connection")
        read, headers = reader_for(response), passed_on(response)
        await client.send(h11.Response(status_code=response.status_code, reason=response.reason, headers=headers))
        while isinstance(event := await server.receive(), h11.Data):
            await client.send(h11.Data(data=read(bytes(event.data))))
        await client.send(h11.EndOfMessage())
        uploading.cancel()
