"""People act, the base moves or a reply is lost while a merge train is under way."""

from functools import cache

import pytest

from tests.scenarios.trains.helpers import about_to_land, all_merge, in_ci, landed, riders, trains
from tests.support.git import git
from tickets.core.steps import Step
from tickets.engine import runner, scheduler
from tickets.hosts.base import Unavailable
from tickets.models import Event, Job, Ticket
from tickets.owner import actions, talk

pytestmark = pytest.mark.django_db(transaction=True)


INTERRUPTIONS = {
    "cancel": lambda world, n: world.owner(actions.cancel, n),
    "closed issue": lambda world, n: world.site.close(n),
    "closed pull request": lambda world, n: world.site.close_pull(world.pull(n).number),
    "hold": lambda world, n: world.site.label(n, "hold"),
    "comment": lambda world, n: world.site.comment(n, "Wait, this is wrong."),
    "edit": lambda world, n: world.site.edit(n, "Goal: something else."),
    "push": lambda world, n: world.site.push(f"feat/{n}", {"src/more": "x"}),
}


@pytest.mark.hosts("local")
@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_a_rider_that_goes_stale_at_the_last_moment_stays_behind(world, approved, interruption):
    first, stale, last = approved()
    _, job = about_to_land(world)
    INTERRUPTIONS[interruption](world, stale)
    runner.run(job.pk)
    assert landed(world) == []
    all_merge(world, [first, last])
    assert riders(world) == [[first, stale, last], [first, last]] and landed(world) == [first, last]


@pytest.mark.hosts("github")
def test_a_cancel_replaces_the_train_without_waiting_for_its_ci(world, approved):
    approved()
    in_ci(world)
    world.owner(actions.cancel, 1)
    world.until(lambda: riders(world) == [[1, 2, 3], [2, 3]])


@pytest.mark.hosts("local")
def test_a_base_that_has_moved_gets_a_new_train(world, approved):
    tickets = approved(2)
    _, job = about_to_land(world)
    moved = world.site.push("main", {"NEWS": "x"})
    runner.run(job.pk)
    all_merge(world, tickets)
    assert [(train.state, train.fork == moved) for train in trains(world)] == [("closed", False), ("merged", True)]


@pytest.mark.hosts("local")
def test_a_push_to_the_train_never_lands_and_is_kept(world, approved):
    tickets = approved(2)
    world.set(merge="auto")
    train, job = about_to_land(world)
    world.site.push(train.branch, {"src/unreviewed": "x"})
    runner.run(job.pk)
    all_merge(world, tickets)
    assert "src/unreviewed" not in world.site.files() and "src/unreviewed" in world.site.files(train.branch)


@pytest.mark.hosts("github")
def test_a_comment_on_the_train_stops_its_riders_until_the_owner_has_seen_it(world, approved):
    tickets = approved(2)
    train, job = about_to_land(world)
    world.site.comment_on_pull(train.number, "Not before Monday.", user="colleague")
    runner.run(job.pk)
    world.owner(actions.cancel, tickets[0])
    world.idle(8)
    assert landed(world) == [] and "Not before Monday" in Ticket.objects.get(kind="train").reason

    actions.approve(Ticket.objects.get(kind="train"), "owner")
    all_merge(world, tickets[1:])


@pytest.mark.hosts("github")
@pytest.mark.parametrize(
    "stop",
    [
        lambda world, train: talk.tell(train.ticket, "Not before Monday.", "owner"),
        lambda world, train: world.site.request_changes(train.number, "Not before Monday."),
    ],
    ids=["message", "request for changes"],
)
def test_a_train_that_a_person_stops_lands_once_it_is_approved(world, approved, stop):
    tickets = approved(2)
    train, job = about_to_land(world)
    stop(world, train)
    runner.run(job.pk)
    world.idle(8)
    stopped = Ticket.objects.get(kind="train")
    assert landed(world) == [] and stopped.status == "awaiting_approval" and "send it back" not in stopped.reason
    assert world.ticket(1).reason == f"In the merge train, {stopped.name}, which waits for a person."

    actions.approve(stopped, "owner")
    all_merge(world, tickets)


@pytest.mark.hosts("github")
def test_a_comment_on_the_train_outlasts_its_turning_red(world, approved):
    approved(2)
    train = in_ci(world)
    world.site.comment_on_pull(train.number, "Not before Monday.", user="colleague")
    world.site.set_status(train.head, "ci/build", "failure")
    world.idle(10)
    assert riders(world) == [[1, 2]] and "Not before Monday" in Ticket.objects.get(kind="train").reason

    actions.approve(Ticket.objects.get(kind="train"), "owner")
    world.until(lambda: len(riders(world)) > 1)


@pytest.mark.hosts("github")
def test_a_base_that_moves_while_the_riders_are_checked_stops_the_merge(world, approved, monkeypatch):
    approved(2)
    _, job = about_to_land(world)
    push = cache(lambda: world.site.push("main", {"NEWS": "x"}))
    monkeypatch.setattr(type(world.site.host()), "waits_for_person", lambda host, number: push() and "")
    runner.run(job.pk)
    assert "NEWS" in world.site.files() and landed(world) == []


@pytest.mark.hosts("local")
def test_a_train_is_built_again_for_new_commit_settings_and_spares_a_persons_branch(world, approved):
    tickets = approved(2)
    world.site.push("feat/forge-train-docs", {"NOTES": "mine"})
    world.until(trains(world).first)
    world.set(sign_off="on")
    all_merge(world, tickets)
    assert world.site.git("log", "main").count("Signed-off-by") == 2
    assert world.site.branches() == ["feat/forge-train-docs", "main"]


@pytest.mark.hosts("github")
def test_the_riders_of_a_train_that_a_person_closes_merge_one_by_one(world, approved):
    tickets = approved(2)
    world.site.close_pull(in_ci(world).number)
    all_merge(world, tickets)
    assert len(trains(world)) == 1 and world.site.branches() == ["main"]


@pytest.mark.hosts("github")
def test_a_train_that_a_person_merges_finishes_its_riders(world, approved):
    tickets = approved(2)
    world.site.merge_by_hand(in_ci(world).number)
    all_merge(world, tickets)
    assert landed(world) == tickets and len(trains(world)) == 1


@pytest.mark.hosts("github")
@pytest.mark.parametrize("path", [r"/pulls$", r"/merge$"])
def test_a_lost_reply_leaves_nothing_behind(world, approved, path):
    tickets = approved(2)
    world.site.proxy.lose_reply("PUT" if "merge" in path else "POST", path)
    all_merge(world, tickets)
    assert not world.site.proxy.faults and len(trains(world)) == 1 and Event.merges().count() == 2
    assert world.site.branches() == ["main"] and "open" not in [pull.state for pull in world.site.pulls()]


@pytest.mark.hosts("local")
def test_a_change_that_has_merged_unseen_as_a_train_forms_counts_as_merged(world, approved):
    tickets = approved(2)
    job = world.until(lambda: scheduler.tick() or Job.objects.filter(step=Step.TRAIN).first())
    git(world.site.folder, "merge", "-q", "--ff-only", f"feat/{tickets[0]}")
    runner.run(job.pk)
    runner.run(world.until_due(Step.UPDATE, tickets[0]).pk)
    assert world.ticket(tickets[0]).status == "merged"
    all_merge(world, tickets)
    assert landed(world) == tickets


@pytest.mark.hosts("github")
def test_a_push_that_comes_as_the_train_lands_stays_on_its_branch(world, approved, monkeypatch):
    tickets = approved(2)
    _, job = about_to_land(world)
    host = type(world.site.host())
    merge = host.merge

    def merge_and_fail(*args):
        merge(*args)
        world.site.push("feat/1", {"src/late": "x"})
        raise Unavailable("The reply was lost.")

    with monkeypatch.context() as patch:
        patch.setattr(host, "merge", merge_and_fail)
        runner.run(job.pk)
    all_merge(world, tickets)
    assert "src/late" not in world.site.files() and "src/late" in world.site.files("feat/1")
