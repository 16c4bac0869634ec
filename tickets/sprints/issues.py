"""Opens an issue exactly once, through crashes and lost replies."""

from contextlib import AbstractContextManager
from datetime import timedelta
from typing import Protocol

from django.utils import timezone

from tickets.core.markers import MARKER
from tickets.hosts.base import Host, HostError, Issue, Unavailable
from tickets.models import Draft, Filing, Project, Sprint, Ticket
from tickets.state.intake import ticket_for

Row = Draft | Filing | Sprint

# How long a new issue may take to show: its request may still be on its way, and the host's list of issues lags.
CONFIRMATION_DELAY = timedelta(seconds=30)


class Opener(Protocol):
    """A step's context, or as much of one as an owner's action has."""

    @property
    def project(self) -> Project: ...
    @property
    def host(self) -> Host: ...
    def writing(self, *, even_if_stopped: bool = False) -> AbstractContextManager[None]: ...


def open_once(context: Opener, row: Row, title: str, body: str, *, marked: bool = True) -> Ticket:
    """Opens the row's issue unless it has one, and sets `row.issue`. The text must be safe to post.

    Only an issue that is `marked` can be found again after a lost reply.
    """
    if row.issue:
        return row.issue
    marker = f"{MARKER}{row.key} -->"
    issue = _find(context, row, marker) or _create(context, row, title, f"{marker}\n\n{body}" if marked else body)
    with context.writing(even_if_stopped=True):
        row.issue = ticket = ticket_for(context.project, issue)
        row.save(update_fields=["issue"])
    return ticket


def _find(context: Opener, row: Row, marker: str) -> Issue | None:
    if not row.tried_at:
        return None
    has_waited_enough = timezone.now() - row.tried_at >= CONFIRMATION_DELAY
    marked = [issue for issue in context.host.issues(row.look_since).issues if marker in issue.body]
    if not marked and not has_waited_enough:
        raise Unavailable("The host did not confirm the last new issue. Forge looks for it for half a minute.")
    return min(marked, key=lambda issue: issue.number, default=None)  # a later issue is somebody's copy


def _create(context: Opener, row: Row, title: str, body: str) -> Issue:
    with context.writing():
        if not type(row).objects.filter(pk=row.pk, tried_at=row.tried_at).exists():
            raise Unavailable("Another process is opening the same issue.")
        row.tried_at = now = timezone.now()
        row.look_since = row.look_since or context.project.synced_to or now - timedelta(days=1)
        row.save(update_fields=["tried_at", "look_since"])
    try:
        return context.host.create_issue(title, body)
    except Unavailable:
        raise
    except HostError:  # the host refused, so no issue was opened
        row.tried_at = None
        row.save(update_fields=["tried_at"])
        raise
