"""Reads a merge request's notes. GitLab keeps reviews and a train's history there, as notes of its own."""

import re
from itertools import pairwise
from typing import Any

from tickets.core.markers import is_forges_own
from tickets.hosts import common
from tickets.hosts.base import Approval, ChangeRequest, Comment
from tickets.hosts.gitlab.client import Client, author_of

REQUESTED = "requested changes"
APPROVED = "approved this merge request"
REVIEWED = "left review comments"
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


def standing_approvals(client: Client, number: int) -> list[Approval]:
    """An approval names no commit, so it counts for the last version that GitLab had when it was given."""
    notes = read(client, "merge_requests", number)
    standing = approvals(notes)
    last = {author_of(note): note for note in notes if note["system"] and note["body"] == APPROVED}
    given = [note for login, note in last.items() if standing.get(login)]
    versions = sorted(client.items(f"/merge_requests/{number}/versions"), key=common.time_of) if given else []

    def approval(note: Any) -> Approval:
        heads = [version["head_commit_sha"] for version in versions if common.time_of(version) < common.time_of(note)]
        return Approval(str(note["id"]), author_of(note), heads[-1] if heads else "", common.time_of(note))

    return list(map(approval, given))


def discussion(notes: list[Any]) -> list[Comment]:
    """A review's text, an inline comment and a reply are all notes. Pending notes are in another list."""
    # A review's text is the note just before GitLab's own on that review.
    verdicts = {a["id"]: b["body"] for a, b in pairwise(notes) if b["system"] and author_of(a) == author_of(b)}
    return [
        Comment(
            str(note["id"]),
            author_of(note),
            note["body"],
            _place(note),
            common.time_of(note),
            thread=str(note["id"]) if note.get("type") else "",  # a reply would make a thread, which can block a merge
            is_review=verdicts.get(note["id"]) in (REVIEWED, REQUESTED),
            is_approval=verdicts.get(note["id"]) == APPROVED,
        )
        for note in notes
        if not note["system"] and note["body"].strip()
    ]


def reply(client: Client, number: int, note_id: str, body: str) -> bool:
    """Says whether it could. A note does not name its thread."""
    path = f"/merge_requests/{number}/discussions"
    for thread in client.items(path):
        if any(str(note["id"]) == note_id for note in thread["notes"]):
            client.write("POST", f"{path}/{thread['id']}/notes", {"body": body})
            return True
    return False


def _place(note: Any) -> str:
    position = note.get("position") or {}
    path = position.get("new_path") or position.get("old_path") or ""
    return common.file_and_line(path, position.get("new_line") or position.get("old_line"))


def _with_place(note: Any) -> str:
    return f"{place}: {note['body']}" if (place := _place(note)) else str(note["body"])
