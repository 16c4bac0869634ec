"""Credentials that Forge was never told of, found by their shape with detect-secrets' specific detectors."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from agents.secrets.redaction import MASK, known_secrets, redact

# These detectors guess: they would take an IP address, or postgres://user:password@localhost, for a leak.
VAGUE_DETECTORS = {"BasicAuthDetector", "IPPublicDetector"}
WINDOW, OVERLAP = 4000, 1000  # characters; searching in windows bounds any pattern's work on a long line
ASSIGNMENT = r"(?: *)(?:=|:|:=|=>| +|::)(?: *)"
# Pieces of detect-secrets' patterns that backtrack without end, each with one that does not. The first is cubic.
FASTER_PATTERNS = {
    ASSIGNMENT: r" *+(?:(?::=|=>|::|=|:) *+|(?<= ))",
    r"\/\/.+\/:_authToken": r"//\S{1,100}/:_authToken",
    r"sk-[A-Za-z0-9-_]*[A-Za-z0-9]{20}T3": r"sk-[A-Za-z0-9-_]{20,200}T3",
    r"eyJ[A-Za-z0-9-_=]+\.": r"eyJ(?:(?!eyJ)[A-Za-z0-9-_=])++\.",
}
# The patterns with an ASSIGNMENT take most of the time, and match only where this does.
ASSIGNED_VALUE = re.compile(r"""(?i)(?:key|pwd?|pass|password|token)["']?\]?[ =:>]++["']?[\w-]{24}""")
# detect-secrets is older than these formats.
EXTRA_PATTERNS = {"Anthropic Key": r"sk-ant-[a-z]+\d+-[\w-]{40,}", "GitHub Token": r"github_pat_\w{60,}"}
KEY_BLOCK = re.compile(r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?:(?!-----END|-----BEGIN).){0,10000}+", re.DOTALL)
SHORTEST_OWN_SECRET = 16  # a shorter secret, such as the password "postgres", is also an ordinary word


@dataclass(frozen=True)
class Secret:
    kind: str
    start: int
    end: int


@cache
def patterns() -> list[tuple[str, re.Pattern[str]]]:
    # detect-secrets is imported here, because that takes longer than most commands do.
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import BasePlugin, RegexBasedDetector

    kinds: Mapping[str, type[BasePlugin]] = get_mapping_from_secret_type_to_class()
    detectors = [kind() for kind in kinds.values() if kind.__name__ not in VAGUE_DETECTORS]
    specific = [detector for detector in detectors if isinstance(detector, RegexBasedDetector)]
    known = [(detector.secret_type, _faster(pattern)) for detector in specific for pattern in detector.denylist]
    return known + [(kind, re.compile(pattern)) for kind, pattern in EXTRA_PATTERNS.items()]


def _faster(pattern: re.Pattern[str]) -> re.Pattern[str]:
    text = pattern.pattern
    for slow, quick in FASTER_PATTERNS.items():
        text = text.replace(slow, quick)
    return re.compile(text, pattern.flags)


def find_secrets(text: str) -> Iterator[Secret]:
    has_an_assignment = bool(ASSIGNED_VALUE.search(text))
    for kind, pattern in patterns():
        for found in (
            _matches(pattern, text) if has_an_assignment or FASTER_PATTERNS[ASSIGNMENT] not in pattern.pattern else ()
        ):
            # IBM's patterns also take any value of the right length after "key" or "password".
            is_guess = kind.startswith("IBM") and not re.search("(?i)ibm|iam|cos|hmac", found[0])
            if not (is_guess or _is_inside_a_hash(text, found)):
                rest = re.match(r"[\w-]*", text[found.end() : found.end() + OVERLAP])
                yield Secret(kind, found.start(), found.end() + (rest.end() if rest else 0))


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Each match once. It is matched again in a window that starts with it, so that no window's edge cuts it."""
    position = 0
    while position < len(text):
        if not (seen := pattern.search(text, position, position + WINDOW)):
            position += WINDOW - OVERLAP
        elif found := pattern.match(text, seen.start(), seen.start() + WINDOW):
            yield found
            position = found.end()
        else:
            position = seen.start() + 1


def find_own_secrets(text: str) -> Iterator[Secret]:
    """Finds the secrets that Forge holds: a host's token, the model's key, the project's variables."""
    for value in known_secrets():
        start = text.find(value) if len(value) >= SHORTEST_OWN_SECRET else -1
        while start >= 0:
            yield Secret("A secret of Forge's or of the project's `env`", start, start + len(value))
            start = text.find(value, start + len(value))


def _is_inside_a_hash(text: str, found: re.Match[str]) -> bool:
    """Whether the match lies inside a hash or a word. Enough base64 holds the shape of some key by chance."""
    before = text[max(found.start() - 200, 0) : found.start()]
    in_a_word = re.search(r"(?<!\\)(?<!\\x[0-9a-f])[A-Za-z0-9]\Z", before[-4:])  # an escape is no part of a word
    return bool(found[0][0].isalnum() and (in_a_word or re.search(r"(?:sha\d+[-:]|h1:)[\w+/]*+\Z", before)))


def scrub(text: str) -> str:
    """The text without the secrets that Forge knows, and without anything shaped like one."""
    text = KEY_BLOCK.sub(lambda block: re.sub(r"[A-Za-z0-9+/=]{20,}", MASK, block[0]), redact(text))
    parts, done = [], 0
    for secret in sorted(find_secrets(text), key=lambda secret: secret.start):
        if secret.start >= done:
            parts += [text[done : secret.start], MASK]
        done = max(done, secret.end)
    return "".join([*parts, text[done:]])
