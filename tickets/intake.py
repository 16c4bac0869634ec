"""Gives a host's issue its ticket."""

import hashlib

from tickets.core.lifecycle import Kind
from tickets.core.text import as_seen, one_line
from tickets.hosts.base import Issue
from tickets.models import Project, Ticket


def text_digest(issue: Issue) -> str:
    return hashlib.sha256(ascii((issue.title, issue.body)).encode()).hexdigest()


def ticket_for(project: Project, issue: Issue) -> Ticket:
    fields = {"url": issue.url, "author": issue.author, "reason": "Nobody has started it."}
    text = {"title": one_line(issue.title), "body": as_seen(issue.body), "text_digest": text_digest(issue)}
    return project.tickets.get_or_create(kind=Kind.ISSUE, number=issue.number, defaults=fields | text)[0]
