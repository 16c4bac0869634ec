"""The gateway by itself. tests/agents/cli has it with the real CLIs."""

import socket
from contextlib import contextmanager

import h11
import httpx
import pytest

from agents.cli.claude_access import ENDPOINTS
from agents.network.gateway import Gateway
from agents.network.server import serving
from agents.network.tokens import TokenCounter
from agents.network.upstream import Upstream
from tests.support.loopback import LoopbackServer, json_response
from tests.support.networks import Site, owners_proxy, resolve_names_to_loopback

KEY = "sk-ant-oat01-dummy-real-key"


@contextmanager
def client_of(base_url, **env):
    gateway, listener = Gateway(base_url, ENDPOINTS, Upstream(env)), socket.create_server(("127.0.0.1", 0))
    url, headers = f"http://127.0.0.1:{listener.getsockname()[1]}", {"x-api-key": gateway.stand_in(lambda: KEY)}
    with serving({listener: gateway.handle}), httpx.Client(base_url=url, headers=headers, trust_env=False) as client:
        client.gateway = gateway
        yield client


def test_the_real_key_takes_the_stand_ins_place_in_the_same_header():
    with Site() as api, client_of(f"{api.url}/base/") as client:
        stand_in = client.headers.pop("x-api-key")
        headers = {"Authorization": f"Bearer {stand_in}", "anthropic-beta": "oauth", "x-echo": stand_in}
        assert client.post("/base/v1/messages?beta=true", headers=headers, content=b"x" * 3_000_000).text == "hello"
    [sent] = api.requests
    assert stand_in.startswith("sk-ant-oat01-") and "x-api-key" not in sent.headers
    assert [sent.headers[name] for name in headers] == [f"Bearer {KEY}", "oauth", stand_in]
    assert (sent.target, len(sent.body)) == ("/base/v1/messages?beta=true", 3_000_000)


@pytest.mark.parametrize(
    "path", ["/v1/files", "/v1/messages/batches", "/v1/messages/../files", "/v1/models/..", "http://a.test/v1/messages"]
)
def test_only_the_models_endpoints_are_served(path):
    with Site() as api, client_of(api.url) as client:
        for method in ("GET", "POST"):
            assert client.request(method, "/", extensions={"target": path.encode()}).status_code == 403
    assert not api.requests


def test_no_other_key_is_served_not_even_another_runs():
    with Site() as api, client_of(api.url) as client, client_of(api.url) as other:
        for key in (KEY, other.headers["x-api-key"], ""):
            assert client.post("/v1/messages", headers={"x-api-key": key}).status_code == 401
    assert not api.requests and not client.gateway.fault


def test_an_error_passes_with_its_headers_and_without_the_key():
    refusal = json_response({"error": f"{KEY} is spent"}, 429, {"anthropic-ratelimit-unified-reset": "7"})
    with LoopbackServer(lambda request: refusal) as api, client_of(api.url) as client:
        answer = client.post("/v1/messages")
    assert (answer.status_code, answer.headers["anthropic-ratelimit-unified-reset"]) == (429, "7")
    assert answer.json() == {"error": f"{'*' * len(KEY)} is spent"}


def test_a_response_is_streamed_and_a_client_that_leaves_ends_it():
    with socket.create_server(("127.0.0.1", 0)) as api, client_of(f"http://127.0.0.1:{api.getsockname()[1]}") as client:
        with socket.create_connection((client.base_url.host, client.base_url.port), timeout=30) as cli:
            cli.sendall(
                f"POST /v1/messages HTTP/1.1\r\nHost: a\r\nx-api-key: {client.headers['x-api-key']}\r\n\r\n".encode()
            )
            (upstream := api.accept()[0]).sendall(b"HTTP/1.0 200 OK\r\n\r\nfirst\n")
            with cli.makefile("rb") as lines:
                assert b"first\n" in lines
        with upstream:
            upstream.settimeout(30)
            assert KEY.encode() in upstream.makefile("rb").read()


def test_it_goes_through_the_owners_proxy_and_trusts_only_known_cas(tls, monkeypatch):
    resolve_names_to_loopback(monkeypatch)
    with Site(tls[0]) as api, owners_proxy(api) as proxy:
        with client_of("https://index.example.test", HTTPS_PROXY=proxy.address) as client:
            assert client.post("/v1/messages").status_code == 502
            assert "certificate" in client.gateway.fault and not api.requests
        env = {"HTTPS_PROXY": proxy.address, "NODE_EXTRA_CA_CERTS": str(tls[1])}
        with client_of("https://index.example.test", **env) as client:
            assert client.post("/v1/messages").text == "hello"
        with client_of(f"https://index.example.test:{api.port}", no_proxy="a, .example.test", **env) as client:
            assert client.post("/v1/messages", content=b"x" * 3_000_000).text == "hello"
    assert len(proxy.seen) == 2


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (
            "text/event-stream",
            'data: {"message": {"usage": {"input_tokens": 2, "cache_read_input_tokens": 3, "output_tokens": 1}}}\r\n'
            'data: {"delta": {"text": "\\"usage\\""}}\n\n'
            'data: {"usage": {"input_tokens": null, "output_tokens": 9}}\n\n',
        ),
        ("text/event-stream", 'event: x\ndata:{"response": {"usage": {"input_tokens": 5, "output_tokens": 9}}}\n\n'),
        ("application/json", '{\n "usage": {\n "input_tokens": 5, "output_tokens": 9}\n}\n'),
    ],
)
def test_tokens_are_counted_wherever_a_response_is_cut(kind, body, size):
    counter = TokenCounter()
    for _ in range(2):
        read = counter.reader_for(h11.Response(status_code=200, headers=[("content-type", kind)]))
        assert b"".join(read(body[at : at + size].encode()) for at in range(0, len(body), size)) == body.encode()
    assert counter.totals() == (10, 18)
