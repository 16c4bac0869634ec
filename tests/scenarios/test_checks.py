"""Which checks count, and what happens where none starts."""

import pytest

from tests.support.world import does
from tickets.models import Event, Pause
from tickets.owner import actions

pytestmark = pytest.mark.django_db(transaction=True)
hosts = pytest.mark.hosts


def without_ci(world, develop=None, **settings):
    """A ticket whose pull request is open, and for which CI never starts."""
    world.ci_runs = lambda branch: False
    n = world.start(**{"no_checks_seconds": 10, **settings}).issue(develop=[develop or does()])
    world.reaches(n, "in_review")
    return n


def troubles():
    return list(Event.objects.filter(kind=Event.Kind.TROUBLE).values_list("text", flat=True))


@hosts("gitea", "github")
def test_an_advisory_check_is_shown_and_neither_repaired_nor_waited_for(world):
    n = without_ci(world, advisory_checks="Style/*, slow", no_checks_seconds=300)
    for sha in (world.pull(n).head, world.site.git("rev-parse", "main")):
        world.site.set_status(sha, "style/spelling", "failure")
        world.site.set_status(sha, "slow", "pending")
    world.ci_runs = lambda branch: True
    world.lands(n)
    assert world.roles(n) == ["develop", "review"] and not Pause.objects.exists()
    assert "style/spelling failed, but is advisory" in world.ticket(n).pulls.get().ci_remarks


@hosts("github", "gitlab")
def test_an_advisory_check_that_the_host_requires_is_repaired(world):
    if world.site.kind == "gitlab":
        world.site.fake.settings["only_allow_merge_if_pipeline_succeeds"] = True
    else:
        world.site.protect(checks=["style"])
    n = without_ci(world, advisory_checks="style")
    world.site.run_job(world.pull(n).head, "style", passes=False)
    world.until(lambda: world.ticket(n).repair == "ci")
    assert "style failed" in world.ticket(n).feedback


@hosts("github")
def test_a_hanging_test_is_repaired(world):
    n, fake = without_ci(world), world.site.fake
    fake.add_timed_out_job(fake.add_run(world.pull(n).head, "CI", "cancelled"), "test")
    world.until(lambda: world.ticket(n).repair == "ci")
    assert "ran into its timeout" in world.ticket(n).feedback


@hosts("github")
def test_an_unpaid_bill_buys_no_repair_and_the_owner_is_told_once(world):
    n, fake = without_ci(world), world.site.fake
    fake.add_unpaid_job(fake.add_run(world.pull(n).head, "CI", "failure"), "test")
    world.idle(20)
    assert len(troubles()) == 1 and "payments have failed" in troubles()[0]
    assert "test could not run" in world.ticket(n).reason and not world.ticket(n).slot

    fake.add_run(world.pull(n).head, "CI", "success", {"test": "success"})
    world.settles(n, "merged")
    assert world.roles(n) == ["develop", "review"]


@hosts("github")
def test_a_red_bases_hold_lifts_though_a_deployment_waits_for_a_person(world):
    world.site.push("main", {"src/ci-only-fault": ""})
    n = world.start().issue()
    world.until(Pause.objects.exists)
    mended = world.site.push("main", {"src/ci-only-fault": None})
    world.site.fake.add_run(mended, "Deploy", "waiting", {"production": "waiting"}, "push")
    world.settles(n, "merged")
    assert world.roles(n) == ["develop", "review"]


@pytest.mark.needs("ci")
@pytest.mark.quick_on("github")
@pytest.mark.postgresql
def test_without_any_check_the_gates_run_and_the_owner_decides_even_with_auto(world):
    n = without_ci(world)
    ticket = world.reaches(n, "awaiting_approval")
    assert "CI did not run" in ticket.reason and world.roles(n) == ["develop", "review"]
    assert ticket.pulls.get().ci_summary == "CI did not run, and the gates passed on a clean checkout"

    world.owner(actions.approve, n)
    world.site.push("main", {"other": "text"})
    world.settles(n, "merged")
    assert world.events(n).count("Approved") == 1


@hosts("github")
@pytest.mark.parametrize("state", ["success", "failure"])
def test_a_check_that_turns_up_late_still_counts(world, state):
    n = without_ci(world)
    world.reaches(n, "awaiting_approval")
    world.site.set_status(world.pull(n).head, "late", state)
    if state == "success":
        world.settles(n, "merged")
    else:
        world.owner(actions.approve, n)
        world.until(lambda: world.ticket(n).repair == "ci")
        assert "src/f1.sh" not in world.site.files()


@hosts("github")
def test_an_approval_that_counted_on_ci_does_not_cover_an_update_that_got_none(world):
    n = world.start(merge="ask", no_checks_seconds=10).issue()
    card = world.reaches(n, "awaiting_approval").pulls.get().card_digest
    world.ci_runs = lambda branch: False
    world.site.push("main", {"other": "text"})
    world.owner(actions.approve, n)
    assert "CI did not run" in world.reaches(n, "awaiting_approval").reason
    assert world.ticket(n).pulls.get().card_digest != card


@hosts("github", "gitlab")
def test_the_gates_never_stand_in_for_a_required_check(world):
    if world.site.kind == "gitlab":
        world.site.fake.settings["only_allow_merge_if_pipeline_succeeds"] = True
    else:
        world.site.protect(checks=["ci/build"])
    n = without_ci(world, ci_skips="*")
    world.idle(15)
    assert world.ticket(n).reason.startswith("Waiting for CI") and world.roles(n) == ["develop"]


@hosts("github")
@pytest.mark.parametrize(
    ("change", "status"),
    [("mkdir docs; echo a > docs/a.md", "merged"), ("mkdir docs; mv README.md docs/", "awaiting_approval")],
)
def test_the_gates_stand_in_at_once_only_where_ci_skips_covers_every_file(world, change, status):
    world.site.push("main", {"README.md": "words\n"})
    n = without_ci(world, does(change), ci_skips="docs/", no_checks_seconds=3000 if status == "merged" else 10)
    world.settles(n, status)
    assert ("ci_skips covers" in world.events(n)) is (status == "merged")


@hosts("github")
def test_gates_that_stand_in_and_fail_are_repaired(world):
    n = without_ci(world, ci_skips="*", gates="test ! -e pushed-by-hand", merge="ask")
    world.site.push(f"feat/{n}", {"pushed-by-hand": ""})
    world.until(lambda: world.ticket(n).repair == "ci")
    assert "pushed-by-hand" in world.ticket(n).feedback


@hosts("github")
def test_a_run_that_skipped_every_job_does_not_pass_for_ci(world):
    n = without_ci(world)
    world.reaches(n, "awaiting_approval")
    world.site.fake.add_run(world.pull(n).head, "Bot", "skipped", {"answer": "skipped"}, "pull_request_review")
    world.idle(15)
    assert "CI did not run" in world.ticket(n).reason


@hosts("github")
def test_a_check_that_is_named_like_a_gate_is_still_the_hosts(world):
    world.ci_runs = lambda branch: branch != "main"
    world.site.set_status(base := world.site.git("rev-parse", "main"), "true", "failure")
    n = world.start(gates="true").issue()
    world.until(Pause.objects.exists)
    world.site.set_status(base, "true", "success")
    world.settles(n, "merged")


@hosts("github")
def test_a_base_that_standing_in_gates_found_red_is_tried_again_when_it_moves(world):
    n = without_ci(world, ci_skips="*", gates=f"test -e mended -o ! -e {world.folder}/broken")
    (world.folder / "broken").touch()
    world.until(Pause.objects.exists)
    world.site.push("main", {"mended": ""})
    world.settles(n, "merged")
    assert world.roles(n) == ["develop", "review"]


@hosts("github")
def test_ci_skips_does_not_excuse_the_repair_of_a_check_that_failed(world):
    n = without_ci(world, ci_skips="*", merge="ask")
    world.script(n, develop=[does("echo more > more")])
    world.site.set_status(world.pull(n).head, "lint", "failure")
    world.until(lambda: world.roles(n).count("develop") == 2)
    world.set(merge="auto")
    assert "CI did not run" in world.reaches(n, "awaiting_approval").reason
