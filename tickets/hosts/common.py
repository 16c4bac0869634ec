"""What several adapters decide, or say, alike."""

import unicodedata
from collections.abc import Iterable
from typing import Any

from tickets.hosts.base import HostError, NotFound

TITLES_SHOWN = 5


def same(name: str, other: str) -> bool:
    return name.casefold() == other.casefold()


def plain(title: str) -> str:
    """The same for every way to type a title."""
    return " ".join(unicodedata.normalize("NFC", title).casefold().split())


def titled(kind: str, title: str, known: list[Any]) -> list[Any]:
    """Those of the milestones or iterations `known` that have this title."""
    if found := [item for item in known if plain(item["title"]) == plain(title)]:
        return found
    others = [item["title"] for item in known if item.get("state") != "closed"][:TITLES_SHOWN]
    remedy = f"Create it, or choose one such as {', '.join(others)}." if others else "Create it first."
    raise NotFound(" ".join(f'There is no {kind} "{title}". {remedy}'.split()))


def require_tag_at(tag: str, found: str, wanted: str) -> None:
    if found != wanted:
        raise HostError(f"The tag {tag} is at {found[:10]}, not at {wanted[:10]}. Delete it, or pick another version.")


def no_branch(repository: str, branch: str) -> NotFound:
    return NotFound(f"{repository} has no branch {branch}. Push it, or set another base.")


def may_not_protect(branch: str, role: str) -> HostError:
    return HostError(f"The token may not protect {branch}. Make its user {role}, or protect the branch by hand.")


def union(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))
