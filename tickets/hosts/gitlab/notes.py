"""Reads a merge request's notes. GitLab keeps reviews and a train's history there, as notes of its own."""

import re
from typing import Any

from tickets.core.markers import is_forges_own
from tickets.hosts import common
from tickets.hosts.base import ChangeRequest, Comment
from tickets.hosts.gitlab.client import Client, author_of

REQUESTED = "requested changes"
APPROVED = "approved this merge request"
RESET = "reset approvals from "


def read(client: Client, kind: str, number: int) -> list[Any]:
    """The notes, oldest first, so that a note added between two pages shifts no other."""
    return client.items(f"/{kind}/{number}/notes", order_by="created_at", sort="asc")


def change_requests(notes: list[Any]) -> list[ChangeRequest]:
    """A GitLab review has no text, so its author's unresolved notes since their last verdict are used."""
    written: dict[str, list[str]] = {}
    active: list[tuple[str, str, list[str]]] = []
    for note in notes:
        author = author_of(note)
        if not note["system"]:
            if not (note.get("resolved") or is_forges_own(note["body"])):
                written.setdefault(author, []).append(_with_place(note))
        elif note["body"] == REQUESTED:
            active.append((str(note["id"]), author, written.pop(author, [])))
        elif note["body"] == APPROVED:
            active = [request for request in active if request[1] != author]
            written.pop(author, None)
    # A request with no notes before it takes the later ones, since people also request changes first and then explain.
    return [
        ChangeRequest(note_id, author, "\n".join(texts or written.get(author, ()))) for note_id, author, texts in active
    ]


def approvals(notes: list[Any]) -> dict[str, bool]:
    standing: dict[str, bool] = {}
    for note in (note for note in notes if note["system"]):
        if note["body"] == APPROVED:
            standing[author_of(note)] = True
        elif note["body"] in (REQUESTED, f"un{APPROVED}"):
            standing.pop(author_of(note), None)
        elif note["body"].startswith(RESET):
            standing |= dict.fromkeys(re.findall(r"@([\w.-]+)", note["body"]), False)
    return standing


def discussion(notes: list[Any]) -> list[Comment]:
    """A review's text, an inline comment and a reply are all notes. Pending notes are in another list."""
    written = [note for note in notes if not note["system"] and note["body"].strip()]
    return [Comment(str(note["id"]), author_of(note), note["body"], _place(note)) for note in written]


def _place(note: Any) -> str:
    position = note.get("position") or {}
    path = position.get("new_path") or position.get("old_path") or ""
    return common.file_and_line(path, position.get("new_line") or position.get("old_line"))


def _with_place(note: Any) -> str:
    return f"{place}: {note['body']}" if (place := _place(note)) else str(note["body"])
