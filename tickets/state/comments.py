"""Keeps what trusted people wrote on an issue and its pull request, as notes."""

from dataclasses import replace

from django.utils import timezone

from tickets.core.comments import is_typo_fix, mentions_forge, wording
from tickets.core.lifecycle import ACTIVE
from tickets.core.markers import is_forges_own
from tickets.core.text import as_seen, one_line, shorten
from tickets.hosts.base import Comment, NotFound
from tickets.models import PullRequest, Ticket, locked
from tickets.state import conversation
from tickets.state.trust import Trust

LONGEST_NOTE = 70_000  # over GitHub's own limit


def read(trust: Trust, ticket: Ticket, pull: PullRequest | None = None) -> None:
    """Reads the comments on the ticket's issue, and on this pull request. An edited comment is a new note."""
    said = trust.host.comments(ticket.number) if ticket.is_issue else []
    if pull:
        said = [*said, *(replace(c, id=f"pull-{pull.number}-{c.id}") for c in _discussion(trust, pull))]
    known = dict(ticket.notes.values_list("host_id", "text"))
    for comment in said:
        if is_forges_own(comment.body) or ticket.project.lists_bot(comment.author):
            continue
        text = shorten(as_seen(comment.body), LONGEST_NOTE)
        if text and wording(text) != wording(known.get(comment.id, "")) and comment.author in trust:
            _keep(ticket, comment, text)


def _discussion(trust: Trust, pull: PullRequest) -> list[Comment]:
    try:
        return trust.host.discussion(pull.number)
    except NotFound:
        if pull.is_open:
            raise
        return []  # somebody has deleted it


def _keep(stale: Ticket, comment: Comment, text: str) -> None:
    with locked():
        ticket = Ticket.objects.get(pk=stale.pk)
        before, now = ticket.notes.filter(host_id=comment.id).values_list("text", flat=True).last(), timezone.now()
        if before == text:
            return  # another step was quicker
        was_called = before and is_typo_fix(before, text) and _is_for_the_developer(ticket, comment, before)
        note = ticket.notes.create(
            host_id=comment.id,
            author=comment.author,
            text=text,
            place=one_line(comment.place, 1000),
            thread=comment.thread,
            awaits_reply=_is_for_the_developer(ticket, comment, text) and not was_called,
            created_at=now if before else min(comment.at or now, now),
        )
        conversation.hear(ticket, note)


def _is_for_the_developer(ticket: Ticket, comment: Comment, text: str) -> bool:
    """Any other comment may be meant for anybody, so under review it is put to the owner."""
    is_mention = mentions_forge(text, ticket.project.login) and not comment.is_approval
    is_addressed = comment.place or comment.is_review or is_mention
    return bool(is_addressed) and ticket.policy.has_agent and ticket.status in ACTIVE
