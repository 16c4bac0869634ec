"""Gives a host's issue its ticket, and keeps the ticket's text. Call these inside `locked()`."""

import hashlib

from django.utils import timezone

from tickets.core.comments import wording
from tickets.core.lifecycle import ACTIVE, Cause, Kind
from tickets.core.markers import is_forges_own
from tickets.core.steps import Step
from tickets.core.text import as_seen, one_line
from tickets.hosts.base import Issue
from tickets.models import Project, StepRequest, Ticket
from tickets.state import conversation, transitions


def text_digest(issue: Issue) -> str:
    return hashlib.sha256(ascii((issue.title, issue.body)).encode()).hexdigest()


def ticket_for(project: Project, issue: Issue) -> Ticket:
    fields = {"url": issue.url, "author": issue.author, "reason": "Nobody has started it."}
    text = {"title": one_line(issue.title), "body": as_seen(issue.body), "text_digest": text_digest(issue)}
    return project.tickets.get_or_create(kind=Kind.ISSUE, number=issue.number, defaults=fields | text)[0]


def resume_filing(ticket: Ticket, issue: Issue) -> None:
    """A program's issue that a sync sees first, as after a lost reply, still gets its labels and its start."""
    if not is_forges_own(issue.body):
        return
    for filing in ticket.project.filings.filter(issue=None, is_done=False).exclude(is_scheduled=True, schedule=None):
        if str(filing.key) in issue.body:
            filing.issue = ticket
            filing.save(update_fields=["issue"])
            StepRequest.ask(ticket.project, Step.FILE, filing.pk, filing.actor)


def follow_text(ticket: Ticket, issue: Issue, *, author_trusted: bool) -> None:
    """A stranger's text is frozen once the ticket has started."""
    if ticket.text_digest == text_digest(issue):
        return
    ticket.text_digest = text_digest(issue)
    if author_trusted or not ticket.started_at:
        set_text(ticket, one_line(issue.title), as_seen(issue.body))
        ticket.order_is_read = False
        if ticket.status in ACTIVE:
            transitions.record(ticket, "The issue's text was edited.")
            transitions.ask_for_triage(ticket, "The issue's text was edited.")


def set_text(ticket: Ticket, title: str, body: str) -> None:
    """A verdict and an approval were given on the old text, so other words withdraw them."""
    if wording(title, body) != wording(ticket.title, ticket.body):
        if ticket.cause == Cause.PLAN:
            conversation.go_on(ticket, "Its text was edited, so it gets a new plan.", transitions.FORGE)
        judged = ticket.pulls.filter(state="open", is_revert=False)
        judged.update(reviewed_content="", approved_content="", approvals_are_stale=True, read_all_at=timezone.now())
    ticket.title, ticket.body = title, body
