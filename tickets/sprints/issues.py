"""Opens an issue exactly once, through crashes and lost replies."""

from datetime import timedelta

from django.utils import timezone

from tickets.core.markers import MARKER
from tickets.core.text import LONGEST_TITLE
from tickets.hosts.base import HostError, Issue, Unavailable
from tickets.models import Draft, Sprint
from tickets.runtime.context import StepContext
from tickets.state import outbox
from tickets.state.intake import ticket_for

# How long a new issue may take to show: its request may still be on its way, and the host's list of issues lags.
CONFIRMATION_DELAY = timedelta(seconds=30)


def open_once(context: StepContext, row: Draft | Sprint, title: str, body: str) -> None:
    """Opens the row's issue unless it has one, and sets `row.issue`. The body must be safe to post."""
    if row.issue_id:
        return
    marker = f"{MARKER}{row.key} -->"
    issue = _find(context, row, marker) or _create(
        context, row, outbox.postable(title, LONGEST_TITLE), f"{marker}\n\n{body}"
    )
    with context.writing(even_if_stopped=True):
        row.issue = ticket_for(context.project, issue)
        row.save(update_fields=["issue"])


def _find(context: StepContext, row: Draft | Sprint, marker: str) -> Issue | None:
    if not row.tried_at:
        return None
    has_waited_enough = timezone.now() - row.tried_at >= CONFIRMATION_DELAY
    marked = [issue for issue in context.host.issues(row.look_since).issues if marker in issue.body]
    if not marked and not has_waited_enough:
        raise Unavailable("The host did not confirm the last new issue. Forge looks for it for half a minute.")
    return min(marked, key=lambda issue: issue.number, default=None)  # a later issue is somebody's copy


def _create(context: StepContext, row: Draft | Sprint, title: str, body: str) -> Issue:
    with context.writing():
        row.tried_at, row.look_since = timezone.now(), row.look_since or context.project.synced_to
        row.save(update_fields=["tried_at", "look_since"])
    try:
        return context.host.create_issue(title, body)
    except Unavailable:
        raise
    except HostError:  # the host refused, so no issue was opened
        row.tried_at = None
        row.save(update_fields=["tried_at"])
        raise
