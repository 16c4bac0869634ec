"""Serves listening sockets from a thread of this process, so that nothing runs between commands or outlives them."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

import h11

CHUNK = 1 << 16
MOST_CONNECTIONS = 250  # further ones wait, so that a sandbox cannot use up this process's file descriptors
LINGER_SECONDS = 5


class Stream(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def send(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()

    async def until_closed(self) -> None:
        """Throws away what the other side still sends."""
        while await self.reader.read(CHUNK):
            pass

    def end_sending(self) -> None:
        if self.writer.can_write_eof():
            self.writer.write_eof()
        else:
            self.writer.close()


Handler = Callable[[Stream], Awaitable[None]]


@contextmanager
def serving(
    handlers: Mapping[socket.socket, Handler], readers: Mapping[socket.socket, Callable[[], None]] | None = None
) -> Iterator[None]:
    """At the end, the listeners and all their connections are closed. A reader is called when its socket has data."""
    loop = asyncio.new_event_loop()
    for source, read in (readers or {}).items():
        loop.add_reader(source, read)
    ending = asyncio.Event()
    thread = threading.Thread(target=loop.run_until_complete, args=[_serve(handlers, ending)], daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(ending.set)
        thread.join()
        loop.close()
        for listener in handlers:
            listener.close()


async def pipe(client: Stream, server: Stream) -> None:
    """Copies both ways, until both sides have ended or one has failed."""

    async def copy(source: Stream, target: Stream) -> None:
        while chunk := await source.reader.read(CHUNK):
            await target.send(chunk)
        target.end_sending()

    async with asyncio.TaskGroup() as copying:
        copying.create_task(copy(client, server))
        copying.create_task(copy(server, client))


async def _serve(handlers: Mapping[socket.socket, Handler], ending: asyncio.Event) -> None:
    tasks: set[asyncio.Task[None]] = set()
    places = asyncio.Semaphore(MOST_CONNECTIONS)

    async def accept(listener: socket.socket, handler: Handler) -> None:
        listener.setblocking(False)
        while await places.acquire():
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # the client has gone, or descriptors are short for the moment
                places.release()
                await asyncio.sleep(0.1)
                continue
            tasks.add(task := asyncio.create_task(_handle(connection, handler)))
            task.add_done_callback(tasks.discard)
            task.add_done_callback(lambda _: places.release())

    tasks.update(asyncio.create_task(accept(*pair)) for pair in handlers.items())
    await ending.wait()
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def _handle(connection: socket.socket, handler: Handler) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client = Stream(*await asyncio.open_connection(sock=connection))
    client.writer.transport.set_write_buffer_limits(0)  # what `send` was given is never lost to the abort
    try:
        await handler(client)
        client.end_sending()
        with suppress(TimeoutError):  # a close with unread data would reset the connection, and lose the answer
            await asyncio.wait_for(client.until_closed(), LINGER_SECONDS)
    except* (OSError, h11.ProtocolError):
        pass  # one side broke off, and the other learns it from the abort
    finally:
        client.writer.transport.abort()
