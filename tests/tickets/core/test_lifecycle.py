from itertools import product

import pytest

from tickets.core.classify import ArmedFix, DevelopmentFacts, IdleResume, ModeName, New, classify, name_of
from tickets.core.lifecycle import IllegalMove, Repair, Stage, Status, check_move

# Written out again on purpose: a change to the table must be made twice.
LEGAL = {
    "backlog": "ready in_review closed merged",
    "ready": "in_progress backlog blocked merged closed",
    "in_progress": "in_review ready blocked merged closed",
    "in_review": "backlog in_progress ready awaiting_approval blocked merged closed",
    "awaiting_approval": "in_review in_progress ready blocked merged closed",
    "blocked": "ready in_progress in_review merged closed",
    "merged": "backlog in_review",
    "closed": "backlog ready merged",
}


@pytest.mark.parametrize(("old", "new"), list(product(Status, Status)))
def test_each_transition_is_allowed_or_refused(old, new):
    if new in LEGAL[old].split():
        assert check_move(old, new) is None
    else:
        with pytest.raises(IllegalMove, match=f"{old} cannot become {new}"):
            check_move(old, new)


@pytest.mark.parametrize("status", sorted(set(Status) - {Status.READY, Status.IN_PROGRESS}))
def test_only_a_ticket_whose_development_is_due_has_a_mode(status):
    assert classify(DevelopmentFacts(status, repair=Repair.CI, has_worktree=True)) is None


def test_a_ticket_that_was_taken_over_has_no_mode():
    assert classify(DevelopmentFacts(Status.IN_PROGRESS, has_worktree=True, taken_over=True)) is None


def test_without_a_worktree_a_ticket_is_new_whatever_feedback_it_carries():
    work = DevelopmentFacts(Status.READY, repair=Repair.REVIEW, has_saved_work=True, priority=2)
    assert classify(work) == New(parked=True, priority=2)


@pytest.mark.parametrize("repair", list(Repair))
def test_feedback_and_a_worktree_make_an_armed_fix(repair):
    mode = classify(DevelopmentFacts(Status.IN_PROGRESS, repair=repair, has_worktree=True))
    assert mode == ArmedFix(repair) and name_of(mode) == f"armed-fix-{repair}"


@pytest.mark.parametrize("repair", [None, Repair.CI])
def test_work_that_had_begun_is_resumed(repair):
    mode = classify(DevelopmentFacts(Status.IN_PROGRESS, Stage.AGENT, repair, has_worktree=True))
    assert mode == IdleResume(Stage.AGENT) and name_of(mode) is ModeName.IDLE_RESUME
