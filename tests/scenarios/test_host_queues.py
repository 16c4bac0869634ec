"""Where the host demands its own merge queue or train."""

import pytest

from tests.support.world import does
from tickets.core.waiting import ForHost
from tickets.hosts.queues import MOST_DROPS
from tickets.owner import actions

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("github", "gitlab")]


@pytest.fixture
def n(world):
    world.site.require_queue()
    return world.start().issue(develop=[does(), does("echo x > src/x")])


def test_a_change_that_keeps_being_dropped_waits_for_a_person(world, n):
    for _ in range(MOST_DROPS):
        [number] = world.until(world.site.queued)
        world.site.drop_from_queue(number)
    world.until(lambda: "queue it by hand" in world.ticket(n).reason)
    world.idle()
    assert world.site.queued() == []
    assert world.ticket(n).events.filter(kind="trouble").count() == 1

    world.site.merge_by_hand(number)
    world.lands(n)


def test_a_change_that_is_sent_back_leaves_the_queue_and_returns_mended(world, n):
    world.until(world.site.queued)
    actions.pause(None, "owner")
    world.owner(actions.reject, n, "Add x too.")
    world.until(lambda: not world.site.queued())

    actions.resume(None, "owner")
    [number] = world.until(world.site.queued)
    world.site.merge_from_queue(number)
    world.lands(n)
    assert "src/x" in world.site.files()


def test_a_later_comment_takes_it_out_of_the_queue(world, n):
    [number] = world.until(world.site.queued)
    world.site.comment_on_pull(number, "Wait for the release.")
    assert "Wait for the release." in world.settles(n, "awaiting_approval").reason
    assert world.site.queued() == []


def test_a_hold_takes_it_out_of_the_queue_until_it_is_lifted(world, n):
    [number] = world.until(world.site.queued)
    world.site.label_pull(number, "hold")
    world.until(lambda: "label hold" in world.ticket(n).reason)
    assert world.site.queued() == []

    world.site.unlabel_pull(number, "hold")
    assert world.until(world.site.queued) == [number]

    world.site.drop_from_queue(number, by_hand=True)
    world.until(lambda: "somebody took it out" in world.ticket(n).reason)


def test_a_drop_replaces_an_older_refusal(world, n):
    [number] = world.until(world.site.queued)
    pull = world.ticket(n).open_pull()
    pull.waiting = ForHost("it is still checking")
    pull.save()
    world.site.drop_from_queue(number)
    world.until(lambda: not world.ticket(n).open_pull().enqueued)
    assert world.ticket(n).open_pull().waiting == ForHost("its merge queue dropped it")
