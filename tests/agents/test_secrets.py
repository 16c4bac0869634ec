import base64
import random

import pytest

from agents.secrets import find_secrets, scrub

KEY_BODY = "MIIEvQIBADANBgkq" * 4


@pytest.mark.parametrize(
    "value",
    [
        "ghp_" + "a1B" * 12,
        "AKIA" + "Q7" * 8,
        "glpat-" + "x9" * 10,
        "sk_live_" + "c4" * 12,
        "xoxb-12-34-abc5",
        "sk-ant-api03-" + "k2" * 30,
    ],
)
@pytest.mark.parametrize("before", ["key = '", "\\n", " " * 3990])
def test_a_credential_is_found_and_masked_wherever_it_stands(value, before):
    text = f"{before}{value}' and more"
    assert list(find_secrets(text)) and value not in scrub(text) and scrub(text).endswith("' and more")


@pytest.mark.parametrize("gap", ["\n", "\n        ", '\\n"\n  "'])
def test_a_private_keys_body_is_masked_too(gap):
    text = "-----BEGIN " + f"PRIVATE KEY-----{gap}{KEY_BODY}{gap}{KEY_BODY}{gap}-----END PRIVATE KEY-----\nafter"
    assert list(find_secrets(text)) and KEY_BODY not in scrub(text) and scrub(text).endswith("after")


def test_a_lock_files_hashes_are_no_secrets():
    chance = random.Random(1)
    hashes = [base64.b64encode(chance.randbytes(64)).decode() for _ in range(300)] + ["x/AC" + "a1" * 16]
    lock = "".join(f'"integrity": "sha512-{digest}", --hash=sha256:{chance.randbytes(32).hex()}\n' for digest in hashes)
    assert not list(
        find_secrets(
            lock + "postgres://user:password@localhost 8.8.8.8 'key': 'notification_preferences_email_digest_weekly'"
        )
    )
