"""Queues what the host must be told. The rows are written with the change that they report."""

from datetime import timedelta

from django.utils import timezone

from agents.secrets.redaction import redact
from tickets.core.markers import MARKER
from tickets.core.text import inert, shorten
from tickets.models import HostWrite, PullRequest, Ticket

LONGEST_COMMENT, LONGEST_ANSWER = 10_000, 65_000  # GitHub takes 65,536 characters


def marker_of(write: HostWrite) -> str:
    return f"{MARKER}{write.key} -->"


def postable(text: str, limit: int = LONGEST_COMMENT) -> str:
    return shorten(inert(redact(text)), limit)


def mirror_labels(ticket: Ticket) -> None:
    # The same write takes a pull request out of the host's merge queue, so a ticket with no issue needs it too.
    if not ticket.writes.filter(kind=HostWrite.Kind.LABELS, tries=0).exists():
        ticket.writes.create(kind=HostWrite.Kind.LABELS)


def comment(ticket: Ticket, text: str, limit: int = LONGEST_COMMENT) -> None:
    """On its issue, or on its pull request if it has none."""
    if ticket.is_issue:
        ticket.writes.create(kind=HostWrite.Kind.COMMENT, text=postable(text, limit))
    elif pull := ticket.last_own_pull():
        comment_on_pull(pull, text, limit)


def comment_on_pull(pull: PullRequest, text: str, limit: int = LONGEST_COMMENT) -> None:
    pull.writes.create(ticket=pull.ticket, kind=HostWrite.Kind.PULL_COMMENT, text=postable(text, limit))


def request(kind: HostWrite.Kind, ticket: Ticket, pull: PullRequest | None = None, *, seconds: float = 0) -> None:
    ticket.writes.create(kind=kind, pull=pull, due_at=timezone.now() + timedelta(seconds=seconds))


def description(pull: PullRequest) -> str:
    facts = "\n".join(f"- {fact}" for fact in [*pull.evidence, *filter(None, [pull.owner_reason])])
    evidence = facts and f"### Established by Forge\n\n{postable(facts)}"
    # The facts come first, so that nothing in the account can hide them or pass for them.
    return f"Closes #{pull.ticket.number}\n\n{evidence}\n\n### The agent's account\n\n{postable(pull.account, 30_000)}"


def describe(pull: PullRequest) -> None:
    """Brings the title and the description of a ticket's own pull request in line with its row."""
    if (title := pull.message.partition("\n")[0]) and title != pull.title:
        pull.title = title
        request(HostWrite.Kind.RETITLE_PULL, pull.ticket, pull)
    if (text := description(pull)) != pull.description:
        pull.description = text
        request(HostWrite.Kind.DESCRIBE_PULL, pull.ticket, pull)
