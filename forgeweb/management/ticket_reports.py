"""What `ticket show` and `ticket log` print."""

import textwrap
import time
from collections.abc import Iterator
from datetime import datetime

from django.utils import timezone

from forgeweb.display.ticket_json import refused_hosts
from forgeweb.display.tickets import spend_of, with_facts
from tickets.core.lifecycle import MAY_HOLD_WORKTREE, Cause, Status
from tickets.core.text import visible
from tickets.core.wording import plainly, status_words
from tickets.models import Ticket, TranscriptStep
from tickets.owner import history

SECONDS_BETWEEN_LOOKS = 0.5
NEXT_STEPS: dict[str, str] = {
    Cause.PLAN: "That is its plan. Run `forgeweb ticket approve {}`, or use `ticket tell` for another.",
    Cause.ANSWER: "That is its answer. Reply with `forgeweb ticket tell {}`, or close it with `ticket cancel`.",
}
MOVING = {Status.READY, *MAY_HOLD_WORKTREE}


def as_text(ticket: Ticket) -> Iterator[str]:
    spend, pull = spend_of(with_facts(Ticket.objects.all()).get(pk=ticket.pk)), ticket.shown_pull()
    yield f"{ticket}  {status_words(ticket.status)}  {spend}  {ticket.title}"
    yield _indented("\n- ".join([plainly(ticket.reason), *ticket.offered_answers]))
    if ticket.cause in NEXT_STEPS:
        yield NEXT_STEPS[ticket.cause].format(f"{ticket.project} {ticket.key}")
    if hosts := refused_hosts(ticket):
        remedy = f"Allow one that it needs with `forgeweb project allow {ticket.project} HOST`."
        yield f"\nRefused by the restricted network. {remedy}\n" + _indented("\n".join(hosts))
    if pull:
        yield f"\nPull request {pull.number}, {pull.state}, at {pull.head[:8]}  {pull.url}".rstrip()
        yield from (
            _indented(f"{file.path}  +{file.added} -{file.removed}") for file in pull.files.defer("patch", "text")
        )
    if pull and (preview := pull.preview).summary:
        changed = [f"{path} changed" for path in preview.changed_paths]
        found = [preview.note or preview.summary, *changed, *map(": ".join, preview.problems + preview.notes)]
        yield from ("\nPreview", *map(_indented, found))
    for heading, text in (("Ticket", ticket.body), ("Approved plan", ticket.plan)):
        if text:
            yield f"\n{heading}\n{_indented(text)}"
    for said in history.conversation(ticket):
        if ticket.developer_has_spoken and said.text == ticket.reason:
            continue
        facts = ", ".join(filter(None, [said.place, said.where.lower(), said.receipt.lower()]))
        about = facts and f"  ({facts})"
        yield f"\n{_time(said.at)}  {visible(said.author)}{about}\n{_indented(said.text)}"


def log(ticket: Ticket, *, follow: bool) -> Iterator[str]:
    """Its events and its agents' steps. `follow` goes on until the ticket has ended or waits for the owner."""
    last_event = last_run = last_step = 0
    while True:
        is_moving = follow and Ticket.objects.filter(pk=ticket.pk, status__in=MOVING).exists()
        events = list(ticket.events.filter(pk__gt=last_event).order_by("pk"))
        runs = list(ticket.runs.filter(pk__gt=last_run).order_by("pk"))
        last_run = runs[-1].pk if runs else last_run
        new_steps = TranscriptStep.objects.filter(run__ticket=ticket, run__lte=last_run, pk__gt=last_step)
        steps = list(new_steps.select_related("run"))
        # A step has no time of its own, so it follows the start of its run.
        dated = [(run.started_at, f"{_time(run.started_at)}  {run.role} run, {run.performer}") for run in runs]
        dated += [(step.run.started_at, _indented(f"{step.kind}: {step.text}")) for step in steps]
        for event in events:
            status = event.new_status and f"{status_words(event.new_status)}: "
            dated.append((event.created_at, f"{_time(event.created_at)}  {event.actor}  {status}{plainly(event.text)}"))
        yield from (visible(line) for _, line in sorted(dated, key=lambda pair: pair[0]))
        if not is_moving:
            return
        last_event, last_step = events[-1].pk if events else last_event, steps[-1].pk if steps else last_step
        time.sleep(SECONDS_BETWEEN_LOOKS)


def _time(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S}"


def _indented(text: str) -> str:
    return textwrap.indent(visible(text), "    ")
