import pytest

from tickets.core.checks import CI
from tickets.core.lifecycle import Budget, Cause, Repair, Status
from tickets.core.triage import (
    BlockedFacts,
    CloseAsDuplicate,
    Develop,
    LeaveToOwner,
    OtherTicket,
    Review,
    WaitFor,
    decide,
)


def test_development_is_paid_from_the_budget_of_its_kind():
    assert decide("develop", BlockedFacts(is_in_development=True)) == Develop(None, Budget.ATTEMPTS)
    assert decide("develop", BlockedFacts(ci=CI.GREEN)) == Develop(Repair.REVIEW, Budget.ROUNDS)
    conflicted = BlockedFacts(repair=Repair.CONFLICT, is_in_development=True, ci=CI.GREEN)
    assert decide("develop", conflicted) == Develop(Repair.CONFLICT, Budget.CONFLICTS)


def test_a_try_that_a_question_interrupted_is_not_paid_for_twice():
    asked = BlockedFacts(Cause.QUESTION, is_in_development=True, used=[Budget.ATTEMPTS])
    assert decide("develop", asked) == Develop(None, None)


@pytest.mark.parametrize("suggestion", ["develop", "review"])
def test_triage_goes_past_a_spent_budget_once(suggestion):
    facts = {"ci": CI.GREEN, "was_rejected": True, "spent": [Budget.ROUNDS]}
    assert decide(suggestion, BlockedFacts(**facts)).paid_from is Budget.ROUNDS
    assert "already granted" in decide(suggestion, BlockedFacts(**facts, has_had_extra_try=True)).why


def test_only_an_open_pull_request_that_is_not_red_goes_to_review():
    assert decide("review", BlockedFacts(ci=CI.PENDING)) == Review(paid_from=None)
    assert all(isinstance(decide("review", BlockedFacts(ci=state)), LeaveToOwner) for state in (None, CI.RED))


@pytest.mark.parametrize(
    ("suggestion", "other", "expected"),
    [
        ("duplicate", OtherTicket(2, Status.MERGED), CloseAsDuplicate),
        ("duplicate", OtherTicket(2, Status.CLOSED), LeaveToOwner),
        ("duplicate", None, LeaveToOwner),
        ("wait", OtherTicket(2, Status.READY), WaitFor),
        ("wait", OtherTicket(2, Status.MERGED), LeaveToOwner),
        ("wait", OtherTicket(2, Status.BLOCKED, waits_for_this=True), LeaveToOwner),
        ("wait", None, LeaveToOwner),
    ],
)
def test_the_other_ticket_must_be_able_to_cover_or_unblock_it(suggestion, other, expected):
    assert isinstance(decide(suggestion, BlockedFacts(), other), expected)
