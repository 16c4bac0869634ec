"""What must hold of every row in the table of kinds, so that a new one is safe."""

import pytest

from tickets.core.kinds import POLICIES, FollowUp, Merge, Reviewer, TicketEnd, Trouble, Vetting, kinds_that_need
from tickets.core.lifecycle import Kind

each_policy = pytest.mark.parametrize("policy", POLICIES.values(), ids=POLICIES)


def test_every_kind_has_a_row():
    assert set(POLICIES) == set(Kind)


@each_policy
def test_what_an_agent_wrote_gets_a_model_review_and_all_the_rules_for_new_work(policy):
    assert policy.has_agent == (policy.reviewer is Reviewer.MODEL and not policy.only_reviewed)
    if policy.has_agent:
        assert {Vetting.REVIEW_GAPS, Vetting.FILES} <= set(policy.vetting) and policy.may_push


@each_policy
def test_only_content_that_was_judged_before_goes_unvetted(policy):
    was_judged = policy.keeps_history or policy.reviewer is Reviewer.NOBODY or policy.is_train
    assert Vetting.FILES in policy.vetting or was_judged or policy.only_reviewed


@each_policy
def test_a_persons_branch_is_neither_rewritten_nor_deleted(policy):
    if policy.is_a_persons:
        assert policy.only_adds_commits and FollowUp.DELETE_BRANCH not in policy.follow_ups


@each_policy
def test_a_branch_that_forge_may_not_push_to_is_neither_rebuilt_nor_deleted(policy):
    if not (policy.may_push or policy.is_train):  # a train's branch is Forge's own, and is pushed only once
        assert policy.merge is not Merge.FORGES_COMMIT and FollowUp.DELETE_BRANCH not in policy.follow_ups


@each_policy
def test_the_base_is_never_pushed_to_and_keeps_its_history(policy):
    if policy.is_from_the_base:
        assert policy.keeps_history and not policy.may_push


def test_only_the_kinds_of_an_issues_ticket_touch_an_issue():
    without = (TicketEnd.MARK_MERGED, TicketEnd.ARRIVE)
    touching = {kind for kind, policy in POLICIES.items() if policy.ticket_end not in without}
    assert touching == {Kind.ISSUE, Kind.REVERT}


def test_no_merge_of_a_promotion_or_of_its_helper_starts_another_promotion():
    assert kinds_that_need(Kind.CATCH_UP) == [Kind.PROMOTION]
    for kind in (Kind.PROMOTION, Kind.CATCH_UP):
        assert FollowUp.PROMOTE not in POLICIES[kind].follow_ups


def test_only_a_revert_can_be_abandoned_since_that_leaves_its_ticket_merged():
    for kind, policy in POLICIES.items():
        assert (
            (kind is Kind.REVERT) == (policy.trouble is Trouble.ABANDON_REVERT) == (policy.reviewer is Reviewer.NOBODY)
        )
