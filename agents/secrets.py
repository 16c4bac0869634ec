"""Credentials that Forge was never told of, found by their shape with detect-secrets' specific detectors."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from agents.redaction import MASK, redact

# These guess: they would take a lock file's hashes, an address, or postgres://user:password@localhost for a leak.
VAGUE = {"BasicAuthDetector", "IPPublicDetector"}
WINDOW, OVERLAP = 4000, 1000  # some patterns take quadratic time on a long line
KEY_BODY = re.compile(r"(?<=PRIVATE KEY-----)(?:\\n|[\s+-]){1,4}[A-Za-z0-9+/=]{20}[^\"']*?(?=-----END|[\"']|\Z)")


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
    return [(detector.secret_type, pattern) for detector in specific for pattern in detector.denylist]


def find_secrets(text: str) -> Iterator[Secret]:
    for offset in range(0, max(len(text) - OVERLAP, 1), WINDOW - OVERLAP):
        for kind, pattern in patterns():
            for found in pattern.finditer(text, offset, offset + WINDOW):
                if not _is_inside_a_hash(text, found):
                    yield Secret(kind, found.start(), found.end())


def _is_inside_a_hash(text: str, found: re.Match[str]) -> bool:
    """Enough base64 holds the shape of some key by chance."""
    before = text[max(found.start() - 200, 0) : found.start()]
    return bool(found[0][0].isalnum() and re.search(r"(?:(?<!\\)[A-Za-z0-9]|sha\d+[-:][\w+/]*|h1:[\w+/]*)\Z", before))


def scrub(text: str) -> str:
    """Without the secrets that Forge knows, and without anything shaped like one."""
    text = KEY_BODY.sub(f"\n{MASK}\n", redact(text))
    parts, done = [], 0
    for secret in sorted(find_secrets(text), key=lambda secret: secret.start):
        if secret.start >= done:
            parts += [text[done : secret.start], MASK]
        done = max(done, secret.end)
    return "".join([*parts, text[done:]])
