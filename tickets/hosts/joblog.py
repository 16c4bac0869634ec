"""Turns a CI job's raw log into the part that explains its failure."""

import re

LIMIT = 6000
CUT = "[...]"
ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()][0-9A-Z]")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufeff]")
# GitLab follows the time with a stream marker, such as "01O ".
TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z(?: \d\d[OE][ +]| |$)")
FOLDING = re.compile(r"^(?:##\[(?:end)?group\]|::(?:end)?group::|section_(?:start|end):\d+:\S*)")
# What a CI runner prints as a step fails. The cause comes before this line, and clean-up noise after it.
STEP_FAILED = re.compile(r"##\[error\]Process completed|❌ +Failure|^ERROR: Job failed|^exitcode '\d+': failure", re.M)
LOOKS_FAILED = re.compile(r"\b(?:error|fail|failed|failure|fatal|panic|traceback)\b", re.IGNORECASE)


def excerpt(raw: str, limit: int = LIMIT) -> str:
    """The cleaned log, or about `limit` characters of it that end soon after the failure."""
    log = clean(raw)
    if len(log) <= limit:
        return log
    end = min(len(log), max(limit, _failure_position(log) + limit // 10))
    start = end - limit
    lines = log[start:end].split("\n")
    if start > 0:
        lines = [CUT, *_without_fragment(lines, 0, limit)]
    if end < len(log):
        lines = [*_without_fragment(lines, -1, limit), CUT]
    return "\n".join(lines)


def clean(raw: str) -> str:
    lines = (_clean_line(line) for line in ESCAPES.sub("", raw).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")


def _clean_line(line: str) -> str:
    # A progress bar redraws its line after each carriage return; a terminal shows the last drawing.
    shown = TIMESTAMP.sub("", line).rstrip("\r").rpartition("\r")[2]
    return FOLDING.sub("", CONTROLS.sub("", shown)).rstrip()


def _failure_position(log: str) -> int:
    if step := STEP_FAILED.search(log):
        return step.end()
    return max((match.end() for match in LOOKS_FAILED.finditer(log)), default=len(log))


def _without_fragment(lines: list[str], index: int, limit: int) -> list[str]:
    """Drops the line that the cut went through, unless it is long enough to matter."""
    if len(lines[index]) >= limit // 20:
        return lines
    return lines[1:] if index == 0 else lines[:-1]
