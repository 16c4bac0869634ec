import pytest

from tests.forgeweb.pages.rows import a_project, a_ticket
from tests.support.git import sample_checkout
from tickets.models import Ticket, Worker


def test_a_slot_shows_its_ticket_mode_and_step(owner):
    ticket = a_ticket("in_progress", title="Add tax", mode="armed-fix-ci", stage="gates")
    ticket.jobs.create(lane="1", step="develop", worker=ticket.worker)
    slots = owner.get("/board/").text.partition('id="slots"')[2].partition("</section>")[0]
    assert "Add tax" in slots and "mending CI" in slots and "Gates" in slots
    assert slots.count("Free") == 5


def test_it_says_when_agents_are_not_confined(owner):
    assert "not confined" not in owner.get("/board/").text
    Worker.objects.create(name="main", sandbox_problem="Agents are not confined. Install bubblewrap.")
    assert "Agents are not confined" in owner.get("/board/").text


@pytest.mark.parametrize("search", ["ÉTÉ", "ete sale", "e\u0301te\u0301", "#1", "(50%)", "été\x00"])
def test_search_ignores_case_and_accents_and_takes_a_number(owner, search):
    a_ticket(title="Sale in Été (50%)")
    a_ticket(title="Winter")
    page = owner.get("/board/", {"q": search}).text
    assert "Sale in" in page and "Winter" not in page


def test_filters_narrow_by_project_and_status(owner):
    a_ticket("blocked", title="Wanted")
    a_ticket("ready", title="Other status")
    a_ticket("blocked", a_project("site"), title="Other project")
    page = owner.get("/board/", {"project": "app", "status": "blocked"}).text
    assert "Wanted" in page and "Other" not in page


@pytest.mark.parametrize("query", ["status=nonsense", "status=ready&page=x", "page=-1&q=a", "project=%00"])
def test_a_mangled_address_still_shows_the_board(owner, query):
    a_ticket()
    assert owner.get(f"/board/?{query}").status_code == 200


def test_a_written_ticket_starts_once_with_its_sections(owner, tmp_path):
    a_project(source=str(sample_checkout(tmp_path)))
    form = {"project": "app", "title": "Export", "goal": "As CSV", "criteria": "- One row\r\n\r\nISO dates"}
    for _ in range(2):
        assert owner.post("/new/", form | {"csrfmiddlewaretoken": "same"}).url == "/t/app/1/"
    ticket = Ticket.objects.get()
    assert ticket.status == "ready"
    assert ticket.body == "## Goal\n\nAs CSV\n\n## Acceptance criteria\n\n- One row\n- ISO dates"


def test_a_refused_ticket_keeps_its_text(owner):
    a_project()
    page = owner.post("/new/", {"project": "app", "title": "\u200b", "goal": "A long goal"}).text
    assert "The title is empty" in page and "A long goal" in page
