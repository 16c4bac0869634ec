"""What a notification says."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from agents.secrets.redaction import redact
from tickets.core.lifecycle import Cause, Status
from tickets.core.text import one_line, visible
from tickets.core.wording import plainly
from tickets.models import Event, Notification, Pause

Topic = Notification.Topic

INBOX = "/"
LONGEST_TITLE = 120
# With the title and JSON's escapes, such a body fits ntfy's 4,095-byte message and 8 kB request, and Web Push's 4 kB.
LONGEST_BODY_BYTES = 1500
TOPICS_OF_STATUSES: dict[str, Topic] = {
    Status.AWAITING_APPROVAL: Topic.APPROVAL,
    Status.BLOCKED: Topic.BLOCKED,
    Status.MERGED: Topic.MERGED,
}
SAID: dict[str, str] = {Cause.QUESTION: "Question", Cause.ANSWER: "Answer", Cause.PLAN: "Plan to approve"}
HEADINGS: dict[str, str] = {Event.Kind.DRAFTED: "Plan to accept", Event.Kind.LOOKED_BACK: "Retrospective"}


@dataclass(frozen=True)
class Message:
    """Plain text. A channel that would read markup in it must escape it."""

    title: str
    body: str
    url: str
    tag: str  # the same on every try, so that a browser shows a repeat once


def topic_of(event: Event) -> Topic | None:
    if event.kind == Event.Kind.TROUBLE:
        return Topic.TROUBLE
    if event.kind in HEADINGS:
        return Topic.APPROVAL
    if event.kind == Event.Kind.PAUSED:
        by_owner = Pause.objects.filter(cause=Pause.Cause.OWNER, project=event.project, reason=event.text)
        return None if by_owner.exists() else Topic.PAUSED
    if event.cause == Cause.PLAN:
        return Topic.APPROVAL
    return TOPICS_OF_STATUSES.get(event.new_status) if event.kind == Event.Kind.MOVED else None


def wording(event: Event, topic: Topic) -> dict[str, str]:
    """The title, body and path of the event's notifications."""
    what, ticket = SAID.get(event.cause) or HEADINGS.get(event.kind, topic.label), event.ticket
    subject = f"{ticket} {ticket.title}" if ticket else str(event.project or "Forge")
    return {
        "title": one_line(_safe(f"{what}: {subject}"), LONGEST_TITLE),
        "body": _within_limit(_safe(plainly(event.text))) or what,
        "path": ticket.get_absolute_url() if ticket else event.page or INBOX,
    }


def message_of(rows: Sequence[Notification], site: str) -> Message:
    """The message for one notification, or the digest of several that waited through the quiet hours."""
    first = rows[0]
    if len(rows) == 1:
        return Message(first.title, first.body, site + first.path, f"forge-{first.pk}")
    counts = Counter(row.topic for row in rows)
    summary = ", ".join(f"{counts[topic]} {topic.label.lower()}" for topic in Topic if counts[topic])
    lines = [row.title for row in sorted(rows, key=lambda row: Topic.values.index(row.topic))]
    return Message(f"During quiet hours: {summary}", _as_many_as_fit(lines), site + INBOX, f"forge-{first.pk}")


def _safe(text: str) -> str:
    return redact(visible(text)).strip()


def _within_limit(text: str) -> str:
    encoded = text.encode()
    if len(encoded) <= LONGEST_BODY_BYTES:
        return text
    return encoded[: LONGEST_BODY_BYTES - len("…".encode())].decode(errors="ignore") + "…"


def _as_many_as_fit(lines: list[str]) -> str:
    room = LONGEST_BODY_BYTES - len(f"…and {len(lines)} more".encode())
    for shown, line in enumerate(lines):
        room -= len(line.encode()) + 1
        if room < 0:
            return "\n".join([*lines[:shown], f"…and {len(lines) - shown} more"])
    return "\n".join(lines)
