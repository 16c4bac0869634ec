"""Reads what people wrote on a pull request on GitHub."""

from dataclasses import replace
from typing import Any

from tickets.hosts import common
from tickets.hosts.base import Approval, ChangeRequest, Comment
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
    last = _last_verdicts(client, number).items()
    return {login: review["state"] == "APPROVED" for login, review in last if review["state"] != "CHANGES_REQUESTED"}


def standing_approvals(client: Client, number: int) -> list[Approval]:
    return [
        Approval(str(r["id"]), login, r["commit_id"] or "", common.time_of(r, "submitted_at"), f"review-{r['id']}")
        for login, r in _last_verdicts(client, number).items()
        if r["state"] == "APPROVED"
    ]


def _last_verdicts(client: Client, number: int) -> dict[str, Any]:
    reviews = client.items(f"{client.repo}/pulls/{number}/reviews", PAGE)
    return {login_of(review["user"]): review for review in reviews if review["state"] not in ("COMMENTED", "PENDING")}


def discussion(client: Client, number: int) -> list[Comment]:
    """Reads comments, reviews and inline comments through REST, where an unchanged list costs no quota."""
    comments = client.items(f"{client.repo}/issues/{number}/comments", PAGE)
    notes = client.items(f"{client.repo}/pulls/{number}/comments", PAGE)
    reviews = client.items(f"{client.repo}/pulls/{number}/reviews", PAGE)
    # The token's user sees their own pending review.
    pending = {review["id"] for review in reviews if review["state"] == "PENDING"}
    texts = (_review_text(review) for review in reviews if review["id"] not in pending)
    inline = (_inline(note) for note in notes if note["pull_request_review_id"] not in pending)
    return common.oldest_first([*map(comment_of, comments), *texts, *inline])


def reply(client: Client, number: int, thread: str, body: str) -> bool:
    """Says whether it could. GitHub refuses while the token's user has a pending review."""
    path = f"{client.repo}/pulls/{number}/comments/{thread}/replies"
    return client.request("POST", path, {"body": body}, allow=[404, 422]).status not in (404, 422)


def comment_of(item: Any, id_prefix: str = "", time: str = "created_at") -> Comment:
    """The id gets a prefix, because GitHub numbers each kind of comment separately."""
    author, at = login_of(item["user"]), common.time_of(item, time)
    return Comment(f"{id_prefix}{item['id']}", author, item.get("body") or "", at=at)


def _review_text(review: Any) -> Comment:
    is_review = review["state"] in ("COMMENTED", "CHANGES_REQUESTED")
    return replace(comment_of(review, "review-", "submitted_at"), is_review=is_review, is_approval=not is_review)


def _inline(note: Any) -> Comment:
    """A thread goes by its first comment, as a reply to a reply is refused."""
    return replace(comment_of(note, "inline-"), place=_place(note), thread=str(note.get("in_reply_to_id", note["id"])))


def _place(note: Any) -> str:
    return common.file_and_line(note["path"], note.get("line") or note.get("original_line"))


def _whole_text(review: Any, notes: list[Any]) -> str:
    lines = [f"{_place(note)}: {note['body']}" for note in notes if note["pull_request_review_id"] == review["id"]]
    return "\n".join([review["body"] or "", *lines]).strip()
