"""Helpers and error messages that several host adapters share."""

import json
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from tickets.core.text import DRAFT_PREFIX
from tickets.hosts.base import Comment, HostError, NotFound, Pull

TITLES_SHOWN = 5


def same_name(name: str, other: str) -> bool:
    return name.casefold() == other.casefold()


def normalised_title(title: str) -> str:
    """A form of the title for comparing, which ignores letter case, spacing and Unicode composition."""
    return " ".join(unicodedata.normalize("NFC", title).casefold().split())


def with_title(kind: str, title: str, known: list[Any]) -> list[Any]:
    """The milestones or iterations in `known` that have this title. Raises NotFound if there is none."""
    if found := [item for item in known if normalised_title(item["title"]) == normalised_title(title)]:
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


def file_and_line(path: str, line: int | None) -> str:
    """Where an inline comment is. A comment on a whole file has no line."""
    return f"{path}:{line}" if line else path


def time_of(item: Any, field: str = "created_at") -> datetime:
    return datetime.fromisoformat(item[field])


def oldest_first(comments: Iterable[Comment]) -> list[Comment]:
    """The comments that are not blank. Those of the same second keep their order."""
    written = [comment for comment in comments if comment.body.strip()]
    return sorted(written, key=lambda comment: comment.at.timestamp() if comment.at else 0)


def title_keeping_draft(pull: Pull, title: str) -> str:
    """The new title with the prefix that marks the draft. If Forge does not know the prefix, the old title stays."""
    if not pull.is_draft:
        return title
    prefix = DRAFT_PREFIX.match(pull.title)
    return f"{prefix[0]} {title.removeprefix(prefix[0]).lstrip()}" if prefix else pull.title


def union(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))


def revision_of(item: Any, *fields: str) -> str:
    return json.dumps([item.get(field) for field in fields], sort_keys=True)


def signatures_required(branch: str, remedy: str = "Set signing_key to a key that the token's user signs with.") -> str:
    return f"{branch} requires signed commits. {remedy}"
