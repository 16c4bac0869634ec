"""Finds the words that changed between a removed line and the added line that took its place."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, pairwise

Spans = list[tuple[int, int]]

WORD = re.compile(r"\w+|\s+|.")
LONGEST_LINE, LINES_AHEAD = 500, 4
LEAST_ALIKE = 0.4  # below this it is another line, and marks would only clutter it


def changed_words(lines: Sequence[tuple[str, str]]) -> dict[int, Spans]:
    """For a hunk's signs and texts: the spans to mark, by the line's place in it."""
    places = (place for place, (sign, _) in enumerate(lines) if sign != "\\")
    runs = [(sign, list(run)) for sign, run in groupby(places, key=lambda place: lines[place][0])]
    marks: dict[int, Spans] = {}
    for (sign, removed), (next_sign, added) in pairwise(runs):
        for old in removed if sign + next_sign == "-+" else ():
            for ahead, new in enumerate(added[:LINES_AHEAD]):
                if spans := _spans(lines[old][1], lines[new][1]):
                    marks[old], marks[new] = spans
                    del added[: ahead + 1]
                    break
    return marks


def _spans(old: str, new: str) -> tuple[Spans, Spans] | None:
    if max(len(old), len(new)) > LONGEST_LINE:
        return None
    before, after = WORD.findall(old), WORD.findall(new)
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    alike = sum(len("".join(before[start:end]).strip()) for kind, start, end, _, _ in steps if kind == "equal")
    if alike < LEAST_ALIKE * min(len(old.strip()), len(new.strip())) or not alike:
        return None
    changes = [step for step in steps if step[0] != "equal"]
    return list(_joined(before, [step[1:3] for step in changes])), list(_joined(after, [step[3:] for step in changes]))


def _joined(words: list[str], ranges: Spans) -> Iterator[tuple[int, int]]:
    """In characters. Two changes with only a space between them read as one."""
    merged: Spans = []
    for start, end in (each for each in ranges if each[0] < each[1]):
        if merged and not "".join(words[merged[-1][1] : start]).strip():
            start = merged.pop()[0]
        merged.append((start, end))
    return ((len("".join(words[:start])), len("".join(words[:end]))) for start, end in merged)
