"""Each test starts from a pull request that may merge, and changes a fact or two."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import combinations

import pytest

from tickets.core.checks import CI
from tickets.core.lifecycle import Cause, Repair
from tickets.core.merge_policy import (
    Arm,
    Ask,
    Block,
    PullFacts,
    Rules,
    Run,
    TimeOut,
    Wait,
    decide,
    may_merge,
    queue_position,
)
from tickets.core.steps import Step
from tickets.core.waiting import ForHost, ForPerson, ForUpdate

NOW = datetime(2030, 1, 1, tzinfo=UTC)
LONG_AGO = NOW - timedelta(days=1)
AUTO = Rules(ask_owner=False)


def pull(**facts):
    return replace(PullFacts(AUTO, ((1, "main"),), "#1", NOW, NOW, CI.GREEN, reviewed=True), **facts)


def test_a_green_and_reviewed_pull_request_merges():
    assert decide(pull()).step is Step.MERGE


def test_red_ci_arms_a_repair_and_skips_the_reviewer():
    assert decide(pull(ci=CI.RED, reviewed=False)) == Arm(Repair.CI)


def test_the_review_waits_for_green():
    assert isinstance(decide(pull(ci=CI.PENDING, reviewed=False)), Wait)
    assert decide(pull(reviewed=False)).step is Step.REVIEW


def test_the_owner_is_asked_by_setting_or_for_a_reason():
    assert isinstance(decide(pull(rules=Rules())), Ask)
    assert decide(pull(owner_reason="Too large.")) == Ask("Too large.")
    assert decide(pull(rules=Rules(), owner_reason="Too large.", approved=True)).step is Step.MERGE


def test_only_the_front_of_the_queue_merges():
    assert decide(pull(), ahead="#7") == Wait("In the merge queue, behind #7.", for_its_turn=True)


def test_one_that_waits_for_a_person_is_parked_and_lets_later_ones_pass():
    held = pull(waiting=ForPerson("Needs a review."), queued_at=LONG_AGO)
    assert decide(held).park and queue_position(pull(queued_at=NOW)) < queue_position(held)


def test_a_held_pull_request_is_parked_outside_the_queue_and_neither_repaired_nor_reviewed():
    for facts in ({}, {"ci": CI.RED}, {"reviewed": False}, {"ci": CI.PENDING, "ci_since": LONG_AGO}):
        held = pull(hold="Held.", **facts)
        assert decide(held) == Wait("Held.", park=True) and queue_position(held) is None


def test_the_card_of_a_held_pull_request_names_the_hold():
    assert decide(pull(hold="Held.", owner_reason="It needs you.", approved=False)).reason == "Held. It needs you."


def test_slow_ci_times_out_then_is_replayed_then_blocks():
    slow = pull(ci=CI.PENDING, ci_since=LONG_AGO)
    assert decide(slow) == TimeOut()
    assert decide(replace(slow, ci_waits_used=3)).step is Step.REPLAY
    assert decide(replace(slow, ci_waits_used=3, replayed=True)).cause is Cause.CI


def test_nothing_times_out_while_forge_cannot_look_or_a_person_is_awaited():
    assert isinstance(decide(pull(ci=CI.PENDING, ci_since=LONG_AGO, idle_since=LONG_AGO, seen_at=LONG_AGO)), Wait)
    assert decide(pull(ci=CI.PENDING, ci_since=LONG_AGO, ci_needs_person=True)).park


def test_a_merge_that_the_host_keeps_putting_off_is_replayed_then_blocks():
    stalled = pull(idle_since=LONG_AGO, waiting=ForHost("still checking"))
    assert decide(stalled).step is Step.REPLAY
    blocked = decide(replace(stalled, replayed=True))
    assert isinstance(blocked, Block) and "still checking" in blocked.reason


def test_gates_stand_in_for_ci_and_a_conflict_does_not_wait_for_it():
    assert decide(pull(ci=CI.PENDING, rules=Rules(ci_is_gates=True))).step is Step.CHECK
    assert decide(pull(ci=CI.PENDING, conflicted=True)).step is Step.UPDATE


def test_one_that_waits_for_an_update_is_outside_the_queue_and_blocks_if_none_comes():
    waiting = pull(waiting=ForUpdate("Waiting for the bot."))
    assert decide(waiting) == Wait("Waiting for the bot.", for_nobody=True) and queue_position(waiting) is None
    assert decide(replace(waiting, idle_since=LONG_AGO)) == Block(Cause.STALLED, "Waiting for the bot.")


FLAGS = ("approved", "conflicted", "enqueued", "replayed", "excused", "ci_needs_person", "urgent")
# Each way in which a pull request can differ from one that may merge.
DIFFERENCES = [
    *((name, True) for name in FLAGS),
    *((name, "Because.") for name in ("owner_reason", "hold", "red_base")),
    *((name, LONG_AGO) for name in ("idle_since", "ci_since", "queued_at")),
    *(("waiting", kind("Because.")) for kind in (ForUpdate, ForPerson, ForHost)),
    *(("ci", state) for state in (CI.RED, CI.PENDING)),
    *(("rules", rules) for rules in (Rules(), replace(AUTO, ci_is_gates=True))),
    ("reviewed", False),
    ("ci_waits_used", 3),
]


@pytest.fixture(scope="module")
def cases():
    """Every pull request with up to four differences, at the front of its queue and behind another."""
    chosen = (differences for count in range(5) for differences in combinations(DIFFERENCES, count))
    pulls = [pull(**dict(differences)) for differences in chosen]
    return [(facts, ahead, decide(facts, ahead)) for facts in pulls for ahead in ("", "#7")]


def runs(decision, step):
    return isinstance(decision, Run) and decision.step is step


def test_nothing_merges_unless_it_is_green_judged_unheld_up_to_date_and_first(cases):
    merging = [(facts, ahead) for facts, ahead, decision in cases if runs(decision, Step.MERGE)]
    assert len(merging) > 500
    for facts, ahead in merging:
        assert facts.ci is CI.GREEN and facts.reviewed and not ahead
        assert facts.approved or not (facts.rules.ask_owner or facts.owner_reason)
        assert not (facts.red_base or facts.hold or facts.enqueued or isinstance(facts.waiting, ForUpdate))
        assert may_merge(facts), "the landing check would turn it away, again and again"


def test_a_review_is_paid_for_only_on_green_ci(cases):
    assert {facts.ci for facts, _, decision in cases if runs(decision, Step.REVIEW)} == {CI.GREEN}


def test_no_repair_is_paid_for_a_failure_of_the_base_or_for_a_head_that_is_about_to_move(cases):
    repaired = [facts for facts, _, decision in cases if isinstance(decision, Arm)]
    assert repaired
    assert not [f for f in repaired if f.ci is not CI.RED or f.excused or f.hold or isinstance(f.waiting, ForUpdate)]


def test_one_that_cannot_merge_for_a_red_base_or_an_update_keeps_nobody_waiting(cases):
    stuck = [facts for facts, *_ in cases if facts.red_base or isinstance(facts.waiting, ForUpdate)]
    assert {queue_position(facts) for facts in stuck} == {None}


def test_every_wait_has_a_reason(cases):
    assert all(decision.reason for *_, decision in cases if isinstance(decision, Wait | Run | Ask | Block))
