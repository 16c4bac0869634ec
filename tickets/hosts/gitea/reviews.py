"""Reads what people wrote on a pull request on Gitea."""

from typing import Any

from tickets.hosts import common
from tickets.hosts.base import ChangeRequest, Comment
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
    verdicts = (review for review in _submitted(client, number) if review["state"] in ("APPROVED", "REQUEST_CHANGES"))
    last = {author_of(review): review for review in verdicts}
    return {login: not review["dismissed"] for login, review in last.items() if review["state"] == "APPROVED"}


def discussion(client: Client, number: int) -> list[Comment]:
    # Gitea ignores paging for comments, and sends them all.
    comments = sorted(client.items(f"{client.repo}/issues/{number}/comments"), key=lambda item: item["id"])
    dated = [(item["created_at"], Comment(str(item["id"]), author_of(item), item["body"])) for item in comments]
    reviews = _submitted(client, number)
    texts = _edited_texts(client, number) if reviews else {}
    for review in reviews:
        text = texts.get(review["id"], review["body"])
        dated.append((review["submitted_at"], Comment(f"review-{review['id']}", author_of(review), text)))
        # A reply is filed under the review that it answers, whoever wrote it.
        for note in _inline(client, number, review):
            dated.append(
                (note["created_at"], Comment(f"inline-{note['id']}", author_of(note), note["body"], _place(note)))
            )
    return common.oldest_first(dated)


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
