"""An action names what its page showed, and is refused once that has changed."""

import pytest
from django.utils import timezone

from tests.forgeweb.pages.forms import form_on
from tests.forgeweb.pages.rows import a_project, a_pull, a_ticket, an_approval, fresh
from tests.forgeweb.pages.sprint_scene import a_plan
from tickets.models import Lesson, Pause, Project, PullRequest, Ticket
from tickets.owner import actions, plans, sprints

REFUSED = "has changed since you saw it"


def test_a_stale_cancel_of_an_undo_does_not_close_the_restarted_ticket(owner):
    a_pull(ticket := a_ticket("in_review", reverting=True), is_revert=True)
    cancel = form_on(owner, ticket.get_absolute_url(), "Cancel the undo")
    Ticket.objects.update(reverting=False, status="ready", slot=None, started_at=timezone.now())
    assert REFUSED in cancel().text and fresh(ticket).status == "ready"


@pytest.mark.parametrize("status", ["awaiting_approval", "in_review"])
def test_a_stale_send_back_drops_no_approval_of_a_newer_version_and_keeps_the_note(owner, status):
    ticket = an_approval()
    Ticket.objects.update(status=status)
    send_back = form_on(owner, ticket.get_absolute_url(), "Send back")
    Ticket.objects.update(status="in_review")
    PullRequest.objects.update(content="2" * 40, approved_content="2" * 40)

    page = send_back(text="Too slow").text
    assert REFUSED in page and "Too slow" in page and PullRequest.objects.get().approved_content


@pytest.mark.parametrize(
    ("fields", "button"),
    [
        ({"status": "backlog"}, "Start"),
        ({"status": "blocked", "cause": "error"}, "Retry with a fresh budget"),
        ({"status": "blocked", "cause": "error"}, "Close app #1"),
        ({"status": "in_progress"}, "Take over app #1"),
        ({"status": "in_progress", "taken_over": True}, "Hand back"),
        ({"status": "ready", "depends_on": "7"}, "Start without waiting"),
        ({"status": "ready"}, "Raise the priority"),
        ({"status": "ready", "labels": "do-not-merge"}, "Remove the label do-not-merge"),
        ({"status": "merged"}, "Undo app #1"),
    ],
)
def test_no_action_reaches_a_ticket_that_has_come_round_to_the_same_status(owner, fields, button):
    a_pull(ticket := a_ticket(**fields))
    press = form_on(owner, ticket.get_absolute_url(), button)
    Ticket.objects.update(started_at=timezone.now(), changed_at=timezone.now())
    assert REFUSED in press().text and not ticket.events.exists()


def test_forges_own_progress_does_not_make_a_page_stale(owner):
    ticket = a_ticket("ready")
    close = form_on(owner, ticket.get_absolute_url(), "Close app #1")
    Ticket.objects.update(status="in_progress", changed_at=timezone.now())
    assert "Closed app #1" in close().text


@pytest.mark.parametrize("button", ["Accept and start the sprint", "Discard this plan"])
@pytest.mark.parametrize("meanwhile", [lambda plan: plans.accept(plan, "owner"), lambda plan: plans.drop(plan, 2)])
def test_a_plan_is_decided_only_as_it_was_read(owner, button, meanwhile):
    press = form_on(owner, (plan := a_plan(a_project())).get_absolute_url(), button)
    meanwhile(plan)
    before = fresh(plan).state
    assert REFUSED in press().text and (fresh(plan).state, fresh(plan).sprint_name) == (before, "")


def test_a_stale_edit_of_a_draft_keeps_both_texts(owner):
    save = form_on(owner, f"{(plan := a_plan(a_project())).get_absolute_url()}1/", "Save")
    plans.edit(plan, 1, goal="From the laptop")
    page = save(goal="From the phone").text
    assert REFUSED in page and "From the phone" in page and plan.drafts.first().goal == "From the laptop"


def test_a_lesson_that_was_dropped_and_a_cap_that_was_set_elsewhere_stay_so(owner):
    ended = a_project().sprints.create(name="Old", ended_at=timezone.now(), facts="Facts")
    lesson, running = ended.lessons.create(text="Test more"), a_project().sprints.create(name="New")
    accept, save = (
        form_on(owner, ended.get_absolute_url(), "Accept"),
        form_on(owner, running.get_absolute_url(), "Save"),
    )
    sprints.drop_lesson(lesson)
    sprints.set_cap(running, 5, "owner")
    assert REFUSED in accept().text and fresh(lesson).state == Lesson.State.DROPPED
    assert REFUSED in save().text and fresh(running).cap_usd == 5


@pytest.mark.parametrize(("page", "button"), [("/board/", "Resume Forge"), ("/", "Resume")])
def test_resume_lifts_only_the_pause_that_it_showed(owner, page, button):
    project = a_project()
    actions.pause(None, "owner")
    resume = form_on(owner, page, button)
    actions.pause(project, "owner")
    resume()
    assert Pause.objects.get().project == project

    actions.pause(None, "owner")
    assert "has ended already" in resume(next="/?again").text and Pause.objects.count() == 2


def test_resume_overrules_only_the_red_base_that_it_showed(owner):
    Pause.objects.create(project=a_project(), cause=Pause.Cause.RED_BASE, reason="main is red")
    Project.objects.update(base_checked="a" * 40)
    resume = form_on(owner, "/", "Resume")
    Project.objects.update(base_checked="b" * 40)
    assert REFUSED in resume().text and not Project.objects.get().base_overruled
