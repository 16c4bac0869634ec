"""Empties a project's outbox. Each write is safe to repeat, and one that fails changes nothing but its own row."""

from datetime import timedelta
from typing import assert_never

from django.db.models import QuerySet
from django.utils import timezone

from agents.git import history
from agents.git.clone import RemoteDown
from agents.secrets.redaction import redact
from tickets.core.lifecycle import ACTIVE, Status, status_label
from tickets.core.steps import backoff_seconds
from tickets.hosts.base import BadToken, NotFound, Unavailable
from tickets.models import HostWrite, PullRequest, Ticket, locked
from tickets.runtime.context import StepContext
from tickets.state import outbox, transitions, verdicts
from tickets.steps.sync import board

WRITES_PER_STEP = 20  # then sync gets its turn
TRIES_BEFORE_SLOWING = 30
SLOW_RETRY_SECONDS = 1800
TRIES_IN_A_THREAD = 3  # then a reply becomes a plain comment


def deliver(context: StepContext) -> None:
    due = HostWrite.objects.filter(ticket__project=context.project, due_at__lte=timezone.now())
    for write in due[:WRITES_PER_STEP]:
        write.tries += 1
        write.save(update_fields=["tries"])  # first, so that after a crash the next try looks before it writes
        try:
            _write(context, write)
        except Exception as error:
            is_outage = isinstance(error, Unavailable | BadToken | RemoteDown)
            _postpone(write, error, is_outage)
            if is_outage:
                raise
        else:
            write.delete()


def _postpone(write: HostWrite, error: Exception, is_outage: bool) -> None:
    slow = write.tries > TRIES_BEFORE_SLOWING and not is_outage
    write.due_at = timezone.now() + timedelta(seconds=SLOW_RETRY_SECONDS if slow else backoff_seconds(write.tries))
    is_news, write.error = not write.error and not is_outage, redact(str(error))
    write.save()
    if is_news:
        with locked():
            transitions.record(
                write.ticket, f"The host refused a write ({write.kind}). It will be tried again. {error}"
            )


def _write(context: StepContext, write: HostWrite) -> None:
    ticket, kind = write.ticket, HostWrite.Kind(write.kind)
    try:
        match kind:
            case HostWrite.Kind.LABELS:
                _leave_merge_queue(context, ticket)
                if ticket.is_issue:
                    _mirror_labels(context, ticket)
                    board.mirror(context, ticket)
            case HostWrite.Kind.COMMENT | HostWrite.Kind.PULL_COMMENT:
                _comment(context, write)
            case HostWrite.Kind.VERDICT:
                if write.pull:
                    _show_verdict(context, write.pull)
            case HostWrite.Kind.CLOSE_ISSUE:
                if ticket.status in (Status.MERGED, Status.CLOSED):
                    context.host.set_issue_open(ticket.number, False)
                    _update(Ticket.objects.filter(pk=ticket.pk), issue_open=False)
            case HostWrite.Kind.REOPEN_ISSUE:
                context.host.set_issue_open(ticket.number, True)
                _update(Ticket.objects.filter(pk=ticket.pk), issue_open=True)
            case HostWrite.Kind.DESCRIBE_PULL:
                if write.pull:
                    context.host.describe_pull(write.pull.number, write.pull.description)
            case HostWrite.Kind.RETITLE_PULL:
                if write.pull:
                    context.host.retitle_pull(write.pull.number, write.pull.title)
            case HostWrite.Kind.CLOSE_PULL:
                # A ticket that was started again meanwhile goes on with its pull request.
                if write.pull and (ticket.status not in ACTIVE or write.pull != ticket.open_pull()):
                    context.host.close_pull(write.pull.number)
                    _update(PullRequest.objects.filter(pk=write.pull.pk), poll_at=timezone.now())
            case HostWrite.Kind.MARK_MERGED:
                if write.pull:
                    context.host.mark_merged(write.pull.number, write.pull.merge_sha)
            case HostWrite.Kind.DELETE_BRANCH:
                if write.pull:
                    _delete_branch(context, write.pull)
            case _:
                assert_never(kind)
    except NotFound:
        if ticket.issue_open:
            raise


def _update(rows: QuerySet[Ticket] | QuerySet[PullRequest], **values: object) -> None:
    """Writes under the lock, or a step that has read the row there would save the old values back."""
    with locked():
        rows.update(**values)


def _delete_branch(context: StepContext, pull: PullRequest) -> None:
    base, tip = context.clone.fetch(pull.base, pull.branch)
    if not tip:
        return
    if pull.policy.is_train:  # its riders have all of its commits
        kept = "" if pull.seats.filter(commit=tip).exists() else "somebody has committed on it"
    elif pull.withdrawn:
        kept = "somebody has committed on it" if history.is_shared(history.commits(context.clone, tip, base)) else ""
    elif not context.clone.git.contains(base, pull.merge_sha or pull.head):
        kept = f"{pull.base} no longer has its merge"
    else:
        kept = "it has moved since Forge saw it merged" if tip != pull.head else ""
    if not kept:
        context.clone.push("", pull.branch, lease=tip)
        return
    with locked():
        transitions.record(pull.ticket, f"The branch {pull.branch} was kept, as {kept}.")


def _leave_merge_queue(context: StepContext, ticket: Ticket) -> None:
    """Left in its queue, the host would merge a change that has since been sent back."""
    if ticket.status != Status.IN_REVIEW and (pull := ticket.open_pull()) and pull.enqueued:
        _update(PullRequest.objects.filter(pk=pull.pk), dequeued=True)
        context.host.dequeue(pull.number)


def _mirror_labels(context: StepContext, ticket: Ticket) -> None:
    ready = context.project.ready_label
    ours = {status_label(status) for status in Status}
    if ticket.status == Status.READY and ticket.has_label(ready):
        wanted = []
    else:
        wanted = [] if ticket.status == Status.BACKLOG else [status_label(ticket.status)]
        if ticket.status != Status.BACKLOG or ticket.last_labelling:
            ours.add(ready.casefold())
    # What the host has is read and not remembered: an earlier try may have gone half way.
    present = context.host.issue(ticket.number).labels
    remove = [label for label in present if label.casefold() in ours and label.casefold() not in wanted]
    if not ticket.has_label(ready):  # a ready label that sync has not seen yet is somebody's new labelling
        remove = [label for label in remove if label.casefold() != ready.casefold()]
    add = [label for label in wanted if label not in map(str.casefold, present)]
    if add or remove:
        context.host.change_labels(ticket.number, add, remove)
    kept = [label for label in ticket.label_names if label.casefold() not in ours]
    _update(Ticket.objects.filter(pk=ticket.pk), labels="\n".join([*kept, *wanted]))


def _comment(context: StepContext, write: HostWrite) -> None:
    number, on_pull = write.pull.number if write.pull else write.ticket.number, bool(write.pull)
    marker, host = outbox.marker_of(write), context.host
    if write.tries > 1:
        posted = host.discussion(number) if write.thread else host.comments(number, on_pull=on_pull)
        if any(marker in comment.body for comment in posted):
            return
    if write.thread and write.tries <= TRIES_IN_A_THREAD:
        host.reply(number, write.thread, f"{marker}\n\n{write.text}")
    else:
        host.comment(number, f"{marker}\n\n{write.text}", on_pull=on_pull)


def _show_verdict(context: StepContext, pull: PullRequest) -> None:
    marker, posted = verdicts.marker_of(pull), context.host.comments(pull.number, on_pull=True)
    body = f"{marker}\n\n{verdicts.text_of(pull)}"
    if not (own := next((comment for comment in posted if comment.body.startswith(marker)), None)):
        context.host.comment(pull.number, body, on_pull=True)
    elif own.body != body:
        context.host.edit_pull_comment(pull.number, own.id, body)
