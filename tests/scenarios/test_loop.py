"""From a ready issue to a merge, on every host."""

import pytest

from tests.support.world import APPROVE, FEATURE, asks, does, rejects
from tickets.owner import actions

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.sandboxed
@pytest.mark.quick_on("github", "gitlab")
def test_a_ready_issue_is_merged_and_cleaned_up(world):
    n = world.start().issue(develop=[does(commit="Added the feature.")])
    unlabelled = world.site.issue("Not yet")
    world.lands(n)

    assert f"src/f{n}.sh" in world.site.files()
    assert world.site.git("log", "-1", "--no-merges", "--format=%s", "main").startswith("feat: added the feature")
    assert world.pull(n).title == "feat: added the feature" and "normalised" in world.events(n)
    assert world.roles(n) == ["develop", "review"]
    assert f"+echo {n}" in world.prompts("review", n)[0] and "Adds the feature" not in world.prompts("review", n)[0]
    assert world.site.labels(n) == {"forge:merged"} and not world.site.bot_comments(n)
    assert world.site.branches() == ["main"]
    assert world.settles(unlabelled, "backlog").reason and not world.site.labels(unlabelled)


@pytest.mark.needs("ci")
@pytest.mark.quick_on("github")
@pytest.mark.postgresql
def test_red_ci_and_a_rejection_are_each_repaired(world):
    runs = [does(f"{FEATURE}; touch src/ci-only-fault"), does("rm src/ci-only-fault"), does("echo '#' >> src/f$n.sh")]
    n = world.start(review_rounds=2).issue(develop=runs, review=[rejects("Zero is not handled"), APPROVE])
    world.lands(n)

    assert world.roles(n) == ["develop", "develop", "review", "develop", "review"]
    modes = world.ticket(n).runs.filter(role="develop").order_by("id").values_list("mode", flat=True)
    assert list(modes) == ["new", "armed-fix-ci", "armed-fix-review"]
    _, after_ci, after_review = world.prompts("develop", n)
    assert "ci/build" in after_ci and "ci-only-fault is there" in after_ci
    assert "Zero is not handled" in (feedback := after_review.partition("<feedback>")[2])
    assert "ci-only-fault" not in feedback and "ci-only-fault" in after_review.partition("</earlier_findings>")[0]
    (posted,) = world.site.bot_comments(world.pull(n).number, on_pull=True)
    assert "Zero is not handled" in posted


def test_a_question_parks_the_work_until_it_is_answered(world):
    n = world.start().issue(develop=[asks("Celsius?", "echo half > src/half"), does()])
    ticket = world.settles(n, "blocked")
    (comment,) = world.site.bot_comments(n)
    assert "Celsius?" in comment and "ticket answer" in comment
    assert ticket.offered_answers == ["Yes", "No"] and not world.site.pulls()
    assert world.site.labels(n) == {"forge:blocked"}

    world.owner(actions.answer, n, "Use kelvin")
    world.lands(n)
    assert "src/half" in world.site.files()
    assert "Use kelvin" in world.prompts("develop", n)[1] and "Use kelvin" in world.prompts("review", n)[0]


@pytest.mark.postgresql
def test_approvals_carry_over_a_clean_update_and_merges_are_serial(world):
    world.start(merge="ask")
    tickets = [world.issue(), world.issue()]
    for n in tickets:
        world.settles(n, "awaiting_approval")
    assert world.site.files() == ["check.sh", "src/base.sh", "tests/test_base.sh"]

    for n in tickets:
        world.owner(actions.approve, n)
    for n in tickets:
        world.lands(n)
        assert world.roles(n) == ["develop", "review"]
    assert "Brought up to date" in world.events(tickets[1])


@pytest.mark.sandboxed
def test_a_conflict_is_resolved_by_an_agent_and_judged_again(world):
    runs = [does(f"{FEATURE}; echo ours > NOTES"), does("true"), does("printf 'theirs\\nours\\n' > NOTES")]
    n = world.start(merge="ask").issue(develop=runs)
    world.settles(n, "awaiting_approval")
    world.site.push("main", {"NOTES": "theirs\n"})
    world.owner(actions.approve, n)
    world.until(lambda: world.roles(n).count("review") == 2)
    world.reaches(n, "awaiting_approval")

    assert "Conflict markers are left in NOTES" in world.prompts("develop", n)[2]
    assert world.site.git("log", "--format=%s", f"main..feat/{n}") == f"feat: add f{n}"
    world.owner(actions.approve, n)
    world.lands(n)
    assert world.site.git("show", "main:NOTES") == "theirs\nours"


def test_a_persons_push_withdraws_the_verdict_and_lands_under_their_name(world):
    n = world.start(merge="ask").issue()
    world.settles(n, "awaiting_approval")
    world.owner(actions.approve, n)
    theirs = world.site.push(f"feat/{n}", {"src/late.sh": "echo late\n"})
    world.site.push("main", {"OTHER": "other\n"})
    world.until(lambda: world.roles(n).count("review") == 2)
    world.reaches(n, "awaiting_approval")
    assert world.pull(n).head == theirs
    assert "src/late.sh" in world.prompts("review", n)[1] and "src/late.sh" not in world.site.files()

    world.owner(actions.approve, n)
    world.lands(n)
    assert {"src/late.sh", "OTHER", f"src/f{n}.sh"} <= set(world.site.files())
    assert "Owner <owner@example.invalid>" in world.site.git(
        "log", "--format=%an <%ae>%n%B", "main", "--", "src/late.sh"
    )


def test_a_pull_request_ends_its_ticket_as_people_end_it(world):
    world.start(merge="ask")
    merged, closed, abandoned = world.issue(), world.issue(), world.issue()
    for n in (merged, closed, abandoned):
        world.settles(n, "awaiting_approval")
    world.site.merge_by_hand(world.pull(merged).number)
    world.site.close_pull(world.pull(closed).number)
    world.site.close(abandoned)

    world.settles(merged, "merged")
    assert world.site.is_closed(merged)
    for n in (closed, abandoned):
        world.settles(n, "closed")
        assert world.pull(n).state == "closed" and f"feat/{n}" in world.site.branches()


@pytest.mark.needs("reviews")
@pytest.mark.quick_on("github")
def test_a_trusted_persons_change_request_arms_one_repair(world):
    n = world.start(merge="ask").issue(develop=[does(), does("echo '# named' >> src/f$n.sh")])
    world.settles(n, "awaiting_approval")
    number = world.pull(n).number
    world.site.request_changes(number, "Not quite.", line_comments=[(f"src/f{n}.sh", 1, "Name the number.")])
    world.until(lambda: world.roles(n).count("review") == 2)
    world.idle()

    assert world.roles(n) == ["develop", "review", "develop", "review"]
    assert "Name the number." in world.prompts("develop", n)[1]


@pytest.mark.needs("protection", "reviews")
@pytest.mark.quick_on("github")
@pytest.mark.postgresql
def test_a_required_human_review_is_waited_for_without_a_worktree(world):
    world.site.protect(checks=["ci/build"], approvals=1)
    n = world.start().issue()
    world.until(lambda: (ticket := world.ticket(n)) and ticket.pulls.exclude(held_reason="").exists())
    world.idle()
    ticket = world.ticket(n)
    assert ticket.status == "in_review" and not world.worktree(n).exists()
    assert ticket.reason == ticket.pulls.get().held_reason

    world.site.approve(world.pull(n).number)
    world.lands(n)
