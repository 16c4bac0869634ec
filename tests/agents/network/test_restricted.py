"""Commands in a restricted network. Every server is the test's own, on loopback."""

import io
import json
import os
import socket
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from agents.gates.services import running_services
from agents.network import namespace
from agents.sandbox import SandboxError
from tests.support.loopback import LoopbackServer, Response, free_port, json_response
from tests.support.networks import Site, owners_proxy, resolve_names_to_loopback
from tests.support.sandboxes import gate, shown_by

CURL = "curl -sS -m 10"


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    return resolve_names_to_loopback(monkeypatch)


def test_only_a_listed_port_of_this_machine_is_reached_with_or_without_the_proxy(restricted):
    with Site() as listed, Site() as other:
        sandbox = restricted(f"127.0.0.1:{listed.port}")
        for flags in ("", "--noproxy ''", "--noproxy '' --proxytunnel"):
            assert shown_by(sandbox, f"{CURL} {flags} {listed.url}") == "hello"
            failure = gate(sandbox, f"{CURL} -f {flags} {other.url}")
            assert list(map(str, failure.refused)) == [f"127.0.0.1:{other.port}"]
        assert not other.requests and not gate(sandbox, "false").refused


def test_a_listed_port_carries_any_protocol_to_its_end(restricted):
    def count_bytes():
        with server.accept()[0] as connection:
            connection.sendall(b"%d" % len(connection.makefile("rb").read()) * 500_000)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=count_bytes, daemon=True).start()
        port = server.getsockname()[1]
        script = f"""import socket; s = socket.create_connection(("localhost", {port})); s.sendall(b"x" * 9_000_000)
s.shutdown(socket.SHUT_WR); print(s.makefile("rb").read() == b"9000000" * 500_000)"""
        assert shown_by(restricted(f"localhost:{port}"), f"python3 -c '{script}'") == "True"


def test_a_refusal_says_why_and_its_name_is_never_looked_up(restricted, looked_up):
    sandbox = restricted("*.example.com")
    assert "not in allowed_hosts" in shown_by(sandbox, f"{CURL} http://secret.example.test/")
    assert "403" in shown_by(sandbox, f"{CURL} https://secret.example.test/")
    assert list(map(str, sandbox.network.refused())) == ["secret.example.test"] * 2 and not looked_up


def test_an_allowed_name_at_a_private_address_needs_that_allowed_too(restricted, tls):
    with Site(tls[0]) as site:
        fetch = f"{CURL} --cacert {tls[1]} https://index.example.test:{site.port}/"
        [call] = gate(replace(restricted("*.example.test"), extra_paths=(str(tls[1]),)), fetch).refused
        assert call.entries == [f"index.example.test:{site.port}", f"127.0.0.1:{site.port}"] and not site.requests
        assert shown_by(replace(restricted(*call.entries), extra_paths=(str(tls[1]),)), fetch) == "hello"


def test_a_request_cannot_name_another_site_of_an_allowed_server(restricted):
    with Site() as site:
        sandbox, url = restricted("index.example.test", "127.0.0.0/8"), f"http://index.example.test:{site.port}/a?b=%20"
        assert shown_by(sandbox, f"echo body | {CURL} -H 'Host: other' -T - '{url}'") == "hello"
    [request] = site.requests
    assert (request.headers["host"], request.target) == (f"index.example.test:{site.port}", "/a?b=%20")
    assert request.body == b"body\n"


def test_a_host_that_is_down_or_a_bad_request_is_told_and_is_no_refusal(restricted):
    sandbox = restricted("gone.example.test")
    assert "cannot reach gone.example.test:80: the name was not found" in shown_by(sandbox, f"{CURL} gone.example.test")
    assert "cannot serve this request" in shown_by(sandbox, f"{CURL} $HTTP_PROXY/path")
    assert not sandbox.network.refused()


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_owners_proxy_and_ca_are_used_and_its_password_stays_outside(restricted, tls, monkeypatch, scheme):
    monkeypatch.setenv("CURL_CA_BUNDLE", str(tls[1]))
    monkeypatch.setattr("tests.support.networks.NAMES", ())  # only the owner's proxy knows names
    with Site(tls[0] if scheme == "https" else None) as site, owners_proxy(site) as proxy:
        monkeypatch.setenv(f"{scheme}_proxy", f"http://me:p%40ss@{proxy.address}")
        sandbox = restricted("index.example.test")
        assert shown_by(sandbox, f"{CURL} {scheme}://index.example.test/") == "hello"
        assert gate(sandbox, f"{CURL} -f {scheme}://other.example.test/").refused
        assert "p%40ss" not in shown_by(sandbox, "env")
    assert len(proxy.seen) == 1 and "index.example.test" in proxy.seen[0] and "Basic bWU6cEBzcw==" in proxy.seen[0]


def test_each_network_has_its_own_localhost_which_its_services_share(restricted):
    all_up = threading.Barrier(6, timeout=60)

    def serve_and_ask(number):
        sandbox = restricted()
        service = f"cd /tmp; echo {number} > n; exec python3 -m http.server --bind 127.0.0.1 {taken.port}"
        with running_services([service], sandbox, should_stop=lambda: False):
            all_up.wait()
            return shown_by(sandbox, f"{CURL} {taken.url}/n")

    with Site() as taken, ThreadPoolExecutor(6) as pool:
        assert list(pool.map(serve_and_ask, range(6))) == list("012345") and not taken.requests


def test_a_call_to_its_own_server_before_that_is_up_is_no_refusal(restricted):
    with Site() as taken:
        script = (
            f"{CURL} {taken.url}; python3 -m http.server {taken.port} & {CURL} --retry 9 --retry-all-errors {taken.url}"
        )
        assert not gate(restricted(), f"{script}; false").refused


def test_a_missed_port_is_noticed_after_many_connections_and_on_either_loopback_address(restricted):
    busy = """import socket; s = socket.create_server(("127.0.0.1", 0))
for _ in range(3000): socket.create_connection(s.getsockname()).close(); s.accept()[0].close()"""
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as server:
        address = f"localhost:{server.getsockname()[1]}"
        assert list(map(str, gate(restricted(), f"python3 -c '{busy}'; {CURL} {address}").refused)) == [address]
        gate(restricted(address), f"curl -m 0.5 {address}")
        server.settimeout(30)
        server.accept()[0].close()


def test_an_allowed_port_that_is_closed_here_or_wanted_by_a_service_is_named(restricted):
    sandbox = restricted(address := f"127.0.0.1:{(port := free_port())}")
    assert f"nothing listens on {address} on this machine" in gate(sandbox, f"{CURL} {address}").output
    with running_services([f"python3 -m http.server {port}"], sandbox, should_stop=lambda: False) as running:
        assert f"allowed_hosts takes {address}" in running.first_death().output


def test_nothing_runs_without_a_namespace(restricted, monkeypatch):
    with pytest.raises(SandboxError, match="network=restricted, as FORGE_SANDBOX is off"):
        gate(replace(restricted(), mode="off"), "touch ran")
    monkeypatch.setattr(namespace, "HELPER", ("/bin/sh", "-c", "echo not permitted >&2; exit 1"))
    with pytest.raises(SandboxError, match=r"does not work here \(not permitted\)"):
        gate(sandbox := restricted(), "touch ran")
    assert not (sandbox.workdir / "ran").exists()


def test_a_closed_network_leaves_no_thread_or_descriptor(restricted):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        before = threading.active_count(), psutil.Process().num_fds()
        sandbox = restricted(address := f"127.0.0.1:{silent.getsockname()[1]}")
        assert gate(sandbox, f"curl -m 0.2 {address}; curl -m 0.2 --noproxy '' {address}")
        sandbox.network.close()
        assert (threading.active_count(), psutil.Process().num_fds()) <= before


def package_index(request):
    """One package, `tiny`, for Python and for npm. Its files are on a second host, as PyPI's are."""
    files, archive = f"https://other.example.test:{request.headers['host'].partition(':')[2]}", io.BytesIO()
    if request.path == "/simple/tiny/":
        link = f'<a href="{files}/tiny-1.0-py3-none-any.whl">tiny-1.0-py3-none-any.whl</a>'
        return Response(body=link.encode(), headers={"Content-Type": "text/html"})
    if request.path == "/tiny":
        version = {"name": "tiny", "version": "1.0.0", "dist": {"tarball": f"{files}/tiny-1.0.0.tgz"}}
        return json_response({"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}})
    if request.path.endswith(".whl"):
        with zipfile.ZipFile(archive, "w") as wheel:
            wheel.writestr("tiny.py", "")
            wheel.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
            wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    elif request.path.endswith(".tgz"):
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            info, manifest = tarfile.TarInfo("package/package.json"), json.dumps({"name": "tiny", "version": "1.0.0"})
            info.size = len(manifest)
            tar.addfile(info, io.BytesIO(manifest.encode()))
    return Response(200 if archive.tell() else 404, archive.getvalue())


@pytest.mark.parametrize(
    ("install", "made"),
    [
        ("python -m pip install --retries 0 --target lib tiny", "lib/tiny.py"),
        ("UV_HTTP_RETRIES=0 uv pip install --target lib tiny", "lib/tiny.py"),
        ("npm install --no-audit --no-update-notifier --fetch-retries 0 --prefix . tiny", "node_modules/tiny"),
    ],
    ids=["pip", "uv", "npm"],
)
def test_real_installs_work_from_the_index_that_env_names(restricted, tls, monkeypatch, install, made):
    for name in ("PIP_CERT", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
        monkeypatch.setenv(name, str(tls[1]))
    with LoopbackServer(package_index, tls[0]) as server:
        index, address = f"https://index.example.test:{server.server_port}", f"127.0.0.1:{server.server_port}"
        env = {"PIP_INDEX_URL": f"{index}/simple", "UV_DEFAULT_INDEX": f"{index}/simple", "npm_config_registry": index}
        env |= {"PIP_CONFIG_FILE": os.devnull, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        shown = {"env": env, "extra_paths": (sys.prefix, sys.base_prefix)}

        [call] = gate(restricted(address, **shown), install).refused
        assert call.destination.host == "other.example.test"
        assert gate(sandbox := restricted(address, *call.entries, **shown), install) is None
    assert (sandbox.workdir / made).exists()
