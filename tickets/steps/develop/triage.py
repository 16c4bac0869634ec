"""A read-only agent suggests what to do with a blocked ticket. Forge checks the suggestion, and applies it."""

from typing import assert_never

from agents.replies import TriageReply
from agents.secrets.detection import scrub
from tickets.core import triage as policy
from tickets.core.checks import CI
from tickets.core.lifecycle import FINISHED, Budget, Cause, PullState, Status
from tickets.core.text import one_line
from tickets.models import AgentRun, HostWrite, PullRequest, Ticket
from tickets.runtime import agent_runs
from tickets.runtime.context import Blocked, StepContext
from tickets.state import outbox, transitions

TRIAGE = "triage"
MOST_OTHERS = 60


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
            ticket.waits_for, ticket.reason = None, ticket.reason_before_wait
        _apply(ticket, reply)


def _ask(context: StepContext) -> TriageReply:
    pull = context.ticket.open_pull()
    # A title that nobody trusted has seen reaches no prompt.
    others = context.project.issues.exclude(pk=context.ticket.pk).exclude(started_at=None).order_by("-changed_at")
    base = context.fetch()[0]
    try:
        with context.checkout(pull.head if pull else base) as sandbox:
            outcome = agent_runs.ask(
                context, AgentRun.Role.TRIAGE, TriageReply, sandbox, pull=pull, others=others[:MOST_OTHERS]
            )
    except Blocked as spent:
        return TriageReply(decision="human", reason=str(spent))
    return outcome.reply or TriageReply(decision="human", reason=f"Triage gave no decision. {outcome.detail}")


def _apply(ticket: Ticket, reply: TriageReply) -> None:
    reason, pull = one_line(scrub(reply.reason), 1000), ticket.open_pull()
    other = ticket.project.issues.exclude(pk=ticket.pk).filter(number=reply.ticket or 0).first()
    if reply.decision == "duplicate" and not ticket.is_issue:
        reply = TriageReply(decision="human", reason=reply.reason)  # a person's pull request is theirs to close
    match decision := policy.decide(reply.decision, _facts(ticket, pull), _other_facts(ticket, other)):
        case policy.Develop(repair, paid_from):
            _pay(ticket, paid_from)
            ticket.repair, ticket.setback = repair or "", f"{ticket.setback}\n\nTriage advises: {reason}".strip()
            transitions.send_to_development(ticket, reason, TRIAGE)
        case policy.Review(paid_from):
            _pay(ticket, paid_from)
            transitions.send_to_review(ticket, ticket.pulls.get(state=PullState.OPEN, withdrawn=False), reason, TRIAGE)
        case policy.CloseAsDuplicate(number):
            outbox.comment(ticket, f"Closed as a duplicate of #{number}. {reason}")
            outbox.request(HostWrite.Kind.CLOSE_ISSUE, ticket)
            transitions.close(ticket, f"A duplicate of #{number}. {reason}", TRIAGE)
        case policy.WaitFor(number):
            waiting = f"Waiting for #{number}. {reason}"
            ticket.waits_for, ticket.reason_before_wait = other, ticket.reason
            ticket.reason = f"{waiting}\n\n{ticket.reason}"
            transitions.record(ticket, waiting, TRIAGE)
        case policy.LeaveToOwner(why):
            transitions.record(ticket, f"Left to the owner. {why or reason}", TRIAGE)
        case _:
            assert_never(decision)


def _facts(ticket: Ticket, pull: PullRequest | None) -> policy.BlockedFacts:
    return policy.BlockedFacts(
        cause=Cause(ticket.cause) if ticket.cause else None,
        repair=ticket.armed_repair,
        is_in_development=bool(ticket.stage),
        ci=CI(pull.ci) if pull else None,
        was_rejected=bool(pull and not pull.is_reviewed and pull.reviews.filter(content=pull.content).exists()),
        used=[budget for budget in Budget if ticket.used(budget)],
        spent=[budget for budget in Budget if ticket.is_spent(budget)],
        has_had_extra_try=ticket.triage_granted,
    )


def _other_facts(ticket: Ticket, other: Ticket | None) -> policy.OtherTicket | None:
    if not other:
        return None
    awaited = other.waits_for
    while awaited and awaited != ticket:
        awaited = awaited.waits_for
    return policy.OtherTicket(other.number, Status(other.status), waits_for_this=awaited == ticket)


def _pay(ticket: Ticket, budget: Budget | None) -> None:
    if budget:
        ticket.triage_granted |= ticket.is_spent(budget)
        ticket.charge(budget)
