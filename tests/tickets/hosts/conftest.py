import os
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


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
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "private.pem"
    key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + key_pem)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context, file
