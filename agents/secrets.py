"""Credentials that Forge was never told of, found by their shape with detect-secrets' specific detectors."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from agents.redaction import MASK, known_secrets, redact

# These guess: they would take a lock file's hashes, an address, or postgres://user:password@localhost for a leak.
VAGUE = {"BasicAuthDetector", "IPPublicDetector"}
WINDOW, OVERLAP = 4000, 1000  # some patterns take quadratic time on a long line
# detect-secrets is older than these formats.
NEWER = {"Anthropic Key": r"sk-ant-[a-z]+\d+-[\w-]{40,}", "GitHub Token": r"github_pat_\w{60,}"}
KEY_BLOCK = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY.{0,10000}?(?:-----END|\Z)", re.DOTALL)
SHORTEST_OWN_SECRET = 16  # a shorter one, such as the password "postgres", is also an ordinary word


@dataclass(frozen=True)
class Secret:
    kind: str
    start: int
    end: int


@cache
def patterns() -> list[tuple[str, re.Pattern[str]]]:
    # Imported here because it takes longer than most commands do.
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import BasePlugin, RegexBasedDetector

    kinds: Mapping[str, type[BasePlugin]] = get_mapping_from_secret_type_to_class()
    detectors = [kind() for kind in kinds.values() if kind.__name__ not in VAGUE]
    specific = [detector for detector in detectors if isinstance(detector, RegexBasedDetector)]
    known = [(detector.secret_type, pattern) for detector in specific for pattern in detector.denylist]
    return known + [(kind, re.compile(pattern)) for kind, pattern in NEWER.items()]


def find_secrets(text: str) -> Iterator[Secret]:
    for offset in range(0, max(len(text) - OVERLAP, 1), WINDOW - OVERLAP):
        for kind, pattern in patterns():
            for found in pattern.finditer(text, offset, offset + WINDOW):
                # IBM's patterns also take any value of the right length after "key" or "password".
                is_guess = kind.startswith("IBM") and not re.search("(?i)ibm|iam|cos|hmac", found[0])
                if not (is_guess or _is_inside_a_hash(text, found)):
                    rest = re.match(r"[\w-]*", text[found.end() : found.end() + OVERLAP])
                    yield Secret(kind, found.start(), found.end() + (rest.end() if rest else 0))


def find_own_secrets(text: str) -> Iterator[Secret]:
    """Those that Forge holds: a host's token, the model's key, the project's variables."""
    for value in known_secrets():
        start = text.find(value) if len(value) >= SHORTEST_OWN_SECRET else -1
        while start >= 0:
            yield Secret("A secret of Forge's or of the project's `env`", start, start + len(value))
            start = text.find(value, start + len(value))


def _is_inside_a_hash(text: str, found: re.Match[str]) -> bool:
    """Enough base64 holds the shape of some key by chance."""
    before = text[max(found.start() - 200, 0) : found.start()]
    return bool(found[0][0].isalnum() and re.search(r"(?:(?<!\\)[A-Za-z0-9]|sha\d+[-:][\w+/]*|h1:[\w+/]*)\Z", before))


def scrub(text: str) -> str:
    """Without the secrets that Forge knows, and without anything shaped like one."""
    text = KEY_BLOCK.sub(lambda block: re.sub(r"[A-Za-z0-9+/=]{20,}", MASK, block[0]), redact(text))
    parts, done = [], 0
    for secret in sorted(find_secrets(text), key=lambda secret: secret.start):
        if secret.start >= done:
            parts += [text[done : secret.start], MASK]
        done = max(done, secret.end)
    return "".join([*parts, text[done:]])
