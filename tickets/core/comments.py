"""What people say and do on the host to stop a merge, in the words that the owner is shown."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Protocol

from tickets.core.text import one_line

MOST_QUOTED, LONGEST_QUOTE = 3, 300
DRAFT = "Held, as its pull request is a draft. Mark it as ready to go on."


class Remark(Protocol):
    author: str
    text: str
    place: str


def wording(*texts: str) -> list[list[str]]:
    """The same for texts that differ only in spacing, or in which boxes are ticked."""
    return [re.sub(r"\[[xX]\]", "[ ]", text).split() for text in texts]


def objection(unseen: Sequence[Remark]) -> str:
    """One sentence, and then the latest of these comments, a line each."""
    if not unseen:
        return ""
    authors = one_line(" and ".join(dict.fromkeys(remark.author for remark in unseen)))
    count = "A comment" if len(unseen) == 1 else f"{len(unseen)} comments"
    return "\n".join([f"{count} by {authors} must be read before it merges.", *map(quoted, unseen[-MOST_QUOTED:])])


def quoted(remark: Remark) -> str:
    return one_line(f"{remark.author}{remark.place and f' on {remark.place}'}: {remark.text}", LONGEST_QUOTE)


def hold(holding: Iterable[str], issue_labels: Iterable[str], pull_labels: Iterable[str], *, is_draft: bool) -> str:
    """Why a person holds the merge; empty if nobody does."""
    wanted = {_plain(label) for label in holding}
    for where, labels in (("issue", issue_labels), ("pull request", pull_labels)):
        for label in labels:
            if _plain(label) in wanted:
                return f"Held by the label {one_line(label)} on its {where}. Remove the label to go on."
    return DRAFT if is_draft else ""


def _plain(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).casefold().split())
