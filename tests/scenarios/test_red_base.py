"""Nothing merges onto a red base, and no ticket pays for it."""

import pytest

from tests.support.world import FEATURE, does
from tickets.core.steps import Step
from tickets.models import Pause
from tickets.owner import actions

pytestmark = pytest.mark.django_db(transaction=True)


def waits_for_the_base(world, n):
    world.until(lambda: (ticket := world.ticket(n)) and "which is red" in ticket.reason)
    world.until(lambda: not world.worktree(n).exists())


@pytest.mark.hosts("gitea", "github")
def test_tickets_wait_for_a_red_base_while_the_fix_passes(world):
    world.site.push("main", {"src/ci-only-fault": ""})
    n = world.start(review_rounds=0).issue()
    waits_for_the_base(world, n)
    fix = world.issue(develop=[does("rm src/ci-only-fault")])
    waits_for_the_base(world, fix)
    assert "ci/build" in Pause.objects.get().reason

    world.owner(actions.mark_as_fix, fix)
    for ticket in (fix, n):
        world.settles(ticket, "merged")
    assert world.roles(n) == ["develop", "review"] and not Pause.objects.exists()


@pytest.mark.hosts("github")
@pytest.mark.postgresql
def test_the_owner_is_told_which_merge_came_before_and_can_overrule(world):
    world.ci_runs = lambda branch: branch != "main"
    first = world.start().issue()
    world.lands(first)
    world.site.set_status(world.site.git("rev-parse", "main"), "nightly", "failure")
    assert f"#{first} (feat: add f{first}) came just before" in world.until(Pause.objects.first).reason

    second = world.issue()
    waits_for_the_base(world, second)
    actions.resume(world.project, "owner")
    world.lands(second)


@pytest.mark.hosts("local")
def test_gates_that_fail_on_the_base_too_cost_no_round(world):
    n = world.start(merge="ask", review_rounds=0).issue()
    world.settles(n, "awaiting_approval")
    world.site.push("main", {"src/base.sh": "echo broken\n"})
    world.owner(actions.approve, n)
    waits_for_the_base(world, n)

    world.site.push("main", {"src/base.sh": "echo base\n"})
    world.lands(n)
    assert world.roles(n) == ["develop", "review"]


@pytest.mark.hosts("local")
def test_a_gate_that_the_base_broke_parks_the_ticket_until_the_fix_has_merged(world):
    world.start(dev_attempts=1, gate_fixes=0, proof="require", test_command="sh check.sh")
    world.lands(world.issue())
    world.site.push("main", {"src/base.sh": "echo broken\n"})
    n = world.issue()
    assert "`sh check.sh` fails on main" in world.until(Pause.objects.first).reason
    fix = world.issue(develop=[does("echo 'echo base' > src/base.sh")])
    world.idle(4)
    world.until(lambda: not world.worktree(n).exists())
    assert not world.roles(fix)

    world.owner(actions.mark_as_fix, fix)
    world.lands(fix)
    world.lands(n)
    assert world.roles(n) == ["develop", "review"]


@pytest.mark.hosts("github")
def test_a_failure_waits_for_the_same_check_on_the_base_and_an_unrelated_resume_changes_nothing(world):
    world.ci_runs = lambda branch: branch != "main"
    base = world.site.push("main", {"src/ci-only-fault": ""})
    world.site.set_status(base, "ci/build", "pending")
    n = world.start().issue()
    world.until(lambda: (ticket := world.ticket(n)) and "not finished on the base" in ticket.reason)
    world.site.set_status(base, "ci/build", "failure")
    waits_for_the_base(world, n)

    actions.pause(None, "owner")
    actions.resume(None, "owner")
    assert Pause.objects.get().cause == "red_base" and world.roles(n) == ["develop"]


@pytest.fixture
def database(world):
    """A file that stands for something that the tests need."""
    (up := world.folder / "database").touch()
    world.start(gates=f"test -e {up}\nsh check.sh", dev_attempts=1, gate_fixes=0, review_rounds=0)
    return up


@pytest.mark.hosts("local")
@pytest.mark.postgresql
def test_an_outage_under_the_gates_costs_nothing_and_is_tried_again_with_a_back_off(world, database):
    n = world.issue(develop=[does(f"{FEATURE}; rm {database}")])
    world.until(lambda: "again after 8 s" in world.events(n))
    assert "again after 2 s" in world.events(n) and "fails on its base too" in world.ticket(n).reason

    database.touch()
    world.lands(n)
    assert world.roles(n) == ["develop", "review"] and not Pause.objects.exists()


@pytest.mark.hosts("local")
def test_an_outage_under_the_gates_that_stand_for_ci_ends_without_a_new_base(world, database):
    n = world.issue()
    world.until_due(Step.CHECK, n)
    database.unlink()
    world.until(lambda: world.ticket(n).pulls.get().ci_waits_used > 1)

    database.touch()
    world.lands(n)
    assert world.roles(n) == ["develop", "review"] and not Pause.objects.exists()


@pytest.mark.hosts("local")
def test_an_outage_that_also_stops_setup_costs_nothing(world, database):
    world.set(setup=f"test -e {database} # in setup")
    n = world.issue(develop=[does(f"{FEATURE}; rm {database}")])
    world.until(lambda: "again after 8 s" in world.events(n))

    database.touch()
    world.lands(n)
    assert world.roles(n) == ["develop", "review"]


@pytest.mark.hosts("local")
def test_an_outage_during_the_first_setup_is_waited_out_before_the_agent_runs(world, database):
    world.set(setup=f"test -e {database} # in setup")
    n = world.issue()
    world.until_due(Step.DEVELOP, n)
    database.unlink()
    world.until(lambda: "again after 8 s" in world.events(n))
    assert not world.roles(n)

    database.touch()
    world.lands(n)
    assert world.roles(n) == ["develop", "review"] and not Pause.objects.exists()


@pytest.mark.hosts("local")
def test_what_a_generator_wrote_during_an_outage_is_not_taken_for_mending(world, database):
    database.write_text("table\n")
    world.site.push("main", {"schema": "table\n"})
    world.set(gates=f"cat {database} | sort > schema && git diff --exit-code")
    n = world.issue(develop=[does(f"{FEATURE}; rm {database}")])
    world.until(lambda: "again after 4 s" in world.events(n))

    database.write_text("table\n")
    world.lands(n)
    assert world.site.git("show", "main:schema") == "table" and "schema" not in world.events(n).replace("> schema", "")


@pytest.mark.hosts("local")
def test_an_outage_that_begins_between_two_gates_costs_nothing(world, database):
    falls_once = f"[ ! -e src/f1.sh -o -e {database}-fell ] || {{ mv {database} {database}-fell; false; }}"
    world.set(gates=f"test -e {database}\n{falls_once}")
    n = world.issue()
    world.until(lambda: "again after 2 s" in world.events(n))

    database.touch()
    world.lands(n)
    assert world.roles(n) == ["develop", "review"]


@pytest.mark.hosts("local")
def test_a_green_change_does_not_wait_for_an_outage_that_nobody_tries_any_more(world, database):
    world.set(merge="ask")
    world.settles(green := world.issue(), "awaiting_approval")
    world.until_due(Step.CHECK, red := world.issue())
    database.unlink()
    world.until(Pause.objects.first)
    world.owner(actions.cancel, red)

    database.touch()
    world.owner(actions.approve, green)
    world.lands(green)


@pytest.mark.hosts("local")
def test_taking_over_the_ticket_that_waits_leaves_no_new_work_held(world, database):
    first = world.issue(develop=[does(f"{FEATURE}; rm {database}")])
    world.until(lambda: Pause.objects.exists() and not world.worktree(first).exists())
    world.owner(actions.take_over, first)

    database.touch()
    world.lands(world.issue())


@pytest.mark.hosts("local")
def test_an_outage_that_ends_while_the_base_is_set_up_costs_nothing(world, database):
    world.set(setup=f"touch {database}")
    world.lands(n := world.issue(develop=[does(f"{FEATURE}; rm {database}")]))
    assert world.roles(n) == ["develop", "review"]


@pytest.mark.hosts("local")
def test_a_ticket_that_waits_out_an_outage_can_be_cancelled_without_leaving_new_work_held(world, database):
    first = world.issue(develop=[does(f"{FEATURE}; rm {database}")])
    world.until(Pause.objects.first)
    world.owner(actions.cancel, first)

    database.touch()
    world.lands(world.issue())
