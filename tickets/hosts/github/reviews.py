"""Reads what people wrote on a pull request on GitHub."""

from typing import Any

from tickets.hosts import common
from tickets.hosts.base import ChangeRequest, Comment
from tickets.hosts.github.client import PAGE, Client, login_of


def change_requests(client: Client, number: int) -> list[ChangeRequest]:
    active: list[Any] = []
    for review in client.items(f"{client.repo}/pulls/{number}/reviews", PAGE):
        if review["state"] in ("APPROVED", "DISMISSED"):
            active = [earlier for earlier in active if login_of(earlier["user"]) != login_of(review["user"])]
        elif review["state"] == "CHANGES_REQUESTED":
            active.append(review)
    notes = client.items(f"{client.repo}/pulls/{number}/comments", PAGE) if active else []
    return [ChangeRequest(str(r["id"]), login_of(r["user"]), _whole_text(r, notes)) for r in active]


def approvals(client: Client, number: int) -> dict[str, bool]:
    """A dismissed review no longer tells what its verdict was, so a dismissed request for changes is here too."""
    reviews = client.items(f"{client.repo}/pulls/{number}/reviews", PAGE)
    last = {login_of(r["user"]): r["state"] for r in reviews if r["state"] not in ("COMMENTED", "PENDING")}
    return {login: state == "APPROVED" for login, state in last.items() if state != "CHANGES_REQUESTED"}


def discussion(client: Client, number: int) -> list[Comment]:
    """Reads comments, reviews and inline comments through REST, where an unchanged list costs no quota."""
    comments = client.items(f"{client.repo}/issues/{number}/comments", PAGE)
    notes = client.items(f"{client.repo}/pulls/{number}/comments", PAGE)
    reviews = client.items(f"{client.repo}/pulls/{number}/reviews", PAGE)
    # The token's user sees their own pending review.
    pending = {review["id"] for review in reviews if review["state"] == "PENDING"}
    dated = [(item["created_at"], _comment("", item)) for item in comments]
    dated += [(item["submitted_at"], _comment("review-", item)) for item in reviews if item["id"] not in pending]
    dated += [
        (note["created_at"], _comment("inline-", note, _place(note)))
        for note in notes
        if note["pull_request_review_id"] not in pending
    ]
    return common.oldest_first(dated)


def _comment(id_prefix: str, item: Any, place: str = "") -> Comment:
    """The id gets a prefix, because GitHub numbers each kind of comment separately."""
    return Comment(f"{id_prefix}{item['id']}", login_of(item["user"]), item.get("body") or "", place)


def _place(note: Any) -> str:
    return common.file_and_line(note["path"], note.get("line") or note.get("original_line"))


def _whole_text(review: Any, notes: list[Any]) -> str:
    lines = [f"{_place(note)}: {note['body']}" for note in notes if note["pull_request_review_id"] == review["id"]]
    return "\n".join([review["body"] or "", *lines]).strip()
