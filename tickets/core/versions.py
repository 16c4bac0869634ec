"""The next semantic version and its notes, from Conventional Commits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from tickets.core.text import COMMIT_TYPES

_TAG = re.compile(r"[vV]?(\d{1,9})\.(\d{1,9})\.(\d{1,9})", re.ASCII)
_SUBJECT = re.compile(r"(\w+)(?:\(([^()]*)\))?(!)?: *(\S.*)")
_BREAKING = re.compile(r"^BREAKING[ -]CHANGE: *(.*)", re.MULTILINE)
HEADINGS = {"feat": "Features", "fix": "Fixes", "perf": "Performance", "revert": "Reverts", "deps": "Dependencies"}
UNTYPED = ""
HEADINGS[UNTYPED] = "Changes"


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    @classmethod
    def parse(cls, tag: str) -> Self | None:
        return cls(*map(int, found.groups())) if (found := _TAG.fullmatch(tag)) else None

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


FIRST = Version(0, 1, 0)


@dataclass(frozen=True)
class Entry:
    """A commit that users would notice."""

    sha: str
    type: str
    text: str
    breaks: bool


def entry_of(sha: str, message: str, *, is_plain: bool = False) -> Entry | None:
    """`is_plain` says that the project writes no types, so a commit without one counts too."""
    subject = message.strip().partition("\n")[0].strip()
    if reverted := re.fullmatch(r'Revert "(.*)"', subject):
        subject = f"revert: {reverted[1]}"
    elif re.match(r"Bump \S+ from |Bump the \S+ group|Update (dependency|module) ", subject):
        subject = f"deps: {subject}"
    found = _SUBJECT.fullmatch(subject)
    if is_plain and not (found and found[1].lower() in (*HEADINGS, *COMMIT_TYPES.split("|"))):
        return Entry(sha, UNTYPED, subject, bool(_BREAKING.search(message)))
    if not found:
        return None
    kind, scope, text, footer = found[1].lower(), found[2], found[4], _BREAKING.search(message)
    if scope == "deps" and kind in ("chore", "build", "fix"):
        kind, scope = "deps", ""
    text = f"{scope}: {text}" if scope else text
    if footer and footer[1].strip():
        text = f"{text}. {footer[1].strip()}"
    breaks = bool(found[3] or footer)
    return Entry(sha, kind, text, breaks) if breaks or kind in HEADINGS else None


def next_version(last: Version | None, entries: Sequence[Entry]) -> Version:
    if not last:
        return FIRST
    if any(entry.breaks for entry in entries):
        return Version(last.major + 1, 0, 0)
    if any(entry.type == "feat" for entry in entries):
        return Version(last.major, last.minor + 1, 0)
    return Version(last.major, last.minor, last.patch + 1)


def notes(entries: Sequence[Entry]) -> str:
    sections = {"Breaking changes": [entry for entry in entries if entry.breaks]}
    sections |= {name: [e for e in entries if e.type == kind and not e.breaks] for kind, name in HEADINGS.items()}
    return "\n\n".join(
        "\n".join([f"### {heading}\n", *(f"- {entry.text} ({entry.sha[:8]})" for entry in listed)])
        for heading, listed in sections.items()
        if listed
    )
