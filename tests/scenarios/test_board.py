"""A GitHub project as a source of work, and as a mirror."""

from io import StringIO

import pytest
from django.core.management import call_command

from tests.support.fake_github_graphql import Item
from tests.support.world import asks, does
from tickets.errors import Refused
from tickets.models import Project
from tickets.owner import actions

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("github")]


@pytest.fixture
def fake(site):
    return site.fake


def card(world, author="owner", mover="colleague", **options):
    n = world.site.issue(user=author)
    world.site.fake.move_card(n, "Todo", mover, **options)
    return n


def paused(world):
    """Tickets get as far as ready."""
    world.start(board=1)
    actions.pause(None, "owner")
    return world


def test_a_card_in_todo_is_merged_and_its_status_follows(world, fake):
    fake.columns.append("In review")
    world.start(board=1)
    n = world.script(card(world), develop=[asks("Sure?"), does()])
    world.settles(n, "blocked")
    world.owner(actions.answer, n, "Yes")
    world.lands(n)
    assert [move["status"] for move in fake.items[n].moves] == ["Todo", "In Progress", "In review", "Done"]


def test_only_a_trusted_move_of_a_trusted_issue_in_this_iteration_starts_anything(world, fake):
    paused(world)
    refused = {
        "its author, outsider": card(world, author="outsider"),
        "outsider, who moved it": card(world, mover="outsider"),
        "colleague[bot], who moved it": card(world, mover="colleague[bot]"),
        "github-project-automation[bot], who moved it": card(world, automated=True),
    }
    early, late, unplanned, unattributed, foreign = ignored = [card(world) for _ in range(5)]
    fake.items[early].iteration, fake.items[late].iteration, fake.items[unplanned].iteration = 1, -1, None
    fake.items[unattributed].moves.clear()
    fake.items[foreign].content = fake.show_item(foreign, fake.items[foreign])["content"]
    fake.items[foreign].content["repository"] = {"nameWithOwner": "owner/other"}
    fake.items[100] = Item("Todo", 0, content={"__typename": "DraftIssue"})
    world.reaches(card(world), "ready")  # on the second page

    assert {world.ticket(n).status for n in [*refused.values(), *ignored]} == {"backlog"}
    assert all(words in world.ticket(n).reason for words, n in refused.items())
    fake.items[early].iteration = 0
    world.reaches(early, "ready")
    world.set(trusted_users="outsider")
    world.reaches(refused["its author, outsider"], "ready")


@pytest.mark.postgresql
def test_a_board_without_iterations_offers_all_of_todo(world, fake):
    fake.has_iterations = False
    assert paused(world).reaches(card(world), "ready").events.filter(actor="colleague").exists()


def test_an_idle_poll_costs_two_requests_even_with_a_refused_card(world, fake):
    n = card(world.start(board=1), author="outsider")
    world.until(lambda: (ticket := world.ticket(n)) and ticket.board_verdict)
    world.wait(3)
    fake.requests.clear()
    world.step()
    assert len(fake.requests) == 2


@pytest.mark.postgresql
def test_leaving_todo_withdraws_a_ready_ticket_but_a_lagging_search_or_a_new_iteration_does_not(world, fake):
    n = card(paused(world))
    world.reaches(n, "ready")
    fake.items[n].iteration = -1
    world.idle(4)
    fake.unindexed.add(n)
    world.idle(4)
    assert world.ticket(n).status == "ready"

    fake.move_card(n, "", "owner")
    assert world.reaches(n, "backlog").reason == "Its card left Todo."


def test_one_move_starts_once_and_a_new_one_restarts(world, fake):
    fake.columns = ["Todo"]  # so that the card stays where it is
    n = world.start(board=1).script(card(world), develop=[asks("Sure?"), does()])
    world.settles(n, "blocked")
    world.idle(7)
    assert world.roles(n) == ["develop"]

    fake.move_card(n, "Todo", "owner")
    world.lands(n)


def test_a_move_from_before_the_block_restarts_nothing(world):
    n = world.start().script(card(world), develop=[asks("Sure?")])
    world.wait(600)
    world.site.label(n)
    world.settles(n, "blocked")
    world.set(board=1)
    world.until(lambda: world.ticket(n).board_move)
    assert world.ticket(n).status == "blocked"


def test_a_board_that_cannot_be_read_is_reported_and_holds_up_no_label(world, fake):
    world.start(board=1)
    fake.scopes = "repo"
    world.reaches(world.issue(), "merged")
    assert "project scope" in Project.objects.get().problem


def test_the_setting_takes_what_people_paste_and_is_checked_against_github(world, fake):
    world.start()
    for pasted in ("1", " #1", "owner/1", f"{fake.url}/users/owner/projects/1/views/2?pane=info"):
        world.set(board=pasted)
        assert Project.objects.get().board == "owner/1"
    for pasted, words in {
        "Roadmap": "its URL",
        "https://x.invalid/orgs/a/projects/1": "its URL",
        "2": "cannot",
    }.items():
        with pytest.raises(Refused, match=words):
            world.set(board=pasted)
    call_command("project", "show", "app", stdout=(shown := StringIO()))
    assert "board=owner/1\n" in shown.getvalue()


@pytest.mark.hosts("gitlab", "local")
def test_other_hosts_have_no_board(world):
    with pytest.raises(Refused, match="Only GitHub"):
        world.start(board=1)
