"""Where a merge train cannot work, Forge says why and merges one by one."""

import pytest
from django.core.management import call_command

from tests.scenarios.trains.helpers import all_merge, in_ci, landed, riders, trains, troubles
from tests.support.world import does
from tickets.models import Project, StepRequest
from tickets.steps.project.train_departure import Departure

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.hosts("github")
def test_trains_that_fail_for_being_trains_cost_no_repair_and_are_given_up(world, approved):
    tickets = approved(scripts=[[does()]] * 4)
    world.ci_runs = lambda branch: "train" not in branch

    def refuse_trains():
        for train in trains(world).filter(state="open"):
            world.site.set_status(train.head, "ci/build", "failure", "bad branch name")
        return landed(world) == tickets

    world.until(refuse_trains)
    assert [world.roles(n) for n in tickets] == [["develop", "review"]] * 4
    assert len(troubles()) == 1 and "trains keep failing" in troubles()[0]


@pytest.mark.hosts("local")
def test_an_uncommitted_file_in_the_way_is_told_once_and_suspends_no_trains(world, approved):
    first, held = approved(2)
    (world.site.folder / f"src/f{held}.sh").write_text("mine")
    world.reaches(first, "merged")
    world.until(troubles)
    assert len(troubles()) == 1 and f"src/f{held}.sh" in troubles()[0] and Project.objects.get().train_size == 8


@pytest.mark.hosts("github")
def test_a_train_whose_ci_hangs_is_given_up_aloud(world, approved):
    tickets = approved(2, ci_timeout_seconds=10, ci_waits=1)
    world.site.set_status(in_ci(world).head, "ci/build", "pending")
    all_merge(world, tickets)
    assert len(trains(world)) == 1 and "A merge train was given up" in troubles()[0]


@pytest.mark.hosts("local")
def test_a_departure_that_keeps_failing_gives_way_to_serial_merges(world, approved, monkeypatch):
    tickets = approved(2)
    monkeypatch.setattr(Departure, "run", lambda departure: 1 / 0)
    world.until(lambda: StepRequest.objects.exclude(error="").update(failures=8))
    all_merge(world, tickets)
    assert "ZeroDivisionError" in troubles()[0]


def only_squash(world):
    on_github = {"allow_rebase_merge": False, "allow_merge_commit": False}
    world.site.fake.settings |= on_github if world.site.kind == "github" else {"squash_option": "always"}


OBSTACLES = {
    "only allows squashing": only_squash,
    "queue of its own": lambda world: world.site.require_queue(),
    "requires an approval": lambda world: world.site.protect(approvals=1),
}


@pytest.mark.hosts("github", "gitlab")
@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_where_no_train_can_work_the_owner_is_told_once(world, approved, obstacle):
    approved(2, merge_method="squash")
    OBSTACLES[obstacle](world)
    world.until(lambda: world.ticket(1).pulls.get().merged_onto)
    Project.objects.update(no_trains_until=None)
    world.idle(10)
    assert not trains(world) and len([text for text in troubles() if "one change at a time" in text]) == 1
    assert obstacle in troubles()[-1]


@pytest.mark.hosts("gitea")
def test_required_approvals_on_gitea_rule_trains_out(world, approved):
    world.site.protect(approvals=1)
    approved(2)
    world.until(troubles)
    assert "requires an approval" in troubles()[0] and not trains(world)


@pytest.mark.hosts("github")
def test_a_train_for_which_no_ci_starts_is_given_up(world, approved, owner, capsys):
    tickets = approved(2, no_checks_seconds=20)
    in_ci(world)
    all_merge(world, tickets)
    assert len(trains(world)) == 1 and "no check starts" in troubles()[0]
    call_command("status")
    printed = capsys.readouterr().out
    assert troubles()[0] in printed and "a train of" not in printed and "no check starts" in owner.get("/board/").text


@pytest.mark.hosts("github")
def test_a_change_that_the_host_may_hold_back_does_not_ride(world, approved):
    world.site.protect()
    first, discussed, last = approved()
    world.site.review(world.pull(discussed).number, "", user="outsider", line_comments=[("src/f2.sh", 1, "Why?")])
    all_merge(world, [first, last])
    assert riders(world) == [[first, last]]
