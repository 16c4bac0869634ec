"""What only a browser can show: updates, layout, accessibility and the installed app."""

import json
from pathlib import Path

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from forgeweb import signin
from tests.forgeweb.pages import scene
from tests.forgeweb.pages.rows import a_project, a_question, a_run, a_ticket, an_approval, fresh
from tickets.models import Draft, Plan, Ticket

AXE = Path(__file__).parents[3] / ".tools/node_modules/axe-core/axe.min.js"
OTHER = "f" * 40
# Preloading would copy the stylesheets into inline styles, which the pages' policy forbids.
VIOLATIONS = "(rules) => axe.run({...rules, preload: false, resultTypes: []}).then((results) => results.violations)"
SMALL_TARGETS = """[...document.querySelectorAll("a, button, summary, select, textarea, input:not([type=checkbox])")]
    .filter((e) => e.checkVisibility() && !e.closest("p, .prose"))
    .filter((e) => Math.min(e.offsetWidth, e.offsetHeight) < 44).map((e) => e.outerHTML)"""


def poll_now(phone):
    with phone.expect_response(lambda response: "forge-digest" in response.request.headers) as polled:
        phone.evaluate("dispatchEvent(new Event('online'))")
    return polled.value


def test_every_page_fits_320_px_has_large_targets_and_passes_axe(phone):
    if not AXE.exists():
        pytest.skip("axe-core is not installed: npm install --prefix .tools axe-core")
    phone.add_init_script(path=AXE)
    phone.set_viewport_size({"width": 320, "height": 640})
    problems = []

    def check(address):
        phone.goto(address)
        phone.evaluate("document.querySelectorAll('details').forEach((panel) => (panel.open = true))")
        if phone.evaluate("document.documentElement.scrollWidth") > 320:
            problems.append((address, "scrolls sideways"))
        if not address.startswith("/admin/"):
            problems.extend((address, "small target", target) for target in phone.evaluate(SMALL_TARGETS))
        for scheme, rules in [("light", {}), ("dark", {"runOnly": ["color-contrast"]})]:
            phone.emulate_media(color_scheme=scheme)
            phone.evaluate("document.getAnimations().forEach((each) => each.cancel())")  # colours fade in the admin
            for found in phone.evaluate(VIOLATIONS, rules):
                if found["impact"] in ("serious", "critical"):
                    problems.append((address, scheme, found["id"], found["nodes"][0]["html"]))

    check("/")
    pages = scene.build()
    a_question(project=a_project("a-project-with-a-very-long-name-that-goes-on"), title="W" * 120, options="W" * 80)
    for address in pages.values():
        check(address)
    phone.context.clear_cookies()
    check("/sign-in/")
    assert not problems, "\n".join(map(str, problems))


def test_an_update_keeps_typed_text_focus_open_panels_and_the_scroll_position(phone):
    first, _, ticket, _ = a_question(), a_question(), an_approval(), a_question()
    phone.goto("/")
    phone.get_by_text("Send back with a note").click()
    note = phone.get_by_label(f"What should change in {ticket}")
    note.press_sequentially("Rename")
    top = note.bounding_box()["y"]

    Ticket.objects.filter(pk=first.pk).update(status="closed")
    a_question(title="A new question")
    expect(phone.get_by_text("A new question")).to_be_attached()
    phone.keyboard.type(" it")
    expect(note).to_have_value("Rename it")
    assert note.bounding_box()["y"] == pytest.approx(top, abs=2)


@pytest.mark.postgresql
def test_typed_text_survives_an_expired_session_and_goes_once_it_is_sent(phone):
    ticket = a_question()
    phone.goto(ticket.get_absolute_url())
    phone.get_by_label("Your answer").fill("Half to even")
    Session.objects.all().delete()
    expect(phone).to_have_url("/sign-in/?next=/t/app/1/")

    phone.get_by_label("Sign-in link").fill(signin.new_link())
    phone.get_by_role("button").click()
    expect(phone).to_have_url("/t/app/1/")
    phone.get_by_role("button", name="Send the answer").click()
    expect(phone.get_by_text("Answered app #1.")).to_be_visible()
    assert "Half to even" in ticket.notes.get().text

    Ticket.objects.update(status="blocked")
    expect(phone.get_by_label("Your answer")).to_have_value("")


def test_without_javascript_a_stale_approval_is_refused_and_a_fresh_one_taken(site_url, new_phone):
    ticket, phone = an_approval(), new_phone(site_url, java_script_enabled=False, reduced_motion="reduce")
    phone.goto(signin.new_link())
    ticket.pulls.update(head=OTHER, content=OTHER, reviewed_content=OTHER)
    approve = phone.get_by_role("button", name="Approve")
    expect(approve).to_have_css("pointer-events", "auto")
    approve.click()
    expect(phone.get_by_text("The change has moved")).to_be_visible()
    assert fresh(ticket).status == "awaiting_approval"

    expect(approve).to_have_css("pointer-events", "auto")
    approve.click()
    expect(phone.get_by_text("Approved app #1.")).to_be_visible()
    assert ticket.pulls.get().approved_content == OTHER


def test_an_update_says_so_when_it_swaps_the_change_to_approve(phone):
    ticket = an_approval()
    phone.goto(ticket.get_absolute_url())
    ticket.pulls.update(content=OTHER, reviewed_content=OTHER)
    expect(phone.get_by_text("A change has moved")).to_be_visible()


def test_the_transcript_follows_a_running_agent(phone):
    run = a_run(a_ticket("in_progress"), *[("tool", "Bash: make")] * 30)
    phone.goto("/t/app/1/")
    run.steps.create(kind="said", text="All green now.")
    expect(phone.get_by_text("All green now.")).to_be_in_viewport()


def test_a_large_file_loads_when_opened_and_stays_through_updates(phone):
    ticket = an_approval()
    phone.goto("/t/app/1/")
    ticket.pulls.get().files.create(path="big.txt", added=900, removed=0, patch="@@ -0,0 +1 @@\n+a long file")
    phone.get_by_text("big.txt").click()
    expect(phone.get_by_text("a long file")).to_be_visible()
    ticket.events.create(text="Something happened.")
    expect(phone.get_by_text("Something happened.")).to_be_attached()
    assert phone.get_by_text("a long file").is_visible()


def test_polling_costs_a_204_stops_when_hidden_and_shows_a_lost_connection(phone):
    assert poll_now(phone).status == 204
    sent_while_hidden = """() => {
        let sent = false;
        document.addEventListener("htmx:beforeSend", () => (sent = true));
        Object.defineProperty(document, "hidden", { value: true, configurable: true });
        dispatchEvent(new Event("online"));
        delete document.hidden;
        return sent;
    }"""
    phone.wait_for_selector("#poller:not(.htmx-request)", state="attached")
    assert not phone.evaluate(sent_while_hidden)

    phone.context.set_offline(True)
    expect(phone.get_by_text("No connection")).to_be_visible()
    phone.context.set_offline(False)
    expect(phone.get_by_text("No connection")).to_be_hidden()
    phone.errors.clear()


def test_the_app_can_be_installed_and_shows_a_push(phone, site_url):
    phone.context.grant_permissions(["notifications"])
    devtools, registrations = phone.context.new_cdp_session(phone), []
    devtools.on("ServiceWorker.workerRegistrationUpdated", lambda event: registrations.extend(event["registrations"]))
    devtools.send("ServiceWorker.enable")
    assert phone.evaluate("navigator.serviceWorker.ready.then((worker) => worker.scope)") == f"{site_url}/"
    obstacles = devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {obstacle["errorId"] for obstacle in obstacles} <= {"in-incognito"}

    (worker,) = phone.context.service_workers
    # Headless Chromium has no notification centre, so the two calls that leave the browser are recorded.
    worker.evaluate("""() => {
        self.shown = new Promise((resolve) => (registration.showNotification = async (...call) => resolve(call)));
        self.opened = new Promise((resolve) => (clients.openWindow = async (url) => resolve(url)));
    }""")
    message = {"title": "To approve", "body": "Add tax", "url": "https://forge.example.com/t/app/1/", "tag": "1"}
    push = {"origin": site_url, "registrationId": registrations[0]["registrationId"], "data": json.dumps(message)}
    devtools.send("ServiceWorker.deliverPushMessage", push)
    title, options = worker.evaluate("shown")
    assert (title, options["body"]) == ("To approve", "Add tax")

    tap = """(data) => {
        const notification = { data, close() {} };
        dispatchEvent(Object.assign(new Event("notificationclick"), { notification, waitUntil() {} }));
        return opened;
    }"""
    assert worker.evaluate(tap, options["data"]) == f"{site_url}/t/app/1/"


@pytest.mark.postgresql
def test_a_pasted_specification_shows_its_drafts_when_they_come_and_one_tap_starts_them(phone):
    a_project()
    phone.goto("/board/")
    phone.get_by_role("link", name="Sprints").click()
    phone.get_by_role("link", name="Plan from a spec").click()
    phone.get_by_label("Specification").fill("Gift cards")
    phone.get_by_role("button", name="Draft the tickets").click()
    expect(phone.get_by_text("An agent is reading")).to_be_visible()

    plan = Plan.objects.get()
    Draft.objects.create(plan=plan, number=1, title="Store them", goal="A table.", criteria="Unique", done="Tested")
    Plan.objects.update(state="drafted")
    phone.get_by_label("Spend cap in dollars").fill("15")
    phone.get_by_role("button", name="Accept and start the sprint").dblclick()
    expect(phone.get_by_text("Opening issues")).to_be_visible()
    assert (fresh(plan).sprint_name, fresh(plan).cap_usd) == ("Gift cards", 15)
