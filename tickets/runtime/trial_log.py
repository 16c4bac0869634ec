"""Stores the output of a recipe's trial as it comes, for `project check` and its page to follow."""

import time

from agents.output import LineSplitter, readable
from agents.secrets.detection import scrub
from tickets.models import RecipeTrial

KEPT_CHARACTERS = 40_000
LONGEST_LINE = 20_000
SECONDS_BETWEEN_WRITES = 0.5


class TrialLog:
    def __init__(self, trial: RecipeTrial) -> None:
        self._trial, self._new, self._written_at = trial, list[str](), 0.0
        self._lines = LineSplitter(self._new.append, LONGEST_LINE)  # whole lines, so that no secret is cut in two

    def feed(self, chunk: bytes) -> None:
        self._lines.feed(chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
        if self._new and time.monotonic() - self._written_at > SECONDS_BETWEEN_WRITES:
            self.write()

    def say(self, summary: str) -> None:
        """What runs now."""
        self._lines.close()
        self._trial.summary = summary
        self.write()

    def write(self) -> None:
        trial, self._written_at = self._trial, time.monotonic()
        output = trial.output + scrub(readable("".join(f"{line}\n" for line in self._new)))
        self._new.clear()
        trial.output = output[-KEPT_CHARACTERS:]
        trial.output_dropped += len(output) - len(trial.output)
        fields = {name: getattr(trial, name) for name in ("output", "output_dropped", "summary")}
        RecipeTrial.objects.filter(pk=trial.pk).update(**fields)
