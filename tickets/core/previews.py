"""The paths that a preview shows, and what its pages' answers say about a change."""

import re
from collections.abc import Iterable

MOST_PATHS, MOST_EXTRA_PATHS, LONGEST_PATH = 10, 5, 300


def app_path(written: str) -> str:
    """As it is stored. Empty for anything that could lead to another site."""
    path = re.sub(r"(?i)^https?://(localhost|127\.0\.0\.1)(:[\w${}]+)?(?=/|$)", "", written.strip())
    path = path if path.startswith("/") else f"/{path}"
    is_plain = path.isprintable() and not re.search(r"^//|^/\w+://|[\\`<>]", path) and len(path) <= LONGEST_PATH
    return path.replace(" ", "%20") if is_plain and written.strip() else ""


def extra_paths(written: Iterable[str]) -> list[str]:
    """Of a developer's reply."""
    return list(dict.fromkeys(filter(None, map(app_path, written))))[:MOST_EXTRA_PATHS]


def breakage(path: str, before: int, after: int) -> str:
    """A sentence if the change breaks the page. A status of 0 is a page that did not load."""
    if _badness(after) <= _badness(before):
        return ""
    return f"{path} {f'answers {after}' if after else 'does not load'} with the change, and {before} on the base."


def _badness(status: int) -> int:
    return 2 if status >= 500 or not status else int(status >= 400)
