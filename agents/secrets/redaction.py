"""Removes the secrets that this process knows from text that is about to be stored or shown."""

import base64
import os
import re

MASK = "[redacted]"
SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|API_?KEY|ACCESS_KEY|PRIVATE_KEY|CREDENTIAL", re.IGNORECASE)
SHORTEST_SECRET = 8  # masking anything shorter would mangle ordinary words

_secrets: set[str] = set()


def remember_secret(value: str) -> None:
    if len(value) >= SHORTEST_SECRET:
        _secrets.update([value, base64.b64encode(value.encode(errors="replace")).decode()])


def remember_secrets_in(env: dict[str, str]) -> None:
    for name, value in env.items():
        if SECRET_NAME.search(name):
            remember_secret(value)


def known_secrets() -> list[str]:
    return sorted(_secrets, key=len, reverse=True)


def redact(text: str) -> str:
    for secret in known_secrets():
        text = text.replace(secret, MASK)
    return text


remember_secrets_in(dict(os.environ))
