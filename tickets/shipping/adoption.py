"""Takes a pull request that has no issue onto the usual path: CI, the owner where need be, and the merge queue."""

from django.utils import timezone

from agents.git.runner import GitError
from agents.secrets.detection import scrub
from tickets.changes.reading import Change, fork_of, read_change
from tickets.changes.vetting import vet
from tickets.core.comments import wording
from tickets.core.lifecycle import FINISHED, Kind, Status
from tickets.core.text import as_seen, one_line, shorten
from tickets.hosts.base import Pull, PullState
from tickets.models import Project, PullRequest, Ticket, locked
from tickets.runtime import paths, task_queue
from tickets.state import transitions

LONGEST_DESCRIPTION = 60_000


def follow(project: Project, kind: Kind, seen: Pull, actor: str, approved: str = "") -> Ticket:
    """Safe to repeat. `approved` is the head, if any, that the owner's command stands for."""
    change = read(project, kind, seen)
    fork, head = change.fork, change.head
    with locked():
        pull = project.pulls.filter(number=seen.number).first() or new_pull(project, kind, seen)
        ticket = pull.ticket
        if pull.state == PullState.CLOSED:
            pull.state, pull.opened_at = PullState.OPEN, timezone.now()
            transitions.move(ticket, Status.BACKLOG, "Its pull request was reopened.")
        is_new, is_approved = ticket.status == Status.BACKLOG, approved == head and ticket.status not in FINISHED
        if not (is_new or is_approved):
            return ticket
        is_unseen = is_new or (pull.fork, pull.head) != (fork, head)
        if is_unseen:
            start_from(ticket, pull, seen, change)
        # A command stands for an approval, but not of what its author cannot have known.
        is_barred = pull.is_disputed if actor == transitions.FORGE else is_unseen and change.leaks
        if is_approved and not is_barred:
            pull.approved_content, pull.refused_content = pull.content, ""
        pull.save()
        if ticket.status != Status.IN_REVIEW:
            transitions.send_to_review(ticket, pull, f"Following pull request {seen.number} at {head[:8]}.", actor)
        task_queue.ask_for_tick()
    return ticket


def read(project: Project, kind: Kind, seen: Pull) -> Change:
    clone = paths.clone_of(project)
    base, head = clone.fetch(seen.base, seen.branch)
    if not (base and head):
        raise GitError(f"The branch {seen.branch if base else seen.base} is gone.")
    known = project.pulls.filter(number=seen.number, base=seen.base).first()
    fork = fork_of(clone, known, head) if known else clone.merge_base(base, head)
    return read_change(project, clone, kind, fork, head)


def start_from(ticket: Ticket, pull: PullRequest, seen: Pull, change: Change) -> None:
    """Whatever was judged before, this change is new. Call it inside `locked()`, and save both rows."""
    pull.base, ticket.started_at = seen.base, ticket.started_at or timezone.now()
    store_title_and_body(ticket, pull, seen)
    pull.move_head(change.head)
    change.keep_on(pull)
    vet(pull, change)


def new_pull(project: Project, kind: Kind, seen: Pull) -> PullRequest:
    ticket = project.tickets.create(kind=kind, number=seen.number, author=seen.author, issue_open=False)
    return PullRequest(project=project, ticket=ticket, number=seen.number, url=seen.url, branch=seen.branch)


def _words(seen: Pull) -> tuple[str, str]:
    return one_line(scrub(seen.title)), shorten(as_seen(scrub(seen.body)), LONGEST_DESCRIPTION)


def is_reworded(pull: PullRequest, seen: Pull) -> bool:
    return (pull.title, pull.description) != _words(seen)


def store_title_and_body(ticket: Ticket, pull: PullRequest, seen: Pull) -> None:
    if pull.policy.has_agent and wording(*_words(seen)) != wording(ticket.title, ticket.body):
        pull.reviewed_content = pull.approved_content = ""  # it was judged against the old words
        pull.approvals_are_stale = bool(pull.pk)
    ticket.title, ticket.body = pull.title, pull.description = _words(seen)
