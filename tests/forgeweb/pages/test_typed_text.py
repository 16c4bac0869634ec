"""In Chromium: nothing that was typed is lost, errors come into view, and what is hard to take back asks first."""

import re

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from tests.forgeweb.pages.rows import a_project, a_pull, a_question, a_ticket, fresh
from tests.forgeweb.pages.sprint_scene import a_plan
from tickets.models import Plan, Preferences, Ticket


def tap(phone, name, role="button"):
    phone.get_by_role(role, name=name, exact=True).first.click()


@pytest.mark.parametrize(("page", "field"), [("/new/", "Title"), ("/sprints/plans/new/", "Specification")])
def test_a_text_comes_back_with_its_project(phone, page, field):
    a_project(), a_project("billing")
    phone.goto(f"{page}?project=billing")
    phone.get_by_label(field).fill("Send invoices")
    phone.goto(page)
    expect(phone.get_by_label(field)).to_have_value("Send invoices")
    expect(phone.get_by_label("Project")).to_have_value("billing")


def test_an_answer_that_was_typed_and_not_sent_stays_with_its_question(phone):
    a_question()
    phone.goto("/")
    phone.get_by_label("Your answer").fill("Yes, go ahead")
    tap(phone, "Up")
    expect(phone.get_by_text("Answered app #1")).to_be_visible()
    Ticket.objects.update(status="blocked", cause="question", reason="And the tax?", changed_at=timezone.now())
    expect(phone.get_by_text("And the tax?")).to_be_visible()
    expect(phone.get_by_label("Your answer")).to_have_value("")


def test_a_plans_name_cap_and_edits_outlast_enter_a_reload_and_another_page(phone):
    phone.goto((plan := a_plan(a_project())).get_absolute_url())
    phone.get_by_label("name").fill("Week 1")
    phone.get_by_label("name").press("Enter")
    phone.get_by_label("Spend cap").fill("9")
    tap(phone, "Edit draft 1", "link")
    phone.get_by_label("Goal").fill("A better goal")
    phone.reload()
    phone.get_by_text("Drop this draft").click()
    tap(phone, "Save")
    expect(phone.get_by_text("A better goal")).to_be_visible()

    tap(phone, "Accept and start the sprint")
    expect(phone.get_by_text("Accepted.")).to_be_visible()
    assert Plan.objects.values_list("sprint_name", "cap_usd").get() == ("Week 1", 9) and plan.drafts.count() == 3


def test_accepting_one_lesson_keeps_the_rewording_of_another_and_a_drop_asks_first(phone):
    sprint = a_project().sprints.create(name="One", ended_at=timezone.now(), facts="Facts")
    _, second = (sprint.lessons.create(text=text) for text in ("Test more", "Write less"))
    phone.goto(sprint.get_absolute_url())
    phone.get_by_label("Suggestion 2").fill("Write much less")
    tap(phone, "Accept")
    expect(phone.get_by_text("Later agents will be told")).to_be_visible()
    expect(phone.get_by_label("Suggestion 2")).to_have_value("Write much less")

    phone.get_by_label("Drop the lesson: Write less").click()
    assert fresh(second).state == "suggested"
    tap(phone, "Drop the lesson")
    expect(phone.get_by_text("Dropped the lesson")).to_be_visible()


def test_undo_in_activity_and_removing_a_channel_ask_first(phone):
    a_pull(ticket := a_ticket("merged"), state="merged")
    ticket.events.create(project=ticket.project, kind="moved", new_status="merged")
    Preferences(apprise_urls="ntfy://ntfy.example.com/topic").save()
    phone.goto("/activity/")
    tap(phone, "Undo the merge of app #1", "link")
    expect(phone.get_by_role("button", name="Undo app #1")).to_be_in_viewport()
    expect(phone.get_by_role("link", name="Activity").first).to_have_class("back")

    phone.goto("/settings/notifications/")
    phone.get_by_label("Remove ntfy").click()
    assert Preferences.load().urls
    tap(phone, "Remove the channel")
    expect(phone.get_by_text("Removed.")).to_be_visible()


def test_the_first_error_comes_into_view(phone):
    a_project()
    phone.goto("/settings/notifications/")
    phone.get_by_label("Time zone").fill("Mars")
    tap(phone, "Save")
    expect(phone.get_by_text("no such time zone")).to_be_in_viewport()

    phone.goto("/settings/projects/app/")
    phone.get_by_text("Budgets for new tickets").click()
    phone.get_by_label("Dev attempts").fill("0")
    tap(phone, "Save")
    expect(phone.get_by_text("greater than or equal to 1")).to_be_in_viewport()


@pytest.mark.parametrize("cut", ["the device's network", "the way to Forge"])
def test_sending_with_no_connection_stays_on_the_form(phone, cut):
    a_project()
    phone.evaluate("navigator.serviceWorker.ready.then(() => true)")
    phone.goto("/new/")
    phone.get_by_label("Title").fill("Send invoices")
    if cut == "the way to Forge":
        phone.context.route(re.compile("/new/"), lambda route: route.abort())
    else:
        phone.context.set_offline(True)
    phone.get_by_role("button", name="Start the ticket").click(no_wait_after=True)

    expect(phone.get_by_text("What you typed is still here")).to_be_visible()
    expect(phone.get_by_label("Title")).to_have_value("Send invoices")
    expect(phone.locator("form[aria-busy]")).to_have_count(0)
    phone.errors.clear()


def test_guidance_outlasts_a_change_of_priority_and_goes_with_a_retry(phone):
    phone.goto((ticket := a_ticket("blocked", cause="error")).get_absolute_url())
    phone.get_by_label("Your answer").fill("Mind the tax")
    tap(phone, "Raise the priority")
    expect(phone.get_by_text("Changed the priority")).to_be_visible()
    tap(phone, "Retry with a fresh budget")
    expect(phone.get_by_text("Answered app #1")).to_be_visible()
    assert ticket.notes.get().text == "Mind the tax"


def test_edits_that_come_back_are_marked_and_can_be_discarded(phone):
    phone.goto(f"{(plan := a_plan(a_project())).get_absolute_url()}1/")
    phone.get_by_label("Goal").fill("Abandoned")
    plan.drafts.update(goal="From the laptop")
    phone.reload()
    tap(phone, "Discard them")
    expect(phone.get_by_label("Goal")).to_have_value("From the laptop")
    phone.reload()
    expect(phone.get_by_text("edits of yours")).to_have_count(0)


def test_back_leads_past_a_page_that_a_post_made(phone):
    phone.evaluate("navigator.serviceWorker.ready.then(() => true)")
    phone.goto("/settings/devices/")
    assert phone.evaluate("Boolean(navigator.serviceWorker.controller)")
    phone.get_by_role("button", name="QR code").click()
    phone.get_by_role("link", name="Inbox").click()
    phone.wait_for_url("/")
    phone.evaluate("history.back()")
    phone.wait_for_url("/settings/devices/")
