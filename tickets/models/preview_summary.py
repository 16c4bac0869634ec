"""A pull request's preview, as the pages, the commands and the reviewer's prompt tell of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tickets.models.preview import PagePair


@dataclass(frozen=True)
class Preview:
    note: str  # why pictures are missing. A command's output may follow its first line
    pairs: Sequence["PagePair"]

    @property
    def changed(self) -> list["PagePair"]:
        """The one that differs most comes first."""
        return [pair for pair in self.pairs if pair.is_changed]

    @property
    def changed_paths(self) -> list[str]:
        return list(dict.fromkeys(pair.path for pair in self.changed))

    @property
    def unchanged(self) -> list[str]:
        """Their paths, each with the width if the page did change at the other."""
        changed, same = self.changed_paths, (pair for pair in self.pairs if pair.has_loaded and not pair.is_changed)
        return list(dict.fromkeys(str(pair) if pair.path in changed else pair.path for pair in same))

    @property
    def problems(self) -> list[tuple[str, str]]:
        """Each with its page's path."""
        found = ((pair.path, problem) for pair in self.pairs for problem in pair.problem_lines)
        return list(dict.fromkeys((path, re.sub(rf"^{re.escape(path)} ", "It ", text)) for path, text in found))

    @property
    def notes(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((pair.path, pair.notes) for pair in self.pairs if pair.notes))

    @property
    def summary(self) -> str:
        """One line."""
        if self.note or not self.pairs:
            return self.note.partition("\n")[0]
        changed, total, errors = len(self.changed_paths), len({pair.path for pair in self.pairs}), len(self.problems)
        pages = f"{changed} of {total} page{'s' * (total > 1)} changed" if changed else "No page has changed"
        failed = len({pair.path for pair in self.pairs if not pair.has_loaded})
        if failed == total and not changed:
            return "No page could be shown."
        more = [errors and f"{errors} new error{'s' * (errors > 1)}", failed and f"{failed} did not load"]
        return ", ".join([pages, *map(str, filter(None, more))]) + "."
