"""What people say and do on the host to stop a merge, or to call the developer."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Protocol

from tickets.core.references import CODE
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


def mentions_forge(text: str, login: str) -> bool:
    """By `@forge` or its login, outside code and quotes."""
    names = "|".join(re.escape(name) for name in ("forge", login.removesuffix("[bot]")) if name)
    own_words = re.sub(r"(?m)^ *>.*", "", CODE.sub("`", text))
    return bool(re.search(rf"(?i)(?<![\w/@])@(?:{names})(?![\w/-]|\.\w)", own_words))


def is_typo_fix(old: str, new: str) -> bool:
    """Whether an edit has only put two letters right, in one word. Digits may change its meaning."""
    if len(old.split()) != len(new.split()):
        return False
    changed = [(a, b) for a, b in zip(old.split(), new.split(), strict=True) if a != b]
    if len(changed) != 1 or re.search(r"\d", "".join(changed[0])):
        return False
    a, b = map(Counter, changed[0])
    return (a - b).total() + (b - a).total() <= 2


def objection(unseen: Sequence[Remark]) -> str:
    """One sentence, and then the latest of these comments, a line each."""
    if not unseen:
        return ""
    authors = one_line(" and ".join(dict.fromkeys(remark.author for remark in unseen)))
    count = "A comment" if len(unseen) == 1 else f"{len(unseen)} comments"
    return "\n".join([f"{count} by {authors} must be read before it merges.", *map(quoted, unseen[-MOST_QUOTED:])])


def quoted(remark: Remark) -> str:
    return one_line(f"{remark.author}{remark.place and f' on {remark.place}'}: {remark.text}", LONGEST_QUOTE)


def hold(holding: Sequence[str], issue_labels: Iterable[str], pull_labels: Iterable[str], *, is_draft: bool) -> str:
    """Why a person holds the merge; empty if nobody does."""
    for where, labels in (("issue", issue_labels), ("pull request", pull_labels)):
        if found := among(holding, labels):
            return f"Held by the label {one_line(found[0])} on its {where}. Remove the label to go on."
    return DRAFT if is_draft else ""


def hold_by_title(holding: Iterable[str], title: str, own_title: str) -> str:
    """People also write "DO NOT MERGE" or "[WIP]" into the title that Forge gave its pull request."""
    for label in holding:
        word = re.compile(rf"(?<!\w){re.escape(_plain(label))}(?!\w)")
        if len(word.findall(_plain(title))) > len(word.findall(_plain(own_title))):
            return f"Held by “{one_line(label)}” in the title of its pull request. Take that out to go on."
    return ""


def ordinary_words(title: str) -> str:
    """Those of a person's own title that cannot be a mark, as in "Put orders on hold"."""
    return " | ".join(word for word in title.split()[1:] if word.isalpha() and word.islower())


def among(holding: Iterable[str], labels: Iterable[str]) -> list[str]:
    """Those of `labels` that hold a merge."""
    wanted = set(map(_plain, holding))
    return [label for label in labels if _plain(label) in wanted]


def _plain(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).casefold().split())
