import re
from datetime import timedelta

from django.utils import timezone

from tests.forgeweb.pages.rows import CONTENT, a_project, a_pull, a_question, a_ticket, an_approval
from tickets.models import Pause, Project, Ticket


def count_on(page):
    return int(re.search(r'data-count="(\d+)"', page.text)[1])


def test_the_first_visit_offers_the_sample_and_one_tap_adds_it(owner):
    assert "Try the sample project" in owner.get("/").text
    for _ in range(2):
        page = owner.post("/settings/add-samples/", follow=True)
    assert "agent is scripted" in page.text
    assert (Project.objects.count(), Ticket.objects.filter(status="ready").count()) == (2, 7)


def test_each_decision_and_outage_has_a_card_and_counts_on_every_page(owner):
    an_approval(), a_question(), a_ticket("blocked", cause="attempts")
    a_pull(a_ticket("in_review", reason="A person must approve it on the host."), held_reason="A person must.")
    a_ticket("in_progress", failures=50, error="The push keeps failing.")
    a_project("site", problem="The token was refused.")
    Pause.objects.create(cause="usage_limit", reason="The usage limit is reached.")
    a_ticket("in_progress"), a_ticket("ready"), a_ticket("backlog")

    page = owner.get("/")
    assert page.text.count("<article") == count_on(page) == count_on(owner.get("/activity/")) == 7
    for words in (
        CONTENT,
        "Round up or down?",
        "/do/retry/",
        "on the host",
        "push keeps",
        "was refused",
        "usage limit",
    ):
        assert words in page.text


def test_with_no_decision_it_shows_what_runs_and_what_merged_since_the_last_visit(owner):
    a_ticket("in_progress", title="At work")
    a_ticket("merged", title="Seen before", changed_at=timezone.now() - timedelta(hours=9))
    a_ticket("merged", title="Overnight", changed_at=timezone.now() - timedelta(hours=2))
    session = owner.session
    session["visits"] = (0, (timezone.now() - timedelta(hours=8)).timestamp())
    session.save()
    for _ in range(2):
        page = owner.get("/").text
        assert "Nothing needs you" in page and "At work" in page
        assert "Overnight" in page and "Seen before" not in page


def test_an_update_leaves_a_message_for_the_page_that_it_belongs_to(owner):
    owner.post("/pause/")
    owner.get("/", headers={"HX-Request": "true"})
    assert "Runs that are under way" in owner.get("/").text
