import base64
import random

import pytest

from agents.secrets.detection import FASTER_PATTERNS, find_secrets, patterns, scrub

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
        "sk-proj-" + "a1" * 37 + "T3BlbkFJ" + "b2" * 37,
        "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxIn0." + "c3" * 20,
    ],
)
@pytest.mark.parametrize("before", ["key = '", "\\n", "\\xe9", " " * 3990])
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


@pytest.mark.parametrize("gap", ["=", " ", "  =>  ", ": ", " := "])
def test_an_assigned_credential_is_found(gap):
    assert list(find_secrets(f"cloudant_pw{gap}'{'a1' * 32}'"))


def test_a_registrys_token_is_found():
    assert list(find_secrets("//registry.example.invalid/a/:_auth" + "Token=npm_" + "a1" * 18))


def test_a_credential_is_found_once_and_whole_wherever_a_window_ends():
    token = "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxIn0." + "c3" * 20
    for start in [*range(2960, 3000, 5), *range(3930, 4000, 5)]:
        assert [(s.start, s.end) for s in find_secrets(f"{' ' * start}{token} ")] == [(start, start + len(token))]


def test_hostile_text_is_read_like_any_other():
    assert all(any(quick in pattern.pattern for _, pattern in patterns()) for quick in FASTER_PATTERNS.values())
    text = f"key={'a' * 30}\n" + f"key{' ' * 3000}" * 20 + "sk-" * 9000 + "eyJ" * 9000 + "/" * 30_000
    assert scrub(text) == text
