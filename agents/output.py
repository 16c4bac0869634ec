"""Turns a program's unbounded, untrusted output into bounded text that is safe to store."""

import json
import re
from collections.abc import Callable
from typing import Any

from agents.interface import AgentStep, StepKind
from agents.secrets.redaction import redact

ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
LONGEST_STEP = 2000
MOST_STEPS = 5000


def readable(text: str) -> str:
    """Text without escapes or secrets. Escapes go first, since one could hide a secret. Shorten only afterwards."""
    return redact(CONTROLS.sub("", re.sub(r"\r+\n?", "\n", ESCAPES.sub("", text))))


def readable_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: readable_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [readable_json(item) for item in value]
    return readable(value) if isinstance(value, str) else value


def parse_event(line: str) -> Any:
    """The JSON value of a line of output. None if the line is not JSON."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def shortened(text: str, limit: int) -> str:
    """Cuts the middle out of a long text, since a command is known by its start and a failure by its end."""
    half = (limit - 3) // 2
    return text if len(text) <= limit else f"{text[:half]} … {text[-half:]}"


def one_line(text: str) -> str:
    return shortened(" ".join(readable(text).split()), 300)


class Tail:
    """The end of a stream."""

    def __init__(self, characters: int) -> None:
        self._characters = characters
        self._bytes = bytearray()

    def feed(self, chunk: bytes) -> None:
        self._bytes += chunk
        del self._bytes[: -16 * self._characters]  # room for escapes, wide characters and a secret across the cut

    def text(self) -> str:
        text = readable(self._bytes.decode(errors="replace")).strip()
        return text if len(text) <= self._characters else "…" + text[1 - self._characters :]

    def followed_by(self, verdict: str) -> str:
        return f"{self.text()}\n{verdict}".lstrip()


class LineSplitter:
    """Splits a stream into lines. One that is too long is dropped whole, since a part could hold half a secret."""

    def __init__(self, on_line: Callable[[str], None], longest: int = 16 << 20) -> None:
        self._on_line, self._longest = on_line, longest
        self._line = bytearray()

    def feed(self, chunk: bytes) -> None:
        for number, piece in enumerate(chunk.split(b"\n")):
            if number:
                self._end_line()
            if len(self._line) <= self._longest:
                self._line += piece

    def close(self) -> None:
        if self._line:
            self._end_line()

    def _end_line(self) -> None:
        line, self._line = self._line, bytearray()
        if len(line) <= self._longest:
            self._on_line(line.decode(errors="replace"))


class Transcript:
    """Passes on a run's steps, readable and bounded in size and number."""

    def __init__(self, on_step: Callable[[AgentStep], None]) -> None:
        self._on_step = on_step
        self._count = 0

    def add(self, kind: StepKind, text: str) -> None:
        if self._count > MOST_STEPS or not (text := readable(text).strip()):
            return
        self._count += 1
        if self._count > MOST_STEPS:
            kind, text = StepKind.NOTICE, f"The transcript ends here, after {MOST_STEPS} steps. The run goes on."
        self._on_step(AgentStep(kind, shortened(text, LONGEST_STEP)))
