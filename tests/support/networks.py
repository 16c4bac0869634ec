"""Servers on loopback that stand for the internet: their names, their certificate, and an owner's own proxy."""

import select
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

from tests.support.loopback import LoopbackServer, Response

NAMES = ("index.example.test", "other.example.test", "platform.claude.com")


def certificate(folder):
    """A server's context for NAMES, and the file of the CA that signed for it."""
    key, names = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes", ",".join(f"DNS:{name}" for name in NAMES)
    script = f"""openssl req -x509 {key} -subj /CN=CA -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign &&
        openssl req -x509 {key} -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
        -addext basicConstraints=CA:FALSE -addext subjectAltName={names},IP:127.0.0.1"""
    subprocess.run(script, shell=True, cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return context, folder / "ca.pem"


def resolve_names_to_loopback(monkeypatch):
    """In this process, where the proxy runs. No name reaches a real resolver. Returns those that were looked up."""
    real, asked = socket.getaddrinfo, []

    def lookup(host, *arguments, **options):
        asked.append(host)
        if host not in (*NAMES, "localhost", "127.0.0.1", "::1"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real("127.0.0.1" if host in NAMES else host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", lookup)
    return asked


class Site(LoopbackServer):
    """Answers "hello", and keeps the requests."""

    def __init__(self, tls=None):
        super().__init__(lambda request: self.requests.append(request) or Response(body=b"hello"), tls)
        self.requests, self.port = [], self.server_port


class _OwnersProxy(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        self.server.seen.append(head := b"".join(iter(self.rfile.readline, b"\r\n")).decode())
        with socket.create_connection(self.server.behind.server_address) as behind, suppress(ConnectionError):
            if head.startswith("CONNECT"):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                behind.sendall(f"{head}\r\n".encode())
            peers = {self.connection: behind, behind: self.connection}
            while data := (source := select.select(list(peers), [], [])[0][0]).recv(65536):
                peers[source].sendall(data)


@contextmanager
def owners_proxy(behind):
    """It leads to that one server, whatever it is asked for. `seen` has the head of each request."""
    with ThreadingTCPServer(("127.0.0.1", 0), _OwnersProxy) as server:
        server.seen, server.behind, server.daemon_threads = [], behind, True
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
