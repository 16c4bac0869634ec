"""What the owner is shown of merge trains."""

import pytest

from tests.scenarios.trains.helpers import all_merge, in_ci, riders
from tickets.errors import Refused
from tickets.models import HostWrite, Project
from tickets.owner import actions

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.hosts("github")
def test_a_red_train_is_explained_on_the_host_the_board_and_its_riders(world, approved, owner):
    approved(2)
    red = in_ci(world)
    world.site.set_status(red.head, "ci/build", "failure")
    world.until(lambda: len(riders(world)) > 1 and not HostWrite.objects.exists())
    assert "CI is red" in world.site.bot_comments(red.number, on_pull=True)[-1]
    assert "A train was red" in owner.get("/board/").text
    assert f"Its merge train, {red.ticket.name}, is red" in world.events(2)


@pytest.mark.hosts("github")
@pytest.mark.postgresql
def test_the_board_shows_the_train_and_afterwards_only_its_riders(world, approved, owner):
    tickets = approved(2)
    train = in_ci(world)
    world.idle(2)
    assert "<strong>#1, #2</strong>" in owner.get("/board/").text
    assert world.ticket(1).reason == f"In the merge train, {train.ticket.name}."
    assert world.ticket(1).get_absolute_url() in owner.get(train.ticket.get_absolute_url()).text
    assert train.ticket.get_absolute_url() in owner.get(world.ticket(1).get_absolute_url()).text
    assert "a train of" in owner.get("/board/?q=train").text
    with pytest.raises(Refused, match="is a merge train"):
        actions.mark_as_fix(train.ticket, "owner")

    world.ci_runs = lambda branch: True
    all_merge(world, tickets)
    assert all("a train of" not in owner.get(page).text for page in ("/", "/board/", "/activity/"))


@pytest.mark.hosts("github")
@pytest.mark.parametrize(("answer", "size"), [({"accept": ""}, 8), ({}, 1)])
def test_half_an_hour_in_the_queue_brings_the_offer_once(world, approved, owner, answer, size):
    tickets = approved(merge_train=1, ci_timeout_seconds=9000, no_checks_seconds=9000)
    world.ci_runs = lambda branch: False
    world.until(lambda: "behind #2" in world.ticket(3).reason)
    assert "Use merge trains" not in owner.get("/").text
    world.wait(1900)
    world.ci_runs = lambda branch: True
    all_merge(world, tickets)
    assert "Use merge trains" in owner.get("/").text

    owner.post("/settings/projects/app/train-offer/", answer)
    owner.post("/settings/projects/app/train-offer/", {"accept": "from a stale page"})
    assert Project.objects.get().merge_train == size and "Use merge trains" not in owner.get("/").text
