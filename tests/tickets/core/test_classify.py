from itertools import product

import pytest

from tickets.core.classify import ArmedFix, DevelopmentFacts, IdleResume, ModeName, New, classify, mode_named, name_of
from tickets.core.lifecycle import Repair, Stage, Status


@pytest.mark.parametrize("status", sorted(set(Status) - {Status.READY, Status.IN_PROGRESS}))
def test_only_a_ticket_whose_development_is_due_has_a_mode(status):
    assert classify(DevelopmentFacts(status, repair=Repair.CI, has_worktree=True)) is None


def test_a_ticket_that_was_taken_over_has_no_mode():
    assert classify(DevelopmentFacts(Status.IN_PROGRESS, has_worktree=True, taken_over=True)) is None


def test_without_a_worktree_a_ticket_is_new_whatever_feedback_it_carries():
    facts = DevelopmentFacts(Status.READY, repair=Repair.REVIEW, has_saved_work=True, priority=2)
    assert classify(facts) == New(parked=True, priority=2, repair=Repair.REVIEW)


@pytest.mark.parametrize("repair", list(Repair))
def test_feedback_and_a_worktree_make_an_armed_fix(repair):
    mode = classify(DevelopmentFacts(Status.IN_PROGRESS, repair=repair, has_worktree=True))
    assert mode == ArmedFix(repair) and name_of(mode) == f"armed-fix-{repair}"


@pytest.mark.parametrize("repair", [None, Repair.CI])
def test_work_that_had_begun_is_resumed(repair):
    mode = classify(DevelopmentFacts(Status.IN_PROGRESS, Stage.AGENT, repair, has_worktree=True))
    assert mode == IdleResume(Stage.AGENT, repair) and name_of(mode) is ModeName.IDLE_RESUME


def test_the_step_gets_the_mode_that_the_tick_gave_though_a_new_ticket_has_its_worktree_by_then():
    for stage, repair, has_worktree, has_saved_work in product(Stage, [None, *Repair], *[[True, False]] * 2):
        mode = classify(DevelopmentFacts(Status.IN_PROGRESS, stage, repair, has_worktree, has_saved_work))
        in_the_step = DevelopmentFacts(Status.IN_PROGRESS, stage, repair, True, has_saved_work)
        assert mode_named(name_of(mode), in_the_step) == mode
        assert (mode.stage, mode.repair) == (stage, repair)
