import pytest

from forgeweb.forms.sprints import parse_cap
from tests.forgeweb.pages.rows import a_project, a_ticket, fresh
from tests.forgeweb.pages.sprint_scene import a_plan, a_sprint
from tickets.errors import Refused
from tickets.models import Plan, Sprint, StepRequest
from tickets.owner import sprints
from tickets.sprints import drafts


def text(response):
    return response.content.decode()


def test_a_pasted_specification_is_planned_once_and_a_pause_is_shown_on_its_page(owner):
    a_project()
    for _ in range(2):
        owner.post("/sprints/plans/new/", {"project": "app", "specification": "# <b>Orders\r\nAll of them."})
    plan = Plan.objects.get()
    assert (plan.specification, StepRequest.objects.get().subject) == ("# <b>Orders\nAll of them.", plan.pk)
    owner.post("/pause/")
    page = text(owner.get(plan.get_absolute_url()))
    assert "paused by the owner" in page
    assert "<b>Orders" not in page


def test_drafts_wait_in_the_inbox_until_one_tap_accepts_and_starts_them(owner):
    plan = a_plan(a_project())
    inbox = text(owner.get("/"))
    assert "Read 3 drafts" in inbox
    assert 'data-count="1"' in inbox
    assert "Nothing needs you" not in inbox

    accept = f"{plan.get_absolute_url()}do/accept/"
    assert "amount of dollars" in text(owner.post(accept, {"start": "", "cap": "lots"}, follow=True))
    owner.post(accept, {"start": "", "name": "Week 1", "cap": "12,50"})
    plan = fresh(plan)
    assert (plan.state, plan.sprint_name, plan.cap_usd) == ("accepting", "Week 1", 12.5)
    assert "Nothing needs you" in text(owner.get("/"))


def test_a_refused_edit_keeps_what_was_typed(owner):
    plan = a_plan(a_project())
    page, typed = f"{plan.get_absolute_url()}1/", {"title": "Mine", "goal": "G", "criteria": "A\r\nB", "done": "D"}
    refused = text(owner.post(page, typed | {"depends_on": [3]}))
    assert "wait for each other" in refused
    assert 'value="Mine"' in refused
    owner.post(page, typed)
    owner.post(f"{plan.get_absolute_url()}2/", {"drop": ""})
    assert plan.drafts.first().criteria_list == ["A", "B"]
    assert drafts.dependencies_of(plan) == {1: [], 3: [1]}


def test_the_last_draft_cannot_be_dropped(owner):
    plan = a_plan(a_project())
    pages = [text(owner.post(f"{plan.get_absolute_url()}{number}/", {"drop": ""}, follow=True)) for number in (1, 2, 3)]
    assert "Discard the plan instead" in pages[-1]


def test_picked_tickets_start_and_the_cap_and_the_end_work_from_their_pages(owner):
    a_project("another")
    picked, other = a_ticket("backlog", author="owner"), a_ticket("backlog", author="owner")
    owner.post("/sprints/new/?project=app", {"name": "Week 1", "numbers": [picked.number], "cap": "$5"})
    sprint = Sprint.objects.get(cap_usd=5)
    assert (fresh(picked).status, fresh(other).status) == ("ready", "backlog")
    assert picked.title not in text(owner.get("/sprints/new/?project=app"))
    owner.post(f"{sprint.get_absolute_url()}cap/", {"cap": ""})
    assert fresh(sprint).cap_usd is None
    assert "Merged: 0 of 1 ticket" in text(owner.post(f"{sprint.get_absolute_url()}end/", follow=True))


def test_an_accepted_plan_can_be_started_later(owner):
    plan = a_plan(a_project(), "accepted")
    for draft, status in zip(plan.drafts.all(), ("merged", "backlog", "backlog"), strict=True):
        draft.issue = a_ticket(status, author="owner")
        draft.save()
    owner.post(f"{plan.get_absolute_url()}do/start/")
    assert [ticket.status for ticket in fresh(plan).sprint.tickets.all()] == ["ready", "ready"]


def test_suggestions_wait_in_the_inbox_until_each_is_decided(owner):
    sprint = a_sprint(a_project(), "Week 1", "A ticket")
    sprints.end(sprint, "owner")
    kept, dropped = (sprint.lessons.create(text=suggestion) for suggestion in ("Use cents.", "Use tabs."))
    owner.post(f"/sprints/lessons/{kept.pk}/", {"accept": "", "text": "Use whole cents."})
    assert "Retrospective" in text(owner.get("/"))
    owner.post(f"/sprints/lessons/{dropped.pk}/", {"drop": ""})
    assert "Retrospective" not in text(owner.get("/"))
    listed = text(owner.get("/sprints/"))
    assert "Use whole cents." in listed
    assert "Use tabs." not in listed


def test_a_cap_is_read_as_people_type_it():
    assert [parse_cap(written) for written in (" $25 ", "12,5", "1,200", "1,200.50", "")] == [
        25,
        12.5,
        1200,
        1200.5,
        None,
    ]
    for written in ("0", "-3", "inf", "ten"):
        with pytest.raises(Refused):
            parse_cap(written)
