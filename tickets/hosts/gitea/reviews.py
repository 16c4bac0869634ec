"""Reads what people wrote on a pull request on Gitea."""

import json
from typing import Any

from tickets.hosts import common
from tickets.hosts.base import Approval, ChangeRequest, Comment
from tickets.hosts.gitea.client import Client, author_of


def change_requests(client: Client, number: int) -> list[ChangeRequest]:
    active: list[Any] = []
    for review in _submitted(client, number):
        if review["state"] == "APPROVED":
            active = [earlier for earlier in active if author_of(earlier) != author_of(review)]
        elif review["state"] == "REQUEST_CHANGES" and not review["dismissed"]:
            active.append(review)
    return [ChangeRequest(str(item["id"]), author_of(item), _whole_text(client, number, item)) for item in active]


def approvals(client: Client, number: int) -> dict[str, bool]:
    return {author_of(review): not review["dismissed"] for review in _approving(client, number)}


def standing_approvals(client: Client, number: int) -> list[Approval]:
    return [
        Approval(str(r["id"]), author_of(r), r["commit_id"], common.time_of(r, "submitted_at"), f"review-{r['id']}")
        for r in _approving(client, number)
        if not r["dismissed"]
    ]


def official_states(client: Client, number: int) -> set[str]:
    """Of the reviews, given or requested, that a branch's rules can count."""
    return {review["state"] for review in _submitted(client, number) if review["official"] and not review["dismissed"]}


def _approving(client: Client, number: int) -> list[Any]:
    """Each user's last verdict, where it is an approval."""
    verdicts = (review for review in _submitted(client, number) if review["state"] in ("APPROVED", "REQUEST_CHANGES"))
    last = {author_of(review): review for review in verdicts}
    return [review for review in last.values() if review["state"] == "APPROVED"]


def discussion(client: Client, number: int) -> list[Comment]:
    # Gitea ignores paging for comments, and sends them all.
    comments = sorted(client.items(f"{client.repo}/issues/{number}/comments"), key=lambda item: item["id"])
    said = [Comment(str(item["id"]), author_of(item), item["body"], at=common.time_of(item)) for item in comments]
    reviews = _submitted(client, number)
    texts = _edited_texts(client, number) if reviews else {}
    for review in reviews:
        text, at = texts.get(review["id"], review["body"]), common.time_of(review, "submitted_at")
        approves, name = review["state"] == "APPROVED", f"review-{review['id']}"
        said.append(Comment(name, author_of(review), text, at=at, is_review=not approves, is_approval=approves))
        said += map(_inline_comment, _inline(client, number, review))  # with the replies, whoever wrote them
    return common.oldest_first(said)


def _inline_comment(note: Any) -> Comment:
    """Gitea shows the comments on one side of one line as a thread."""
    line = {"path": note["path"], "new_position": note["position"], "old_position": note["original_position"]}
    at = common.time_of(note)
    return Comment(f"inline-{note['id']}", author_of(note), note["body"], _place(note), at, json.dumps(line))


def reply(client: Client, number: int, thread: str, body: str) -> bool:
    """Says whether it could. A reply is a review, which would submit one that the token's user is still writing."""
    path = f"{client.repo}/pulls/{number}/reviews"
    if any(review["state"] == "PENDING" for review in client.all_items(path)):
        return False
    review = {"event": "COMMENT", "comments": [json.loads(thread) | {"body": body}]}
    return client.request("POST", path, review, allow=[422]).status != 422


def _submitted(client: Client, number: int) -> list[Any]:
    """The reviews without pending ones, which Gitea shows to their author and to the site's admins."""
    reviews = client.all_items(f"{client.repo}/pulls/{number}/reviews")
    return sorted((review for review in reviews if review["state"] != "PENDING"), key=lambda review: review["id"])


def _edited_texts(client: Client, number: int) -> dict[int, str]:
    """Each review's current text by its id. Only the timeline shows edits; without a page number it comes whole."""
    timeline = client.items(f"{client.repo}/issues/{number}/timeline")
    return {event["review_id"]: event["body"] for event in timeline if event["type"] == "review"}


def _inline(client: Client, number: int, review: Any) -> list[Any]:
    path = f"{client.repo}/pulls/{number}/reviews/{review['id']}/comments"
    return sorted(client.items(path), key=lambda note: note["id"]) if review["comments_count"] else []


def _place(note: Any) -> str:
    return common.file_and_line(note["path"], note["position"] or note["original_position"])


def _whole_text(client: Client, number: int, review: Any) -> str:
    lines = [f"{_place(note)}: {note['body']}" for note in _inline(client, number, review)]
    return "\n".join([review["body"], *lines]).strip()
