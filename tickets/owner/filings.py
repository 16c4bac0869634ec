"""Files a ticket for a program or a schedule, exactly once."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone
from filelock import FileLock

from tickets.core.lifecycle import Status
from tickets.core.steps import Step
from tickets.core.text import one_line
from tickets.errors import Invalid, TooOften, refusing
from tickets.hosts.base import BadToken, Host, HostError, Unavailable
from tickets.hosts.registry import host_of
from tickets.models import Event, Filing, Project, StepRequest, Ticket, locked
from tickets.models.fields import lines
from tickets.owner import actions
from tickets.runtime import paths, task_queue
from tickets.sprints import issues
from tickets.state import transitions

MOST_AN_HOUR = 120  # for each actor. A program in a loop would otherwise spend the night's money
MOST_LABELS, LONGEST_LABEL = 20, 50
AN_HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class _Opener:
    project: Project
    host: Host

    def writing(self, *, even_if_stopped: bool = False) -> AbstractContextManager[None]:
        return locked()


def add(
    project: Project,
    title: str,
    body: str,
    actor: str,
    labels: Sequence[str] = (),
    *,
    backlog: bool = False,
    plan_first: bool = False,
    idempotency_key: str = "",
) -> Ticket:
    """A repeat with the same actor and key gives the same ticket, and finishes what the first try left undone."""
    title, body = actions.ticket_text(title, body)
    wanted = Filing(project=project, actor=actor, name=idempotency_key, title=title, body=body)
    wanted.labels, wanted.backlog, wanted.plan_first = label_lines(labels), backlog, plan_first
    with locked():
        earlier = project.filings.filter(actor=actor, name=idempotency_key).exclude(name="").first()
        if earlier and earlier.wish != wanted.wish:
            raise Invalid("That Idempotency-Key was used for another ticket. Give each ticket a key of its own.")
        if not earlier:
            _check_rate(actor)
            wanted.save()
    filing = earlier or wanted
    with refusing():
        try:
            return carry_out(filing)
        except Unavailable:
            if not filing.issue:
                raise
    with locked():  # only its labels are missing, and a caller that heard of a failure would file it again
        StepRequest.ask(project, Step.FILE, filing.pk, actor)
    return filing.issue


def label_lines(labels: Sequence[str]) -> str:
    names = dict.fromkeys(filter(None, (one_line(label, 1000) for label in labels)))
    if len(names) > MOST_LABELS or any(len(name) > LONGEST_LABEL for name in names):
        raise Invalid(f"Give at most {MOST_LABELS} labels, of up to {LONGEST_LABEL} characters each.")
    return "\n".join(names)


def carry_out(filing: Filing) -> Ticket:
    """It may run twice, and at once. Raises the host's errors."""
    project, host = filing.project, host_of(filing.project)
    paths.folder("locks").mkdir(exist_ok=True)
    with FileLock(paths.folder("locks", f"filing-{project.pk}.lock")):
        filing.refresh_from_db()
        is_repeatable = bool(filing.name or filing.is_scheduled)
        issue = issues.open_once(_Opener(project, host), filing, filing.title, filing.body, marked=is_repeatable)
        if not filing.is_done:
            _finish(filing, issue, _label(host, issue, lines(filing.labels)))
    return Ticket.objects.get(pk=issue.pk)


def _label(host: Host, issue: Ticket, labels: Sequence[str]) -> str:
    """The host's words, if it refuses for good."""
    try:
        if labels:
            host.change_labels(issue.number, labels, ())
    except (Unavailable, BadToken):
        raise
    except HostError as error:
        return str(error)
    return ""


def _finish(filing: Filing, issue: Ticket, refusal: str) -> None:
    with locked():
        ticket = Ticket.objects.get(pk=issue.pk)
        if not Filing.objects.filter(pk=filing.pk, is_done=False).update(is_done=True):
            return
        ticket.plan_first = filing.plan_first
        ticket.save()
        is_untouched = ticket.status == Status.BACKLOG and ticket.issue_open and not ticket.started_at
        if refusal:  # a label may be what holds its merge
            text = f"Filed, and not started, as the host refused its labels. {refusal}"
            transitions.record(ticket, text, filing.actor, Event.Kind.TROUBLE)
        elif filing.backlog or not is_untouched:  # a person or a label may have come first
            transitions.record(ticket, "Filed.", filing.actor)
        else:
            transitions.start(ticket, "Filed, and started.", filing.actor)
        task_queue.ask_for_tick()


def _check_rate(actor: str) -> None:
    recent = Filing.objects.filter(actor=actor, created_at__gt=timezone.now() - AN_HOUR)
    if recent.count() >= MOST_AN_HOUR:
        seconds = math.ceil((recent[0].created_at + AN_HOUR - timezone.now()).total_seconds())
        raise TooOften(f"At most {MOST_AN_HOUR} tickets can be filed in an hour. Try again in {seconds} s.", seconds)
