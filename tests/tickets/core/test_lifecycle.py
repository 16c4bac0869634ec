"""What must hold of the table of transitions, whatever is added to it."""

from itertools import product

import pytest

from tickets.core.lifecycle import (
    ACTIVE,
    FINISHED,
    MAY_HOLD_WORKTREE,
    TRANSITIONS,
    UNDER_REVIEW,
    IllegalMove,
    Status,
    check_move,
)


def reachable_from(start, without=()):
    found, edge = set(), {start}
    while edge := set().union(*(TRANSITIONS[status] for status in edge)) - found - set(without):
        found |= edge
    return found


def leading_to(status):
    return {old for old, allowed in TRANSITIONS.items() if status in allowed}


def test_no_status_is_a_dead_end_or_out_of_reach():
    for status in Status:
        assert reachable_from(status) == set(Status), status


def test_a_move_always_changes_the_status():
    assert not [status for status in Status if status in TRANSITIONS[status]]


def test_a_person_can_merge_or_close_on_the_host_at_any_moment():
    assert leading_to(Status.MERGED) == set(Status) - {Status.MERGED}
    assert leading_to(Status.CLOSED) == set(Status) - FINISHED


def test_whatever_is_under_way_can_stop_for_the_owner_and_nothing_else_can():
    assert leading_to(Status.BLOCKED) == ACTIVE - {Status.BLOCKED}


def test_a_blocked_ticket_can_go_on_with_development_or_with_its_review():
    assert TRANSITIONS[Status.BLOCKED] >= {Status.READY, *MAY_HOLD_WORKTREE}


def test_the_owner_is_asked_for_approval_only_after_a_review():
    assert leading_to(Status.AWAITING_APPROVAL) == {Status.IN_REVIEW}


def test_a_change_under_review_can_go_back_to_an_agent_with_or_without_a_worktree():
    for status in UNDER_REVIEW:
        assert TRANSITIONS[status] >= {Status.READY, Status.IN_PROGRESS}


def test_an_agent_works_only_on_a_ticket_that_was_started():
    assert leading_to(Status.IN_PROGRESS) <= ACTIVE


def test_a_merged_ticket_is_developed_again_only_by_way_of_the_backlog_or_an_undo():
    assert reachable_from(Status.MERGED, without=[Status.BACKLOG, Status.IN_REVIEW]) == set()


def test_work_with_a_worktree_or_a_block_or_a_card_is_not_dropped_into_the_backlog():
    assert not leading_to(Status.BACKLOG) & {Status.IN_PROGRESS, Status.BLOCKED, Status.AWAITING_APPROVAL}


def test_a_ticket_that_waits_for_development_or_was_closed_skips_no_development():
    assert not leading_to(Status.IN_REVIEW) & {Status.READY, Status.CLOSED}


def test_a_move_that_the_table_lacks_is_refused_by_name():
    for old, new in product(Status, Status):
        if new in TRANSITIONS[old]:
            check_move(old, new)
        else:
            with pytest.raises(IllegalMove, match=f"{old} cannot become {new}"):
                check_move(old, new)
