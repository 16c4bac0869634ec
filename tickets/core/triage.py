"""Which of a model's suggestions for a blocked ticket Forge follows, and what that is paid from."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, assert_never

from tickets.core.checks import CI
from tickets.core.lifecycle import FINISHED, Budget, Cause, Repair, Status, budget_for

Suggestion = Literal["develop", "review", "duplicate", "wait", "human"]


@dataclass(frozen=True)
class BlockedFacts:
    cause: Cause | None = None
    repair: Repair | None = None
    is_in_development: bool = False  # it was blocked at one of the stages, and not under review
    ci: CI | None = None  # of its open pull request; None if it has none
    was_rejected: bool = False  # the reviewer has judged its present content, and did not approve
    used: Collection[Budget] = ()  # the budgets that something was paid from
    spent: Collection[Budget] = ()
    has_had_extra_try: bool = False  # triage may go past a spent budget once


@dataclass(frozen=True)
class OtherTicket:
    """The one that a suggestion names."""

    number: int
    status: Status
    waits_for_this: bool = False  # directly, or through others


@dataclass(frozen=True)
class Develop:
    repair: Repair | None
    paid_from: Budget | None


@dataclass(frozen=True)
class Review:
    paid_from: Budget | None


@dataclass(frozen=True)
class CloseAsDuplicate:
    number: int


@dataclass(frozen=True)
class WaitFor:
    number: int


@dataclass(frozen=True)
class LeaveToOwner:
    why: str = ""  # empty where the model itself said so


Decision = Develop | Review | CloseAsDuplicate | WaitFor | LeaveToOwner


def decide(suggestion: Suggestion, ticket: BlockedFacts, other: OtherTicket | None = None) -> Decision:
    match suggestion:
        case "develop":
            return _if_affordable(ticket, _develop(ticket))
        case "review":
            return _review(ticket)
        case "duplicate" | "wait":
            if not other:
                return LeaveToOwner(f"Triage chose {suggestion}, but named no other ticket of this project.")
            return _close_as_duplicate(other) if suggestion == "duplicate" else _wait_for(other)
        case "human":
            return LeaveToOwner()
        case _:
            assert_never(suggestion)


def _develop(ticket: BlockedFacts) -> Develop:
    repair = Repair.REVIEW if ticket.ci and not ticket.is_in_development else ticket.repair
    budget = budget_for(repair)
    is_paid_for = ticket.cause is Cause.QUESTION and budget in ticket.used  # a question only interrupts a try
    return Develop(repair, None if is_paid_for else budget)


def _review(ticket: BlockedFacts) -> Decision:
    if not ticket.ci:
        return LeaveToOwner("It has no open pull request to review.")
    if ticket.ci is CI.RED:
        return LeaveToOwner("Its pull request is red, so it cannot be reviewed.")
    return _if_affordable(ticket, Review(Budget.ROUNDS if ticket.was_rejected else None))


def _if_affordable(ticket: BlockedFacts, decision: Develop | Review) -> Decision:
    if decision.paid_from in ticket.spent and ticket.has_had_extra_try:
        return LeaveToOwner(f"{decision.paid_from} is spent, and triage has already granted one more.")
    return decision


def _close_as_duplicate(other: OtherTicket) -> Decision:
    if other.status is Status.CLOSED:
        return LeaveToOwner(f"#{other.number} was closed without a merge, so it covers nothing.")
    return CloseAsDuplicate(other.number)


def _wait_for(other: OtherTicket) -> Decision:
    if other.status in FINISHED:
        return LeaveToOwner(f"#{other.number} has already ended.")
    if other.waits_for_this:
        return LeaveToOwner(f"#{other.number} is itself waiting for this ticket.")
    return WaitFor(other.number)
