"""Takes a pull request that has no issue onto the usual path: CI, the owner where need be, and the merge queue."""

from django.utils import timezone

from agents.git import GitError
from agents.secrets import scrub
from tickets import lifecycle, places, wake
from tickets.core import updates
from tickets.core.evidence import concerns
from tickets.core.lifecycle import FINISHED, KEEPS_HISTORY, Kind, Status
from tickets.core.text import as_seen, one_line, shorten
from tickets.hosts.base import Pull, PullState
from tickets.models import Project, PullRequest, Ticket, locked
from tickets.steps.changes import Change, read_change

LONGEST_DESCRIPTION = 60_000
MOST_REASONS = 5


def follow(project: Project, kind: Kind, seen: Pull, actor: str, approved: str = "") -> Ticket:
    """Safe to repeat. `approved` is the head, if any, that the owner's command stands for."""
    clone = places.clone_of(project)
    base, head = clone.fetch(seen.base, seen.branch)
    if not (base and head):
        raise GitError(f"The branch {seen.branch if base else seen.base} is gone.")
    change = read_change(clone, base, head)
    with locked():
        pull = project.pulls.filter(number=seen.number).first() or _new_pull(project, kind, seen)
        ticket = pull.ticket
        if pull.state == PullState.CLOSED:
            pull.state, pull.opened_at = PullState.OPEN, timezone.now()
            lifecycle.move(ticket, Status.BACKLOG, "Its pull request was reopened.")
        is_new, is_approved = ticket.status == Status.BACKLOG, approved == head and ticket.status not in FINISHED
        if not (is_new or is_approved):
            return ticket
        if is_new or pull.head != head:
            pull.base, ticket.started_at = seen.base, ticket.started_at or timezone.now()
            pull.move_head(head)
            take_words(ticket, pull, seen)
            change.keep_on(pull)
            vet(ticket, pull, change)
        if is_approved and not (pull.refused_content and actor == lifecycle.FORGE):
            pull.approved_content, pull.refused_content = pull.content, ""
        pull.save()
        if ticket.status != Status.IN_REVIEW:
            lifecycle.send_to_review(ticket, pull, f"Following pull request {seen.number} at {head[:8]}.", actor)
        wake.ask_for_tick()
    return ticket


def _new_pull(project: Project, kind: Kind, seen: Pull) -> PullRequest:
    ticket = project.tickets.create(kind=kind, number=seen.number, author=seen.author, issue_open=False)
    return PullRequest(project=project, ticket=ticket, number=seen.number, url=seen.url, branch=seen.branch)


def _words(seen: Pull) -> tuple[str, str]:
    return one_line(scrub(seen.title)), shorten(as_seen(scrub(seen.body)), LONGEST_DESCRIPTION)


def is_reworded(pull: PullRequest, seen: Pull) -> bool:
    return (pull.title, pull.description) != _words(seen)


def take_words(ticket: Ticket, pull: PullRequest, seen: Pull) -> None:
    ticket.title, ticket.body = pull.title, pull.description = _words(seen)


def vet(ticket: Ticket, pull: PullRequest, change: Change) -> None:
    """In place of a review: rules say whether the merge policy is enough, or the owner must decide."""
    pull.reviewed_content = pull.content
    if ticket.kind in KEEPS_HISTORY:
        pull.owner_reason = f"{pull.branch} has moved since this was asked for. Approve it, or close it."
        is_automatic = ticket.kind == Kind.PROMOTION and ticket.project.promote_when == Project.PromoteWhen.MERGE
        if is_automatic and not pull.refused_content:
            pull.approved_content = pull.content
    else:
        reasons = list(dict.fromkeys(_reasons(ticket, pull, change)))[:MOST_REASONS]
        pull.owner_reason = f"It needs you. {' '.join(reasons)}" if reasons else ""


def _reasons(ticket: Ticket, pull: PullRequest, change: Change) -> list[str]:
    project, reasons = ticket.project, list(concerns(change.files, ticket.project.limits))
    if ticket.kind == Kind.DEPENDENCY:
        reasons += updates.doubts_about_update(change.files, pull.title, pull.description)
        if not project.lists_bot(ticket.author):
            reasons.append(f"{ticket.author} is no longer in dependency_bots.")
        if pull.base != project.base:
            reasons.append(f"It goes into {pull.base}, not {project.base}.")
    elif ticket.kind == Kind.RELEASE:
        reasons += updates.doubts_about_release(change.files, pull.title)
    return reasons
