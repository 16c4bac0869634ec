import pytest

from tests.support.world import FEATURE, asks, does
from tickets.owner import actions


def test_a_ticket_waits_for_its_dependency_and_starts_from_the_new_base(world):
    world.start()
    later = world.issue("Goal.\r\n\r\nDepends on #2\r\n", develop=[does(f"test -e src/f2.sh && {FEATURE}")])
    sooner = world.issue(develop=[asks("Which?"), does()])
    world.settles(sooner, "blocked")
    world.idle(2)
    assert (world.ticket(later).status, world.roles(later)) == ("ready", [])
    assert world.ticket(later).reason == "Waiting for #2 (which is blocked) to merge."

    world.owner(actions.answer, sooner, "This one")
    world.lands(later)
    assert world.roles(later) == ["develop", "review"]


@pytest.mark.needs("users")
def test_the_hosts_own_link_holds_a_ticket(world):
    later, sooner = world.issue(), world.site.issue()
    world.site.block(later, by=sooner)
    world.start().idle(5)
    assert world.ticket(later).reason == f"Waiting for #{sooner} (which nobody has started) to merge."
    world.site.label(sooner)
    world.lands(later)
    assert world.ticket(sooner).status == "merged"


@pytest.mark.hosts("local")
@pytest.mark.postgresql
def test_a_cycle_is_reported_once_and_the_owner_can_break_it(world):
    world.start()
    first, second = world.issue("Depends on #2"), world.issue("Blocked by #1")
    world.idle(10)
    assert "cycle: #1 → #2 → #1" in world.ticket(first).reason
    assert world.ticket(first).events.filter(kind="trouble").count() == 1
    world.owner(actions.stop_waiting, first)
    world.lands(second)


@pytest.mark.hosts("github")
@pytest.mark.postgresql
def test_only_an_issue_that_was_finished_before_counts_without_a_merge(world):
    done, dropped = world.site.issue(), world.site.issue()
    world.site.close(done)
    free, stuck, lost = (world.issue(f"Depends on #{n}") for n in (done, dropped, 99))
    world.start().lands(free)
    world.site.close(dropped)
    world.until(lambda: "closed without a merge" in world.ticket(stuck).reason)
    assert "#99, which is no issue" in world.ticket(lost).reason

    world.site.edit(stuck, "It needs nothing.")
    world.lands(stuck)


@pytest.mark.hosts("local")
@pytest.mark.postgresql
def test_a_priority_label_starts_a_ticket_sooner(world, settings):
    settings.FORGE_WORKTREES = 1
    world.start()
    low, usual, high = world.issue(labels=["priority:low"]), world.issue(), world.issue(labels=["Priority: High"])
    world.lands(low)
    started = world.project.events.filter(new_status="in_progress").order_by("id")
    assert [event.ticket.number for event in started] == [high, usual, low]


@pytest.mark.hosts("github")
def test_a_ticket_waits_for_a_pull_request_and_for_an_issue_that_was_only_cancelled(world):
    cancelled = world.site.issue()
    world.site.push("by-hand", {"a": ""})
    pull = world.site.open_pull("by-hand", "Add a")
    world.start(poll_seconds=1).reaches(cancelled, "backlog")
    world.owner(actions.cancel, cancelled)
    stuck, waiting = world.issue(f"Depends on #{cancelled}"), world.issue(f"Depends on #{pull}")
    world.idle(8)
    assert world.ticket(waiting).status == "ready"
    world.site.merge_by_hand(pull)
    world.lands(waiting)
    assert world.ticket(stuck).status == "ready"
