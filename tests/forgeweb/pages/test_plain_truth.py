"""Pages and `status` say what is so, in plain words, and lead nowhere dead."""

import io
import os
import shlex
import shutil
import subprocess
import sys
from datetime import timedelta
from html import unescape

import pytest
from django.core.management import call_command
from django.utils import timezone

from forgeweb import signin
from forgeweb.display import charts, diffs, markdown, units
from forgeweb.models import Finding
from tests.forgeweb.pages.forms import form_on
from tests.forgeweb.pages.rows import a_project, a_run, a_ticket, an_approval
from tickets.core.wording import plainly
from tickets.models import Notification, Preferences, PushSubscription
from tickets.notify import retries
from tickets.owner import actions


def status():
    call_command("status", stdout=(output := io.StringIO()))
    return output.getvalue()


def merged(days_ago=0, seconds=19, **fields):
    at = timezone.now() - timedelta(days=days_ago)
    ticket = a_ticket("merged", started_at=at - timedelta(seconds=seconds), **fields)
    ticket.events.create(project=ticket.project, kind="moved", new_status="merged", created_at=at)
    return ticket


def headlines():
    return {chart.name: chart.headline for chart in charts.figures(30).charts}


def test_no_internal_name_reaches_a_page_or_status(owner):
    spent = a_ticket("blocked", cause="attempts", reason="dev_attempts (3) is spent. The gate failed.")
    a_ticket("blocked", cause="red", kind="dependency")
    resumed, approval = a_ticket("in_progress", mode="idle-resume"), an_approval()
    refusal = owner.post(f"{approval.get_absolute_url()}do/retry/", follow=True).text
    pages = [owner.get(url).text for url in ("/", "/board/", spent.get_absolute_url(), resumed.get_absolute_url())]
    for text in (status(), *pages):
        assert "dev_attempts" not in text and "idle-resume" not in text and ">Red<" not in text
    assert "awaiting_approval" not in status() and "is awaiting approval" in refusal
    assert "Its budget for attempts (3) is spent. The gate" in status() and "Checks failed" in pages[0]


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("The ticket's budget ticket_usd (20) is spent.", "Its budget of $20.00 is spent."),
        ("It timed out, and resumes (2) is spent.", "It timed out, and its budget for resumes (2) is spent."),
        ("Left to you. review_rounds is spent, and", "Left to you. Its budget for repairs is spent, and"),
    ],
)
def test_a_spent_budget_is_said_plainly(stored, shown):
    assert plainly(stored) == shown


def test_a_ticket_that_a_gate_blocked_shows_its_output(owner):
    ticket = a_ticket("blocked", cause="attempts", setback="The gate `make test` failed.\n\nE  1 != <2>")
    assert all("1 != &lt;2&gt;" in owner.get(url).text for url in ("/", ticket.get_absolute_url()))


def test_a_line_whose_end_alone_changed_says_how():
    patch = "@@ -1,3 +1,3 @@\n-one\r\n-two  \n-three\r\n+one\n+two\n+3\r\n"
    rows = [str(row.html) for row in diffs.diff_rows("a.txt", patch)]
    assert ["[CRLF]" in rows[0], "[2 spaces, LF]" in rows[1], rows[2], "[LF]" in rows[3]] == [True, True, "three", True]


@pytest.mark.parametrize("text", ["![A chart](docs/a.png)", f"{'a ' * 180}![A chart](https://example.com/{'x' * 99})"])
def test_an_image_in_a_summary_is_named_and_not_fetched(text):
    assert "Image: A chart" in (html := markdown.summary(text)) and "![" not in html and "<img" not in html


def test_long_times_keep_their_hours():
    assert (units.duration(47 * 3600), units.age(47 * 3600), units.age(80 * 3600)) == ("1d 23h", "47h", "3d")


@pytest.mark.parametrize(("zone", "offset"), [("Asia/Tokyo", "+0900"), ("UTC0", "+0000"), (":{}/copied", "+0000")])
def test_the_machines_time_zone_is_the_default(tmp_path, zone, offset):
    show = "from django.utils import timezone as t; print(f'{t.localtime():%z} {t.now().astimezone():%z}')"
    env = {"PATH": os.defpath, "HOME": str(tmp_path), "FORGE_HOME": str(tmp_path / "data"), "TZ": zone.format(tmp_path)}
    shutil.copy("/usr/share/zoneinfo/UTC", tmp_path / "copied")
    done = subprocess.run([sys.executable, "-m", "forgeweb", "shell", "-v0", "-c", show], env=env, capture_output=True)
    assert done.stdout.decode().split() == [offset, offset]


def test_promotions_are_not_counted_and_the_list_keeps_to_the_period(owner):
    merged(), merged(days_ago=10, title="Last week")
    for kind in ("promotion", "catch_up", "promotion"):
        merged(seconds=1, kind=kind)
    assert (headlines()["Merges"], headlines()["Time to merge"]) == ("2", "19s")
    assert "Last week" in owner.get("/activity/").text and "Last week" not in owner.get("/activity/?days=7").text


def test_an_unknown_cost_never_reads_as_nothing(owner):
    ticket = merged(project=a_project(dev_agent="command"))
    sprint = ticket.project.sprints.create(name="One", cap_usd=5, started_at=timezone.now() - timedelta(hours=1))
    sprint.tickets.add(ticket)
    run = a_run(ticket, agent="command", finished_at=timezone.now(), ending="replied")
    urls = ("/board/", ticket.get_absolute_url(), sprint.get_absolute_url(), f"/t/app/1/runs/{run.pk}/")
    for text in (status(), *(owner.get(url).text for url in urls)):
        assert "$0.00" not in text and "cost unknown" in text.lower() and "sonnet" not in text
    assert headlines()["Spend"] == "Unknown" and "no limit in dollars" in owner.get(sprint.get_absolute_url()).text


@pytest.mark.parametrize("page", ["/board/", "/admin/tickets/ticket/"])
@pytest.mark.parametrize(("search", "found"), [("Billing #1", "Mine"), ("billing PR 2", "A bump")])
def test_a_search_finds_a_ticket_as_its_row_names_it(owner, page, search, found):
    a_ticket(title="Other", number=1), a_ticket(project=a_project("billing"), title="Mine")
    a_ticket("blocked", a_project("billing"), title="A bump", kind="dependency")
    text = owner.get(page, {"q": search}).text
    assert [title for title in ("Other", "Mine", "A bump") if title in text] == [found]


def test_a_retrospective_has_no_start_and_a_takeover_is_not_running(owner):
    retrospective = a_ticket("backlog")
    retrospective.project.sprints.create(name="One", issue=retrospective, ended_at=timezone.now())
    a_ticket("in_progress", taken_over=True)
    assert all("do/start/" not in owner.get(url).text for url in ("/board/", retrospective.get_absolute_url()))
    assert "Taken over by you" in (inbox := owner.get("/").text) and ">Running<" not in inbox


def test_back_leads_to_the_list_that_the_ticket_was_opened_from(owner):
    url = a_ticket().get_absolute_url()
    assert owner.get(url).context["back"]["url"] == "/board/"
    owner.get(url, headers={"Referer": "http://testserver/?page=2"})
    for origin in (f"http://testserver{url}", "http://elsewhere.example/board/"):
        assert owner.get(url, headers={"Referer": origin}).context["back"] == {"url": "/?page=2", "label": "Inbox"}


def test_going_back_to_a_page_that_a_form_made_is_no_dead_end(owner):
    url = a_ticket().get_absolute_url()
    assert owner.get("/settings/devices/invite/").url == "/settings/devices/"
    assert owner.get("/settings/projects/app/release/").url == "/settings/projects/app/ship/"
    assert (page := owner.get(f"{url}do/reject/")).status_code == 405 and "Open Forge" in page.text


def test_the_sign_in_page_names_a_command_that_works_here(client, db, tmp_path, settings, monkeypatch):
    monkeypatch.setenv("FORGE_HOME", str(tmp_path / "my data"))
    settings.FORGE_HOME = tmp_path / "my data"
    command = unescape(client.get("/sign-in/").text.partition("Run <code>")[2].partition("</code>")[0])
    done = subprocess.run(command, shell=True, cwd=tmp_path, env={"PATH": os.defpath}, capture_output=True, text=True)
    assert signin.LINK_PATH in done.stdout and shlex.split(command)[-1] == "login-link"


def test_signing_this_device_out_ends_its_pushes(owner):
    mine, other = (PushSubscription.objects.create(digest=name, endpoint=name) for name in "ab")
    session = owner.session
    session["push_subscription"] = mine.pk
    session.save()
    assert "Sign in to Forge" in form_on(owner, "/settings/devices/", "Sign out this device")().text
    assert PushSubscription.objects.get() == other


def test_a_new_password_ends_a_lock_out(owner, client):
    stranger = type(client)()
    form_on(owner, "/settings/devices/", "Set the password")(password="the first long one")
    assert [stranger.post("/sign-in/", {"password": "no"}).status_code for _ in range(5)][-1] == 429
    form_on(owner, "/settings/devices/", "Change the password")(password="the second long one")
    assert stranger.post("/sign-in/", {"password": "the second long one"}).status_code == 302


def test_a_request_that_quiet_hours_held_is_dropped_once_it_is_met(db):
    hour = timezone.localtime().hour
    quiet = {"quiet_start": f"{(hour - 1) % 24:02}:00", "quiet_end": f"{(hour + 2) % 24:02}:00"}
    Preferences(apprise_urls="ntfy://ntfy.example.com/topic", quiet_hours=True, **quiet).save()
    met, open_one = an_approval(), an_approval()
    for ticket in (met, open_one):
        ticket.events.create(project=ticket.project, kind="moved", new_status="awaiting_approval")
    assert retries.claim(Notification.objects.first().destination) == []
    actions.approve(met, "owner")
    assert Notification.objects.get().path == open_one.get_absolute_url()


def test_health_forgets_a_removed_project(owner):
    a_project()
    Finding.objects.create(level="error", subject="app", text="Its folder is gone.", checked_at=timezone.now())
    Finding.objects.create(level="error", subject="app-two", text="No token.", checked_at=timezone.now())
    form_on(owner, "/settings/projects/app/", "Remove app")()
    assert "is gone" not in (page := owner.get("/settings/health/").text) and "No token" in page


def test_the_title_of_a_link_that_cannot_be_followed_stays_in_view():
    assert markdown.markdown('[a](a.md "one") ![b](b.png "one")').count("“one”") == 2


def test_two_topics_that_end_alike_are_told_apart(owner):
    for topic in ("first-topic", "second-topic"):
        form_on(owner, "/settings/notifications/", "Add")(url=f"ntfy://ntfy.example/{topic}")
    assert "…ic (channel 2)" in owner.get("/settings/notifications/").text
