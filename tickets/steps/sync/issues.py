"""Reads what has changed on the host's issues, and acts on what trusted people did."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from django.utils import timezone

from tickets.core.lifecycle import ACTIVE, FINISHED, Status, status_label
from tickets.core.order import priority_of
from tickets.core.steps import READ_ONLY_AGENT_STEPS, Step
from tickets.hosts.base import BadToken, HostError, Issue, Labelling, NotFound, PullState, Unavailable
from tickets.models import HostWrite, Project, Ticket
from tickets.runtime.context import StepContext
from tickets.state import comments, transitions
from tickets.state.intake import follow_text, resume_filing, text_digest, ticket_for
from tickets.state.trust import Trust, refusal_of
from tickets.steps.sync import base_branch, board, bots, dependencies

OVERLAP = timedelta(seconds=2)
FULL_PASS_EVERY = timedelta(minutes=30)
STARTABLE = (Status.BACKLOG, Status.BLOCKED, Status.CLOSED)


@dataclass(frozen=True)
class Findings:
    """What had to be asked of the host before the ticket is locked."""

    author_trusted: bool = False
    labelling: Labelling | None = None
    labeller_trusted: bool = False
    pull_has_merged: bool = False  # by the host's word


def sync(context: StepContext) -> None:
    project, started = context.project, timezone.now()
    full = not project.synced_to or project.full_sync_at <= started
    changes = context.host.issues(project.synced_to)
    issues = {issue.number: issue for issue in changes.issues}
    changed = set(issues)
    if full and project.synced_to:
        issues |= _all_issues(context)
    if full:
        with suppress(HostError):  # `doctor` says so if it stays missing
            context.host.ensure_label(project.ready_label)
    trust = Trust(project, context.host)
    refusals: list[HostError] = []
    tickets = {t.number: t for t in (project.issues.all() if full else project.issues.filter(number__in=issues))}
    for issue in sorted(issues.values(), key=lambda issue: issue.number):
        with _set_aside(refusals):
            is_news = bool(project.synced_to) and issue.number in changed
            _sync_issue(context, trust, issue, tickets.get(issue.number), is_news=is_news)
    for ticket in dependencies.due(project, issues, stuck_too=project.pulls_at <= started):
        with _set_aside(refusals):
            dependencies.read(context, ticket)
    if refusals:
        raise refusals[-1]
    # An owner's change to the settings during this step has asked for another one.
    unread = project.issues.filter(status=Status.READY, order_is_read=False).exists()
    Project.objects.filter(pk=project.pk, sync_at=project.sync_at).update(
        synced_to=changes.as_of - OVERLAP,
        sync_at=started + timedelta(seconds=0 if unread else project.poll_seconds),
        full_sync_at=started + FULL_PASS_EVERY if full else project.full_sync_at,
    )
    base_branch.follow(context)
    # Bots and the board come last, so that their errors hold up no issue. They take turns, to keep a poll cheap.
    if has_looked := project.pulls_at <= started:
        bots.follow(context, trust, changes.as_of - OVERLAP, full=full)
    if full or not has_looked:
        board.follow(context, trust, full=full)


@contextmanager
def _set_aside(refusals: list[HostError]) -> Iterator[None]:
    """One issue that cannot be read holds up no other."""
    try:
        yield
    except (Unavailable, BadToken):
        raise
    except HostError as error:
        refusals.append(error)


def _all_issues(context: StepContext) -> dict[int, Issue]:
    """A full read also finds issues that were deleted or moved, which no list of changes shows."""
    issues = {issue.number: issue for issue in context.host.issues(None).issues}
    for ticket in context.project.issues.filter(issue_open=True).exclude(status__in=FINISHED):
        if ticket.number not in issues:
            try:
                issues[ticket.number] = context.host.issue(ticket.number)
            except NotFound:
                issues[ticket.number] = Issue(ticket.number, ticket.title, ticket.body, ticket.author, (), False, "")
    return issues


def _sync_issue(context: StepContext, trust: Trust, issue: Issue, ticket: Ticket | None, *, is_news: bool) -> None:
    if not (ticket or issue.is_open):
        return
    findings = _ask_host(context, trust, issue, ticket)
    seen = (text_digest(issue), issue.labels, issue.is_open)
    if not ticket or findings.labelling or seen != (ticket.text_digest, tuple(ticket.label_names), ticket.issue_open):
        with context.writing():
            ticket = ticket_for(context.project, issue)
            resume_filing(ticket, issue)
            _apply(ticket, issue, findings)
    # The older comments of a ticket that has not begun are read when it does.
    has_begun = ticket.status in ACTIVE and (ticket.has_work or ticket.status != Status.READY)
    if has_begun or (is_news and issue.has_comments):
        comments.read(trust, ticket)


def _ask_host(context: StepContext, trust: Trust, issue: Issue, ticket: Ticket | None) -> Findings:
    findings, label = Findings(), context.project.ready_label
    if issue.is_open and label.casefold() in map(str.casefold, issue.labels):
        labelling = context.host.labelling(issue.number, label)
        if labelling and not (ticket and labelling.id == ticket.last_labelling):
            findings = Findings(issue.author in trust, labelling, labelling.actor in trust)
    if ticket and ticket.text_digest != text_digest(issue):
        findings = replace(findings, author_trusted=issue.author in trust)
    if ticket and not issue.is_open and (pull := ticket.open_pull()):
        findings = replace(findings, pull_has_merged=context.host.pull(pull.number).state is PullState.MERGED)
    return findings


def _apply(ticket: Ticket, issue: Issue, findings: Findings) -> None:
    was_open, was_labelled = ticket.issue_open, _is_labelled_ready(ticket)
    ticket.priority += priority_of(issue.labels) - priority_of(ticket.label_names)  # on top of the owner's own
    ticket.issue_open, ticket.labels, ticket.url = issue.is_open, "\n".join(issue.labels), issue.url or ticket.url
    if issue.is_open and not was_open and ticket.status in FINISHED:
        transitions.move(ticket, Status.BACKLOG, "Its issue was reopened.")
    follow_text(ticket, issue, author_trusted=findings.author_trusted)

    if findings.pull_has_merged:  # the ticket's next step looks for the change on the base, and finishes it
        long_steps = (Step.DEVELOP, Step.CHECK, Step.PREVIEW, *READ_ONLY_AGENT_STEPS)
        ticket.jobs.filter(step__in=long_steps).update(stop_asked=True)
        ticket.pulls.filter(state=PullState.OPEN).update(poll_at=timezone.now())
    elif not issue.is_open and ticket.status not in FINISHED and not _is_being_reopened(ticket):
        transitions.close(ticket, "Its issue was closed.")
    elif findings.labelling:
        _follow_labelling(ticket, findings.labelling, findings)
    elif ticket.status == Status.READY and was_labelled and not _is_labelled_ready(ticket):
        _follow_unlabelling(ticket)
    ticket.save()


def _is_being_reopened(ticket: Ticket) -> bool:
    return ticket.reverting or ticket.writes.filter(kind=HostWrite.Kind.REOPEN_ISSUE).exists()


def _is_labelled_ready(ticket: Ticket) -> bool:
    return ticket.has_label(ticket.project.ready_label) or ticket.has_label(status_label(Status.READY))


def _follow_unlabelling(ticket: Ticket) -> None:
    # A write of Forge's own may have gone through without its reply.
    if not ticket.writes.filter(kind=HostWrite.Kind.LABELS, tries__gt=0).exists():
        transitions.move(ticket, Status.BACKLOG, "Its ready label was removed.")


def _follow_labelling(ticket: Ticket, labelling: Labelling, findings: Findings) -> None:
    if ticket.status in STARTABLE and (stranger := _stranger(ticket, labelling, findings)):
        ticket.refused_labelling = labelling.id
        if ticket.status == Status.BACKLOG:
            ticket.reason = refusal_of(stranger)
        return
    ticket.last_labelling, ticket.refused_labelling = labelling.id, ""
    if ticket.status == Status.BLOCKED:
        transitions.restart(ticket, f"Labelled {ticket.project.ready_label} again.", labelling.actor)
    elif ticket.status in STARTABLE:
        transitions.start(ticket, f"Labelled {ticket.project.ready_label}.", labelling.actor)


def _stranger(ticket: Ticket, labelling: Labelling, findings: Findings) -> str:
    if not (findings.author_trusted or ticket.started_at):
        return f"its author, {ticket.author},"
    return "" if findings.labeller_trusted else f"{labelling.actor}, who labelled it,"
