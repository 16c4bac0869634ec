"""A private CA and a proxy, for the API and for git alike."""

import select
import socket
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

from agents.git.clone import Clone, PendingCommit, RemoteDown
from tests.support.loopback import LoopbackServer
from tickets.hosts.base import Unavailable

pytestmark = [pytest.mark.hosts("github", "gitlab"), pytest.mark.usefixtures("plain_network")]


class Tunnel(StreamRequestHandler):
    """Answers CONNECT by joining the client to the server's one upstream."""

    def handle(self):
        self.server.seen.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
        with socket.create_connection(self.server.upstream) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            peers = {self.connection: upstream, upstream: self.connection}
            while data := (source := select.select(list(peers), [], [])[0][0]).recv(65536):
                peers[source].sendall(data)


@pytest.fixture
def secure(site, private_tls):
    with LoopbackServer(site.proxy.respond, private_tls[0]) as server:
        site.source = f"{server.url}/{site.path}"
        yield server


@pytest.fixture
def tunnel(secure):
    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.seen, server.upstream, server.daemon_threads = [], secure.server_address, True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def clone_of(host, folder):
    return Clone(folder / "clone.git", host.git_url, host.git_authorization, "Forge <forge@example.invalid>")


def test_a_private_ca_is_refused_until_it_is_named(site, secure, private_tls, monkeypatch, tmp_path):
    clone = clone_of(site.host(), tmp_path)
    with pytest.raises(Unavailable, match="SSL_CERT_FILE"):
        site.host().repository()
    with pytest.raises(RemoteDown, match="certificate"):
        clone.fetch("main")

    monkeypatch.setenv("SSL_CERT_FILE", str(private_tls[1]))
    assert site.host().repository().can_push
    assert clone.fetch("main") == [site.git("rev-parse", "main")]


def test_the_api_and_git_go_through_a_proxy_that_never_sees_the_token(site, tunnel, private_tls, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(private_tls[1]))
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{tunnel.server_address[1]}")
    host = site.host()
    assert host.repository().can_push
    by_the_api = len(tunnel.seen)

    clone = clone_of(host, tmp_path)
    [base] = clone.fetch("main")
    commit = clone.commit(PendingCommit(clone.tree_of(base), (base,)), "feat: through the proxy")
    clone.push(commit, "feat/1", lease="")

    assert site.git("rev-parse", "feat/1") == commit
    assert 0 < by_the_api < len(tunnel.seen)
    assert all(seen.startswith("CONNECT ") and "authorization" not in seen.lower() for seen in tunnel.seen)
