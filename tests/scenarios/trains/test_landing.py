"""Approved changes are tested together, and land together."""

import pytest

from tests.scenarios.trains.helpers import all_merge, in_ci, landed, riders, trains
from tickets.models import Event, Worker
from tickets.owner import actions, reverts

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.quick_on("local")
@pytest.mark.postgresql
def test_changes_land_together_and_each_keeps_its_own(world, approved):
    if "protection" in world.site.features:
        world.site.protect(checks=["ci/build"] * (world.site.kind != "gitlab"), up_to_date=True)
    tickets = approved()
    before = len(world.builds)
    all_merge(world, tickets)

    assert riders(world) == [tickets] and landed(world) == tickets
    assert len([build for build in world.builds[before:] if build.branch != "main"]) <= 1
    assert world.site.git("rev-parse", "main^{tree}") == world.site.git(
        "rev-parse", f"{trains(world)[0].head}^{{tree}}"
    )
    assert world.site.branches() == ["main"] and "open" not in [pull.state for pull in world.site.pulls()]
    for n in tickets:
        pull = world.ticket(n).pulls.get()
        assert world.site.git("log", "--no-merges", "--format=%s", "main", "--", f"src/f{n}.sh") == f"feat: add f{n}"
        assert world.site.git("diff", "--name-only", f"{pull.merge_sha}^", pull.merge_sha).split()[0] == f"src/f{n}.sh"
        assert pull.merge_sha in world.site.bot_comments(pull.number, on_pull=True)[-1]
        assert world.site.is_closed(n) and world.roles(n) == ["develop", "review"]
    assert sorted(Event.merges().values_list("ticket__number", flat=True)) == tickets

    world.owner(reverts.revert, tickets[1], "")
    world.reaches(tickets[1], "backlog")
    assert landed(world) == [tickets[0], tickets[2]]


@pytest.mark.hosts("local")
@pytest.mark.parametrize(("method", "commits", "merges"), [("rebase", 3, 0), ("squash", 3, 0), ("merge", 6, 3)])
def test_each_merge_method_leaves_its_history(world, approved, method, commits, merges):
    tickets = approved(2, merge_method=method)
    all_merge(world, tickets)
    assert world.site.git("rev-list", "--count", "main") == str(commits)
    assert world.site.git("rev-list", "--count", "--merges", "main") == str(merges)
    assert [world.pull(n).state for n in tickets] == ["merged", "merged"]


@pytest.mark.hosts("gitea")
def test_gitea_shows_the_riders_as_merged_where_it_allows_that(world, approved):
    world.site.api("PATCH", "", {"has_pull_requests": True, "allow_manual_merge": True})
    tickets = approved(2)
    all_merge(world, tickets)
    assert [world.pull(n).state for n in tickets] == ["merged", "merged"]


@pytest.mark.hosts("local")
def test_a_train_is_no_longer_than_the_setting_and_a_lone_change_takes_the_plain_path(world, approved):
    tickets = approved(merge_train=2)
    all_merge(world, tickets)
    assert riders(world) == [[1, 2]] and "Brought up to date" in world.events(3)


@pytest.mark.hosts("github")
def test_a_ticket_that_only_waits_its_turn_gives_its_worktree_to_another(world):
    world.start(merge_train=8)
    Worker.objects.update(slots=2)
    world.ci_runs = lambda branch: False
    tickets = [world.issue(), world.issue()]
    world.until(lambda: world.project.pulls.count() == 2)
    actions.pause(None, "owner")
    world.ci_runs = lambda branch: "train" not in branch
    world.idle(10)
    actions.resume(None, "owner")
    in_ci(world)
    world.idle(5)
    assert all(world.ticket(n).slot for n in tickets)

    world.reaches(world.issue(), "in_review")
    assert sorted(bool(world.ticket(n).slot) for n in tickets) == [False, True]
