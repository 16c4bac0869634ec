"""A read-only agent suggests what to do with a blocked ticket. Forge checks the suggestion, and applies it."""

from typing import assert_never

from agents.replies import TriageReply
from agents.secrets.detection import scrub
from tickets.core.checks import CI
from tickets.core.lifecycle import FINISHED, Budget, Cause, Repair, Status, budget_for
from tickets.core.text import one_line
from tickets.models import AgentRun, HostWrite, Ticket
from tickets.runtime import agent_runs
from tickets.runtime.context import Blocked, StepContext
from tickets.state import outbox, transitions

TRIAGE = "triage"
MOST_OTHERS = 60


class Declined(Exception):
    """The suggestion cannot be applied, and the ticket stays with the owner."""


def triage(context: StepContext) -> None:
    with context.writing():
        ticket, asked_at = context.ticket, context.ticket.triage_at
        comments = list(ticket.notes.filter(unread=True).values_list("pk", flat=True))
        if comments:
            ticket.renew_budgets()
    reply = _ask(context)

    with context.writing():
        ticket = context.ticket
        ticket.notes.filter(pk__in=comments).update(unread=False)
        ticket.triage_passes += not comments
        if ticket.status != Status.BLOCKED or ticket.triage_at != asked_at:
            return  # something has changed again, and the next pass will know of it
        ticket.triage_at = None
        if ticket.waits_for and (ticket.waits_for.status in FINISHED or reply.decision == "wait"):
            ticket.waits_for, ticket.reason = None, ticket.reason.partition("\n\n")[2]
        try:
            _apply(ticket, reply)
        except Declined as declined:
            transitions.record(ticket, f"Left to the owner. {declined}", TRIAGE)


def _ask(context: StepContext) -> TriageReply:
    pull = context.ticket.open_pull()
    # A title that nobody trusted has seen reaches no prompt.
    others = context.project.issues.exclude(pk=context.ticket.pk).exclude(started_at=None).order_by("-changed_at")
    base = context.fetch()[0]
    try:
        with context.checkout(pull.head if pull else base, writable=False) as sandbox:
            outcome = agent_runs.ask(
                context, AgentRun.Role.TRIAGE, TriageReply, sandbox, pull=pull, others=others[:MOST_OTHERS]
            )
    except Blocked as spent:
        return TriageReply(decision="human", reason=str(spent))
    return outcome.reply or TriageReply(decision="human", reason=f"Triage gave no decision. {outcome.detail}")


def _apply(ticket: Ticket, reply: TriageReply) -> None:
    reason = one_line(scrub(reply.reason), 1000)
    match reply.decision:
        case "develop":
            _develop(ticket, reason)
        case "review":
            _review(ticket, reason)
        case "duplicate":
            other = _other(ticket, reply)
            if other.status == Status.CLOSED:
                raise Declined(f"#{other.number} was closed without a merge, so it covers nothing.")
            outbox.comment(ticket, f"Closed as a duplicate of #{other.number}. {reason}")
            outbox.request(HostWrite.Kind.CLOSE_ISSUE, ticket)
            transitions.close(ticket, f"A duplicate of #{other.number}. {reason}", TRIAGE)
        case "wait":
            _wait(ticket, _other(ticket, reply), reason)
        case "human":
            raise Declined(reason)
        case _:
            assert_never(reply.decision)


def _develop(ticket: Ticket, reason: str) -> None:
    if not ticket.stage and ticket.open_pull():
        ticket.repair = Repair.REVIEW
    budget = budget_for(ticket.armed_repair)
    # A question interrupts a try that is already paid for.
    if ticket.cause != Cause.QUESTION or not ticket.used(budget):
        _pay(ticket, budget)
    ticket.setback = f"{ticket.setback}\n\nTriage advises: {reason}".strip()
    transitions.send_to_development(ticket, reason, TRIAGE)


def _review(ticket: Ticket, reason: str) -> None:
    pull = ticket.open_pull()
    if not pull:
        raise Declined("It has no open pull request to review.")
    if pull.ci == CI.RED:
        raise Declined("Its pull request is red, so it cannot be reviewed.")
    if not pull.is_reviewed and pull.reviews.filter(content=pull.content).exists():
        _pay(ticket, Budget.ROUNDS)  # a second opinion on what was rejected
    transitions.send_to_review(ticket, pull, reason, TRIAGE)


def _pay(ticket: Ticket, budget: Budget) -> None:
    if ticket.is_spent(budget):
        if ticket.triage_granted:
            raise Declined(f"{budget} is spent, and triage has already granted one more.")
        ticket.triage_granted = True
    ticket.charge(budget)


def _wait(ticket: Ticket, other: Ticket, reason: str) -> None:
    if other.status in FINISHED:
        raise Declined(f"#{other.number} has already ended.")
    awaited: Ticket | None = other
    while awaited:
        if awaited.pk == ticket.pk:
            raise Declined(f"#{other.number} is itself waiting for this ticket.")
        awaited = awaited.waits_for
    waiting = f"Waiting for #{other.number}. {reason}"
    ticket.waits_for, ticket.reason = other, f"{waiting}\n\n{ticket.reason}"
    transitions.record(ticket, waiting, TRIAGE)


def _other(ticket: Ticket, reply: TriageReply) -> Ticket:
    other = ticket.project.issues.exclude(pk=ticket.pk).filter(number=reply.ticket or 0).first()
    if not other:
        raise Declined(f"Triage chose {reply.decision}, but named no other ticket of this project.")
    return other
