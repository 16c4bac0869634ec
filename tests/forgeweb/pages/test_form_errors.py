"""A form saves all, or says what it did not."""

import pytest
from django.core.cache import cache

from tests.forgeweb.pages.forms import form_on
from tests.forgeweb.pages.rows import a_project, a_pull, a_ticket, fresh
from tests.forgeweb.pages.sprint_scene import a_plan
from tests.support.git import sample_checkout
from tickets.models import Plan, Preferences, Project, Ticket
from tickets.owner import actions, projects

ADD, EDIT, NOTIFICATIONS = "/settings/add-project/", "/settings/projects/app/", "/settings/notifications/"
SECRET = "a-webhook-secret-of-some-length"


@pytest.fixture
def folder_project(db, tmp_path):
    return projects.add("app", str(sample_checkout(tmp_path / "app")), "local", "", {"gates": "true"})[0]


@pytest.mark.hosts("github")
def test_secrets_outlast_a_mistake_in_another_field_and_never_reach_a_page(owner, site):
    project, _ = projects.add("app", site.source, site.kind, site.token, {"gates": "true"})
    Project.objects.update(token="the-old-one")
    refused = form_on(owner, EDIT, "Save")(token=site.token, new_webhook_secret=SECRET, dev_attempts="0")
    assert "Nothing was saved" in refused.text and refused.text.count("Kept from your last try") == 2
    assert site.token not in refused.text and SECRET not in refused.text

    assert "Saved app" in form_on(owner, refused, "Save")(dev_attempts="2").text
    assert (fresh(project).token, fresh(project).webhook_secret) == (site.token, SECRET)


def test_a_secret_that_is_no_longer_held_is_asked_for_again(owner):
    project = a_project(host="gitea", source="https://git.example.invalid/a/b", token="old")
    refused = form_on(owner, EDIT, "Save")(new_webhook_secret=SECRET, dev_attempts="0")
    cache.clear()
    assert "Type it again" in form_on(owner, refused, "Save")(dev_attempts="2").text
    assert fresh(project).dev_attempts == 3


@pytest.mark.hosts("gitea")
def test_a_token_is_kept_for_its_own_form_and_server_alone(owner, site):
    no_host = form_on(owner, ADD, "Check the connection")(source=site.source, token=site.token)
    assert "Choose its host" in no_host.text
    assert "needs a token" in form_on(owner, ADD, "Check the connection")(source=site.source, host="gitea").text
    assert "Connected" in form_on(owner, no_host, "Check the connection")(host="gitea").text

    other_port = form_on(owner, no_host, "Check the connection")(source="http://127.0.0.1:1/a/b", host="gitea")
    assert "Type it again" in other_port.text


def test_a_rule_between_settings_marks_the_field_in_its_group(owner, folder_project):
    page = form_on(owner, EDIT, "Save")(dev_agent="command")
    assert "needs a program" in page.context["form"].errors["agent_command"][0]


@pytest.mark.parametrize(
    ("typed", "doubt"),
    [
        ({"agent_command": "no-such-agent --go"}, "not on PATH"),
        ({"agent_command": "sh /no/such/agent.sh"}, "is not there"),
        ({"vault": "/dev/null/notes"}, "No note can be written"),
        ({"promote_to": "production"}, "no branch production"),
    ],
)
def test_a_setting_that_cannot_work_yet_is_saved_with_a_warning(owner, folder_project, typed, doubt):
    page = form_on(owner, EDIT, "Save")(**typed).text
    assert "Saved app" in page and doubt in page


def test_the_first_page_offers_the_agents(owner, tmp_path):
    confirm = form_on(owner, ADD, "Check the connection")(source=str(sample_checkout(tmp_path / "shop")))
    form_on(owner, confirm, "Add the project")(agent="codex")
    assert Project.objects.values_list("dev_agent", "review_agent", "triage_agent").get() == ("codex",) * 3


def test_notification_settings_refuse_aloud(owner):
    assert "Nothing was saved" in form_on(owner, NOTIFICATIONS, "Save")(time_zone="Mars").text
    assert "is required" in form_on(owner, NOTIFICATIONS, "Turn on the heartbeat")().text
    for url in ("ntfy://ntfy.example.com/one", "ntfy://ntfy.example.com/two"):
        listed = form_on(owner, NOTIFICATIONS, "Add")(url=url).text
    assert "(channel 1)" in listed and "(channel 2)" in listed
    assert "is a channel already" in form_on(owner, NOTIFICATIONS, "Add")(url=url).text


def test_a_stale_notifications_page_writes_only_what_was_changed_on_it(owner):
    save = form_on(owner, NOTIFICATIONS, "Save")
    Preferences(time_zone="Asia/Tokyo").save()
    save(quiet_hours="on")
    assert (Preferences.load().time_zone, Preferences.load().quiet_hours) == ("Asia/Tokyo", True)


def test_a_password_of_spaces_is_refused(owner):
    assert "nothing but spaces" in form_on(owner, "/settings/devices/", "Set the password")(password=" " * 10).text


def test_a_plans_name_and_cap_outlast_only_opening_its_issues(owner):
    plan = a_plan(project := a_project())
    form_on(owner, plan.get_absolute_url(), "Only open the issues")(name="Week 1", cap="12,50")
    Plan.objects.update(state="accepted")
    plan.drafts.filter(number=1).update(issue=a_ticket("backlog", author="owner"))
    form_on(owner, plan.get_absolute_url(), "Start them as a sprint")()
    assert project.sprints.values_list("name", "cap_usd").get() == ("Week 1", 12.5)


def test_a_new_sprint_speaks_only_of_what_its_form_has(owner):
    a_ticket("backlog")
    page = form_on(owner, "/sprints/new/", "Start the sprint")().text
    assert "pick tickets" in page and "milestone" not in page


def admin_page(ticket):
    return f"/admin/tickets/ticket/{ticket.pk}/change/"


def edit_in_admin(owner, ticket, **typed):
    form = owner.get(admin_page(ticket)).context["adminform"].form
    shown = {name: field.value() for field in form for name in (field.name, field.html_initial_name)}
    return owner.post(admin_page(ticket), shown | typed, follow=True)


def test_a_budget_that_was_set_for_one_ticket_outlasts_its_start_and_a_retry(owner):
    ticket = a_ticket("backlog", a_project(review_rounds=7))
    assert owner.get(admin_page(ticket)).context["adminform"].form["review_rounds"].value() == 7
    edit_in_admin(owner, ticket, dev_attempts=9, ticket_usd=1)
    actions.start(ticket, "owner")
    Ticket.objects.update(status="blocked")
    Project.objects.update(review_rounds=8)
    actions.retry(ticket, "owner")
    assert Ticket.objects.values_list("dev_attempts", "ticket_usd", "review_rounds").get() == (9, 1, 8)


@pytest.mark.parametrize(("fields", "cause"), [({"kind": "dependency"}, "no issue"), ({"reverting": True}, "undone")])
def test_the_admin_says_why_a_ticket_cannot_be_edited_and_keeps_the_text(owner, fields, cause):
    page = edit_in_admin(owner, a_ticket("in_review", **fields), body="My words").text
    assert cause in page and "My words" in page


@pytest.mark.parametrize(("was", "status"), [("in_progress", "ready"), ("blocked", "in_review"), ("backlog", "ready")])
def test_forcing_a_status_keeps_its_note(owner, was, status):
    a_pull(ticket := a_ticket(was))
    form = {"action": "force_status", "_selected_action": ticket.pk, "confirmed": "", "status": status, "note": "Why"}
    owner.post("/admin/tickets/ticket/", form)
    assert ticket.notes.get().text == "Why" and "Noted: Why" in owner.get(ticket.get_absolute_url()).text


def test_a_folder_has_no_token_to_replace(owner, folder_project):
    form = {"action": "replace_token", "_selected_action": folder_project.pk, "confirmed": "", "token": "x"}
    page = owner.post("/admin/tickets/project/", form, follow=True).text
    assert "has no token" in page and "Done" not in page
