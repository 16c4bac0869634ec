import os

import pytest

from tests.support.networks import certificate


@pytest.fixture
def host(site):
    return site.host()


@pytest.fixture
def pull(site, host):
    site.push("feat/1", {"src/one.sh": "echo 1\n"}, "feat: add one")
    return host.open_pull("feat/1", "main", "feat: add one", "Adds one.")


@pytest.fixture
def merge(site, host, pull):
    """One attempt, after the look that makes a fake host work out whether it can be merged."""

    def attempt(method=site.merge_method):
        return host.merge(pull.number, host.pull(pull.number).head, method, "feat: add one")

    return attempt


@pytest.fixture
def plain_network(monkeypatch):
    for name in [name for name in os.environ if name.upper().endswith("_PROXY") or "SSL_C" in name]:
        monkeypatch.delenv(name)


@pytest.fixture
def private_tls(tmp_path):
    return certificate(tmp_path)
