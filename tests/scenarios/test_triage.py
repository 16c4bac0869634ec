"""Triage runs only when something has changed, and Forge checks what it suggests."""

import pytest

from tests.support.world import APPROVE, asks, decides, does, rejects
from tickets.models import Project
from tickets.owner import actions
from tickets.state import transitions

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
NOTHING = does("true")


def passes(world, n):
    return world.roles(n).count("triage")


def test_human_posts_nothing_and_runs_once(world):
    n = world.start(dev_attempts=1).issue(develop=[NOTHING])
    world.settles(n, "blocked")
    world.idle()
    assert passes(world, n) == 0
    for _ in range(3):
        world.wait(900)
        world.idle(1)
    assert passes(world, n) == 1 and len(world.site.bot_comments(n)) == 1


def test_on_its_own_triage_grants_one_more_try_and_a_comment_renews_the_budgets(world):
    world.start(dev_attempts=1, triage_delay_seconds=1)
    n = world.issue(develop=[NOTHING, NOTHING, does()], triage=[decides("develop Look in src.")])
    world.until(lambda: passes(world, n) == 2)
    world.idle()
    assert world.roles(n) == ["develop", "triage"] * 2 and world.ticket(n).status == "blocked"
    assert "Look in src." in world.prompts("develop", n)[1]

    world.site.comment(n, "Write src/f1.sh")
    world.lands(n)


def test_edits_get_three_passes_and_a_comment_always_gets_one(world):
    n = world.start().issue(develop=[asks("Why?")])
    world.settles(n, "blocked")
    for edit in range(5):
        world.site.edit(n, f"Version {edit}")
        world.idle(4)
    assert passes(world, n) == 3
    world.site.comment(n, "Because.")
    world.idle()
    assert passes(world, n) == 4


def test_review_sends_a_pull_request_back_to_the_reviewer(world):
    world.start(review_rounds=0, triage_delay_seconds=1)
    n = world.issue(review=[rejects("Imagined"), APPROVE], triage=[decides("review The finding is mistaken.")])
    world.lands(n)
    assert world.roles(n) == ["develop", "review", "triage", "review"]


def test_a_duplicate_is_closed_with_a_comment(world):
    world.start(dev_attempts=1, triage_delay_seconds=1)
    original = world.issue(title="The original")
    n = world.issue(develop=[NOTHING], triage=[decides(f"duplicate {original} Same goal.")])
    world.settles(n, "closed")

    assert world.site.is_closed(n) and f"duplicate of #{original}" in world.site.bot_comments(n)[-1]
    assert "The original" in world.prompts("triage", n)[0]


def test_wait_wakes_when_the_other_ticket_ends_and_starts_from_the_new_base(world):
    world.start(dev_attempts=1, triage_delay_seconds=1)
    other = world.site.issue("The groundwork")
    runs = [NOTHING, does(f"cp src/f{other}.sh src/copy.sh")]
    n = world.issue(develop=runs, triage=[decides(f"wait {other} It needs that."), decides("develop It is there.")])
    world.until(lambda: world.ticket(n).waits_for)
    assert f"#{other}" in world.ticket(n).reason

    world.owner(actions.start, other)
    world.lands(n)
    assert "src/copy.sh" in world.site.files()


@pytest.mark.parametrize(
    "decision", ["duplicate 1 Itself.", "duplicate 99 Unknown.", "wait Nothing.", "review No PR.", "?"]
)
def test_a_suggestion_that_makes_no_sense_leaves_the_ticket_to_the_owner(world, decision):
    n = world.start(dev_attempts=1, triage_delay_seconds=1).issue(develop=[NOTHING], triage=[decides(decision)])
    world.until(lambda: "Left to the owner" in world.events(n))
    assert world.ticket(n).status == "blocked" and not world.site.is_closed(n)


def test_triage_cannot_merge_what_the_owner_sent_back(world):
    world.start(review_rounds=1, triage_delay_seconds=1)
    n = world.issue(develop=[does(), does("echo false > tests/test_red.sh")], triage=[decides("review It is fine.")])
    world.until_due("merge", n)
    world.owner(actions.reject, n, "Do not ship this.")
    assert "sent exactly this change back" in world.reaches(n, "awaiting_approval").reason


def test_the_developer_sees_the_question_that_a_comment_answers(world):
    n = world.start().issue(develop=[asks("Drop the legacy table?"), does()], triage=[decides("develop Answered.")])
    world.settles(n, "blocked")
    world.site.comment(n, "Yes")
    world.until(lambda: len(world.prompts("develop", n)) == 2)
    assert "legacy table" in world.prompts("develop", n)[1]


def test_when_a_wait_has_ended_the_reason_is_the_blocks_again(world):
    world.start(dev_attempts=1, triage_delay_seconds=1)
    other = world.site.issue("The groundwork")
    n = world.issue(develop=[NOTHING], triage=[decides(f"wait {other} It needs that."), decides("human Ask.")])
    world.until(lambda: world.ticket(n).waits_for)
    world.owner(actions.cancel, other)
    world.until(lambda: "Left to the owner" in world.events(n))
    assert world.ticket(n).reason.startswith("dev_attempts")


def test_one_ticket_that_keeps_blocking_does_not_pause_its_project(world):
    n = world.start(triage_delay_seconds=1, dev_attempts=1).issue(develop=[NOTHING])
    for _ in range(3):
        world.reaches(n, "blocked")
        assert Project.objects.get().blocks_in_a_row <= 1
        transitions.send_to_development(world.ticket(n), "Again.")
