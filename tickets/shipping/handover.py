"""People hand Forge their own pull requests: to be taken through the loop, or only to be reviewed."""

from django.utils import timezone

from tickets.core.lifecycle import ACTIVE, REVIEW_LABEL, Kind, Status
from tickets.errors import Refused
from tickets.hosts.base import Pull, PullState
from tickets.models import Project, PullRequest, Ticket, locked
from tickets.models.fields import reset
from tickets.models.ticket_columns import DueWork
from tickets.shipping import adoption
from tickets.state import outbox, transitions
from tickets.state.trust import Trust

KINDS = (Kind.ADOPTED, Kind.REVIEW_ONLY)
WELCOME = (
    "**Forge has taken this pull request on.** It repairs red CI and conflicts, has it reviewed, and merges it{}. "
    "It only adds commits to the branch."
)


def asked_by_label(project: Project, seen: Pull) -> tuple[Kind, str] | None:
    """What its labels ask for, and the label that does."""
    labels = {label.casefold() for label in seen.labels}
    asked = ((Kind.ADOPTED, project.ready_label), (Kind.REVIEW_ONLY, REVIEW_LABEL))
    return next(((kind, label) for kind, label in asked if label.casefold() in labels), None)


def take(project: Project, trust: Trust, seen: Pull, kind: Kind, actor: str, label: str = "") -> Ticket:
    """Safe to repeat. Taking `label` off the pull request later takes it back."""
    if problem := _problem(project, trust, seen, kind):
        raise Refused(f"Forge cannot take pull request {seen.number}: {problem}")
    change = adoption.read(project, kind, seen)
    with locked():
        pull = project.pulls.filter(number=seen.number).first() or adoption.new_pull(project, kind, seen)
        ticket = pull.ticket
        ticket.labels = label
        if ticket.kind == kind and ticket.status in ACTIVE:
            ticket.save()
            return ticket
        _begin(ticket, pull, kind, seen)
        adoption.start_from(ticket, pull, seen, change)
        transitions.drop_unpushed_work(ticket, pull)
        what = "Adopted" if kind is Kind.ADOPTED else "Asked for reviews of"
        transitions.send_to_review(ticket, pull, f"{what} pull request {seen.number} at {change.head[:8]}.", actor)
        if kind is Kind.ADOPTED:
            outbox.comment(ticket, WELCOME.format(" once it is approved" * (project.merge == Project.Merge.ASK)))
    return ticket


def _begin(ticket: Ticket, pull: PullRequest, kind: Kind, seen: Pull) -> None:
    if ticket.status in ACTIVE:
        transitions.close(ticket, "It is taken on anew.")
    if ticket.status != Status.BACKLOG:
        transitions.move(ticket, Status.BACKLOG, "It was handed to Forge again.")
    reset(ticket, DueWork)
    ticket.renew_budgets()
    ticket.kind, ticket.own_branch, ticket.order_is_read, ticket.url = kind, seen.branch, True, seen.url
    pull.state, pull.withdrawn, pull.opened_at = PullState.OPEN, False, timezone.now()


def is_taken_back(ticket: Ticket, seen: Pull) -> bool:
    """Whether the label that handed it over is gone. Whoever may take that off may stop Forge."""
    is_by_label = ticket.kind in KINDS and ticket.status in ACTIVE and bool(ticket.labels)
    return is_by_label and ticket.labels.casefold() not in map(str.casefold, seen.labels)


def _problem(project: Project, trust: Trust, seen: Pull, kind: Kind) -> str:
    known = project.pulls.filter(number=seen.number).first()
    others = project.tickets.filter(own_branch=seen.branch, status__in=ACTIVE).exclude(pulls__number=seen.number)
    if seen.state is not PullState.OPEN or (known and known.state == PullState.MERGED):
        return f"it is {'closed' if seen.state is PullState.CLOSED else 'merged'}."
    if seen.is_from_fork:
        return "it comes from a fork, whose code Forge does not run or push to. Push its branch to this repository."
    if known and known.ticket.kind not in KINDS:
        return f"it is Forge's already, as {known.ticket}."
    if seen.author not in trust:
        return f"its author, {seen.author}, has no write access that Forge can see, and is not in trusted_users."
    if kind is Kind.REVIEW_ONLY:
        return ""
    if seen.base != project.base:
        return f"it goes into {seen.base}, and Forge merges into {project.base}. Point it there."
    if seen.branch == project.promote_to:
        return f"it comes from {seen.branch}, to which Forge adds no commits. Use a branch of its own."
    other = others.exclude(kind=Kind.REVIEW_ONLY).first()
    return f"its branch is that of {other}. Close that ticket first." if other else ""
