"""An HTTP server on 127.0.0.1 that hands each request to one function."""

import json
import secrets
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str  # the path and query, as sent
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


@dataclass
class Response:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)


def json_response(data, status=200, headers=None):
    return Response(status, json.dumps(data).encode(), {"Content-Type": "application/json", **(headers or {})})


def html_response(status):
    return Response(status, b"<html>Sorry</html>", {"Content-Type": "text/html"})


def free_port():
    """For a program that binds it later. It is below the slots' ports in every test, and those the system gives out."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", 7000 + secrets.randbelow(3000))) as probe:
            return probe.getsockname()[1]


class LoopbackServer(ThreadingHTTPServer):
    """Serves inside a `with` block. `respond(request)` returns a Response, or None to hang up."""

    request_queue_size = 64

    def __init__(self, respond, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.respond = respond
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # tests kill clients on purpose
            self.close_connection = True

    def log_message(self, *args):
        pass

    def answer(self):
        response = self.server.respond(Request(self.command, self.path, self.headers, self.read_body()))
        if response is None:
            self.close_connection = True
            return
        self.send_response_only(response.status)
        headers = {"date": self.date_time_string()} | {name.lower(): value for name, value in response.headers.items()}
        for name, value in (headers | {"content-length": len(response.body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else response.body)

    def read_body(self):
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer  # noqa: N815
