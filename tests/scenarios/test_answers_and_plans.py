"""A ticket can end in an answer, and can begin with a plan."""

import pytest

from tests.forgeweb.pages.forms import form_on
from tests.support.world import FEATURE, answers, asks, does
from tickets.errors import Refused
from tickets.models import Pause
from tickets.owner import actions, overview, talk

pytestmark = pytest.mark.django_db(transaction=True)
PLAN = answers("The plan is PAPA.", "touch src/early")


def awaited():
    return [(ticket["status"], ticket["awaits"]) for ticket in overview.as_json()["tickets"]]


def test_a_question_is_answered_in_one_run_and_a_comment_goes_on(world, owner):
    n = world.start(dev_attempts=1).issue(develop=[answers("In OSCAR."), answers("Nowhere else.")])
    world.settles(n, "blocked")
    assert "In OSCAR." in world.site.bot_comments(n)[0] and "In OSCAR." in owner.get("/").text
    assert awaited() == [("blocked", "reply")] and not world.site.pulls()

    world.site.comment(n, "Where else?")
    world.until(lambda: len(world.site.bot_comments(n)) == 2)
    assert "In OSCAR." in (prompt := world.prompts("develop", n)[1]) and "Where else?" in prompt
    assert "OSCAR" not in world.site.bot_comments(n)[1] and world.roles(n) == ["develop"] * 2

    form_on(owner, "/", "Close the ticket and its issue")()
    assert world.settles(n, "closed") and world.site.is_closed(n)


@pytest.mark.hosts("local")
def test_answers_are_no_failures(world):
    world.start(triage_delay_seconds=1)
    numbers = [world.issue(develop=[answers("Fixed already."), does()]) for _ in range(3)]
    world.until(lambda: awaited() == [("blocked", "reply")] * 3)
    world.idle()
    assert not Pause.objects.exists() and all(world.roles(n) == ["develop"] for n in numbers)
    world.owner(actions.answer, numbers[0], "It is not. Do it.")
    world.lands(numbers[0])


@pytest.mark.hosts("local")
def test_an_answer_beside_a_change_is_posted_and_the_change_goes_on(world):
    n = world.start().issue(develop=[answers("Mind the cache.", does())])
    world.lands(n)
    assert ["Mind the cache." in text for text in world.site.bot_comments(n)] == [True]


@pytest.mark.hosts("gitea")
def test_a_repair_that_only_answers_goes_to_the_owner_at_once(world):
    n = world.start().issue(develop=[does(f"{FEATURE}; touch src/ci-only-fault"), answers("CI lacks a secret.")])
    ticket = world.settles(n, "blocked")
    assert (ticket.cause, ticket.reason, world.roles(n)) == ("answer", "CI lacks a secret.", ["develop"] * 2)
    world.owner(actions.cancel, n)
    assert world.settles(n, "closed") and not world.site.is_closed(n)


@pytest.mark.postgresql
def test_a_plan_is_approved_before_anything_is_written(world, owner):
    long_plan = answers(f"The plan is QUEBEC. {'Then more. ' * 3000}THE END", "touch src/early")
    n = world.start(dev_attempts=1).issue(labels=["Plan-First"], develop=[PLAN, long_plan, does()])
    world.settles(n, "blocked")
    assert awaited() == [("blocked", "plan_approval")] and "PAPA" in world.site.bot_comments(n)[0]
    stale = form_on(owner, "/", "Approve the plan")

    world.site.comment(n, "Too short.")
    world.until(lambda: len(world.site.bot_comments(n)) == 2)
    assert "PAPA" in world.prompts("develop", n)[1] and not world.site.pulls()
    assert "THE END" in world.site.bot_comments(n)[1] and "THE END" in owner.get("/").text
    assert "since you saw it" in stale().text

    form_on(owner, "/", "Approve the plan")()
    world.lands(n)
    for prompt in (world.prompts("develop", n)[2], world.prompts("review", n)[0]):
        assert "<approved_plan>\nThe plan is QUEBEC." in prompt and "PAPA" not in prompt
    assert "src/early" not in world.site.files()


@pytest.mark.hosts("local")
def test_only_an_approval_starts_the_work(world):
    script = [asks("Which?", FEATURE), does(), PLAN, PLAN, PLAN, does("touch src/late")]
    n = world.start(plan_first="on").issue(develop=script)
    world.settles(n, "blocked")
    with pytest.raises(Refused, match="nothing to approve"):
        world.owner(actions.approve, n)
    for action, words in ((actions.answer, ["Yes"]), (actions.retry, []), (talk.tell, ["Go ahead"])):
        world.owner(action, n, *words)
        assert world.settles(n, "blocked").cause == "plan"
    world.owner(actions.approve, n)
    world.lands(n)
    assert {"src/late", "src/early", f"src/f{n}.sh"} & set(world.site.files()) == {"src/late"}


@pytest.mark.hosts("local")
def test_the_switch_asks_for_a_plan_and_the_setting_spares_work_that_has_begun(world, owner):
    begun = world.start(merge="ask").issue(develop=[does(), does("touch src/more")])
    world.settles(begun, "awaiting_approval")
    world.script(planned := begun + 1, develop=[PLAN])
    form_on(owner, "/new/", "Start the ticket")(title="Plan it", plan_first="on")
    assert world.settles(planned, "blocked").cause == "plan"
    world.set(plan_first="on")
    world.owner(actions.reject, begun, "More.")
    assert world.settles(begun, "awaiting_approval").open_pull().files.filter(path="src/more").exists()


@pytest.mark.hosts("local")
def test_what_the_owner_wrote_while_it_planned_is_not_dropped(world):
    n = world.start(plan_first="on").issue(develop=[PLAN, does()])
    world.settles(n, "blocked")
    world.owner(actions.take_over, n)
    world.until(world.worktree(n).exists)
    (world.worktree(n) / "src/mine").write_text("mine")
    world.owner(actions.hand_back, n)
    world.lands(n)
    assert "src/mine" in world.site.files()


@pytest.mark.hosts("github")
def test_a_plan_can_follow_an_answer_and_an_edit_of_the_text_gets_a_new_one(world):
    n = world.start().issue(develop=[answers("It is possible."), PLAN, answers("The plan is QUEBEC.")])
    world.settles(n, "blocked")
    world.site.label(n, "plan-first")
    world.site.comment(n, "Then do it.")
    world.until(lambda: world.ticket(n).cause == "plan")
    world.site.edit(n, "Goal: something else.")
    world.until(lambda: world.ticket(n).cause == "plan" and "QUEBEC" in world.ticket(n).reason)
