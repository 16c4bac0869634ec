import pytest

from tests.forgeweb.pages.rows import CONTENT, a_project, a_question, a_ticket, an_approval, fresh
from tickets.models import Pause


def act(owner, ticket, verb, **data):
    return owner.post(f"{ticket.get_absolute_url()}do/{verb}/", data, follow=True)


def test_an_approval_names_the_content_and_the_user(owner):
    ticket = an_approval()
    assert f'name="content" value="{CONTENT}"' in owner.get(ticket.get_absolute_url()).text
    act(owner, ticket, "approve", content=CONTENT)
    assert ticket.pulls.get().approved_content == CONTENT
    assert ticket.events.get().actor == "owner"


@pytest.mark.parametrize(("content", "refusal"), [("f" * 40, "has moved since"), ("", "names no change")])
def test_an_approval_of_other_content_is_refused_and_the_change_shown(owner, content, refusal):
    ticket = an_approval()
    page = act(owner, ticket, "approve", content=content, next="/board/")
    assert refusal in page.text and "cart.py" in page.text
    assert fresh(ticket).status == "awaiting_approval"


def test_an_answer_restarts_the_ticket(owner):
    ticket = a_question()
    act(owner, ticket, "answer", text="Up", asked_at=ticket.changed_at.isoformat())
    assert fresh(ticket).status == "ready" and ticket.notes.get().text == "Up"


def test_an_answer_to_an_earlier_question_is_refused_and_not_lost(owner):
    ticket = a_question()
    page = act(owner, ticket, "answer", text="My long answer", asked_at="2020-01-01T00:00:00+00:00")
    assert page.status_code == 409 and "My long answer" in page.text
    assert fresh(ticket).status == "blocked"


def test_a_double_tap_acts_once_and_shows_no_error(owner):
    ticket = an_approval()
    pages = [act(owner, ticket, "reject", text="Rename it", csrfmiddlewaretoken="same") for _ in range(2)]
    assert [page.status_code for page in pages] == [200, 200]
    assert ticket.notes.count() == 1


@pytest.mark.parametrize(
    ("status", "verb", "then"),
    [("backlog", "start", "ready"), ("blocked", "retry", "ready"), ("in_progress", "cancel", "closed")],
)
def test_the_page_offers_an_action_and_it_moves_the_ticket(owner, status, verb, then):
    ticket = a_ticket(status)
    assert f"/do/{verb}/" in owner.get(ticket.get_absolute_url()).text
    act(owner, ticket, verb)
    assert fresh(ticket).status == then


def test_a_takeover_shows_the_worktree_until_it_is_handed_back(owner):
    ticket = a_ticket("in_progress")
    assert "worktrees/app/1" in act(owner, ticket, "takeover").text
    assert "worktrees/app/1" not in act(owner, ticket, "handback").text
    assert not fresh(ticket).taken_over


@pytest.mark.parametrize(("written", "priority"), [("3", 3), ("-2", -2), ("soon", 0), ("99999999", 0)])
def test_a_priority_is_a_small_whole_number(owner, written, priority):
    ticket = a_ticket()
    assert act(owner, ticket, "priority", priority=written).status_code == 200
    assert fresh(ticket).priority == priority


def test_a_get_changes_nothing(owner):
    ticket = a_ticket()
    assert owner.get(f"{ticket.get_absolute_url()}do/cancel/").status_code == 405


@pytest.mark.parametrize("project", ["", "app"])
def test_pause_and_resume(owner, project):
    a_project()
    assert "paused by the owner" in owner.post("/pause/", {"project": project, "next": "/board/"}, follow=True).text
    assert bool(Pause.objects.get().project) == bool(project)
    owner.post("/resume/", {"project": project})
    assert not Pause.objects.exists()


def test_the_approval_card_shows_the_evidence(owner):
    an_approval(proof="not proven", proof_detail="They pass without it.", coverage=87.4, evidence_tree="abc")
    for fact in ("Tests not proven", "87% of new lines covered", "No secrets"):
        assert fact in owner.get("/").text


def test_a_ticket_can_be_marked_as_the_fix_for_a_red_base(owner):
    ticket = a_ticket(project=a_project(base_failures="build"))
    assert "/do/fixes-base/" in owner.get(ticket.get_absolute_url()).text
    act(owner, ticket, "fixes-base")
    assert fresh(ticket).fixes_base


@pytest.mark.parametrize("make", [an_approval, a_question])
def test_a_hold_can_be_lifted_while_the_ticket_waits_for_the_owner(owner, make):
    assert "Remove the label hold" in owner.get(make(labels="hold").get_absolute_url()).text
