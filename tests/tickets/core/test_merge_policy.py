"""Each test starts from a pull request that may merge, and changes a fact or two."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from tickets.core.checks import CI
from tickets.core.lifecycle import Cause, Repair
from tickets.core.merge_policy import Arm, Ask, Block, PullFacts, Rules, Run, TimeOut, Wait, decide, queue_position
from tickets.core.steps import Step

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
    assert decide(pull(), ahead="#7") == Wait("In the merge queue, behind #7.")


def test_one_that_waits_for_a_person_is_parked_and_lets_later_ones_pass():
    held = pull(held_reason="Needs a review.", queued_at=LONG_AGO)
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
    stalled = pull(idle_since=LONG_AGO, refusal="still checking")
    assert decide(stalled).step is Step.REPLAY
    blocked = decide(replace(stalled, replayed=True))
    assert isinstance(blocked, Block) and "still checking" in blocked.reason


def test_gates_stand_in_for_ci_and_a_conflict_does_not_wait_for_it():
    assert decide(pull(ci=CI.PENDING, rules=Rules(ci_is_gates=True))).step is Step.CHECK
    assert decide(pull(ci=CI.PENDING, conflicted=True)).step is Step.UPDATE


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.builds(
        pull,
        rules=st.builds(Rules, ask_owner=st.booleans(), ci_is_gates=st.booleans()),
        ci=st.sampled_from(CI),
        **dict.fromkeys(("reviewed", "approved", "conflicted", "enqueued", "replayed"), st.booleans()),
        **dict.fromkeys(("owner_reason", "held_reason"), st.sampled_from(["", "Because."])),
    ),
    st.sampled_from(["", "#7"]),
)
def test_nothing_merges_unless_it_is_green_judged_and_first(facts, ahead):
    decision = decide(facts, ahead)
    if isinstance(decision, Run) and decision.step is Step.MERGE:
        assert facts.ci is CI.GREEN and facts.reviewed and not ahead
        assert facts.approved or not (facts.rules.ask_owner or facts.owner_reason)
    if isinstance(decision, Wait | Run | Ask | Block):
        assert decision.reason
