"""A person's hold on a merge: one of `hold_labels`, or a pull request that is a draft."""

from collections.abc import Sequence

from django.utils import timezone

from tickets.core.comments import hold, hold_by_title, ordinary_words
from tickets.hosts.base import Pull
from tickets.models.fields import lines
from tickets.runtime.context import StepContext
from tickets.state import transitions


def record(context: StepContext, seen: Pull, issue_labels: Sequence[str]) -> None:
    """Call it inside `writing()`."""
    pull, holding = context.pull, lines(context.project.hold_labels)
    reason = hold(holding, issue_labels, seen.labels, is_draft=seen.is_draft)
    own_title = ordinary_words(seen.title) if pull.policy.is_a_persons else pull.title
    reason = reason or hold_by_title(holding, seen.title, own_title)
    if reason == pull.hold:
        return
    pull.hold = reason
    transitions.record(context.ticket, reason or "It is no longer held.")
    if not reason:  # it joins the queue at the back, and the time on hold counts against no clock
        pull.queued_at = pull.queued_at and timezone.now()
        pull.wait_afresh()
