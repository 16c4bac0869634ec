"""Finds the files and lines that a reviewer's words cite."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

CITATION = re.compile(
    r"(?P<path>[\w./@+\[\]-]*\w)(?:(?::L?|#L|`?,? \(?lines? )(?P<first>\d{1,7})(?:[-\u2013]L?(?P<last>\d{1,7}))?)?"
)


class Citation(NamedTuple):
    start: int  # in the text
    end: int
    path: str
    first: int  # 0 if it names no line
    last: int


def citations(text: str, paths: Collection[str]) -> Iterator[Citation]:
    """A file may be named by the end of its path, or with its checkout's folder before it."""
    for found in CITATION.finditer(text):
        name, first = found["path"].lstrip("[").removeprefix("./"), int(found["first"] or 0)
        if not (first or "." in name or "/" in name):
            continue
        longer = [path for path in paths if path.endswith(f"/{name}")]
        shorter = sorted((path for path in paths if name.startswith("/") and name.endswith(f"/{path}")), key=len)
        if matches := [name] if name in paths else longer if len(longer) == 1 else shorter:
            yield Citation(*found.span(), matches[-1], first, max(int(found["last"] or 0), first))
