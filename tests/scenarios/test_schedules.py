"""Tickets that the calendar files."""

from unittest.mock import Mock
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from tests.forgeweb.pages.forms import form_on
from tests.scenarios.test_recipes import forge
from tests.support.world import answers, does
from tickets.core.steps import Step
from tickets.engine import scheduler
from tickets.hosts.base import HostError, Unavailable
from tickets.models import Event, Preferences, Schedule, StepRequest, Ticket
from tickets.notify.message import topic_of
from tickets.owner import actions, filings, talk

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
PAGE, HOUR = "/settings/projects/app/schedules/", 3600
everywhere = pytest.mark.hosts("local", "gitea", "github", "gitlab")


def hourly(world, *more, **settings):
    world.start(**settings)
    assert not forge("schedule", "add", "app", "tidy", "--cron", "@hourly", "--title", "Tidy up", *more)[1]


def after(world, seconds):
    """How many tickets there are by then."""
    world.wait(seconds), world.idle(3)
    return Ticket.objects.count()


@pytest.mark.postgresql
def test_it_files_once_after_a_long_stop_and_nothing_while_that_is_unfinished(world):
    hourly(world, "--label", "chore", merge="ask")
    assert after(world, 50 * HOUR) == 1 and world.reaches(1, "awaiting_approval").has_label("chore")
    assert after(world, HOUR) == 1
    assert forge("schedule", "run", "app", "TIDY") == (
        "tidy files nothing. Its last ticket, app #1, is not finished.\n",
        "",
    )
    world.owner(actions.approve, 1)
    world.lands(1)
    assert Ticket.objects.count() == 1 and "last #1, merged" in forge("schedule", "list")[0]
    assert after(world, HOUR) == 2 and world.ticket(2).events.last().actor == "schedule:tidy"
    forge("schedule", "remove", "app", "tidy")
    world.owner(actions.cancel, 2)
    assert after(world, 2 * HOUR) == 2


@everywhere
def test_a_ticket_with_nothing_to_do_closes_and_tells_nobody(world):
    hourly(world)
    (world.folder / "develop").write_text(answers("All is tidy."))
    assert "Filed app #" in forge("schedule", "run", "app", "tidy")[0]
    ticket = world.settles(n := Ticket.objects.get().number, "closed")
    assert world.site.is_closed(n) and "All is tidy." in ticket.reason and not any(map(topic_of, Event.objects.all()))
    assert "A schedule filed this ticket" in world.prompts("develop", n)[0]


def test_an_answer_to_a_person_waits_for_them(world):
    hourly(world)
    world.script(1, develop=[answers("Because."), does()])
    forge("schedule", "run", "app", "tidy")
    world.owner(talk.tell, 1, "Why?")
    assert world.reaches(1, "blocked").is_answered


@pytest.mark.hosts("gitea", "github", "gitlab")
def test_a_lost_reply_and_a_crash_make_no_second_issue(world, monkeypatch):
    hourly(world)
    world.site.proxy.lose_reply("POST", "/issues$")
    with monkeypatch.context() as patch:
        patch.setattr(filings, "_finish", lambda *_: 1 / 0)
        assert after(world, HOUR) <= 1
        world.idle(10)
    world.restart()
    assert after(world, HOUR) == 1 and Ticket.objects.get().started_at


def test_it_files_during_a_pause_and_not_once_it_is_removed(world):
    hourly(world)
    actions.pause(None, "owner")
    assert after(world, HOUR) == 1 and world.ticket(1).status == "ready"
    world.owner(actions.cancel, 1)
    world.wait(HOUR), scheduler.tick()
    assert StepRequest.objects.filter(step=Step.FILE).exists()
    forge("schedule", "remove", "app", "tidy")
    assert after(world, 0) == 1


def test_one_that_is_added_again_waits_for_the_ticket_of_the_old_one(world):
    hourly(world)
    forge("schedule", "run", "app", "tidy"), forge("schedule", "remove", "app", "tidy")
    forge("schedule", "add", "app", "tidy", "--cron", "@daily", "--title", "Tidy up")
    assert "app #1, is not finished" in forge("schedule", "run", "app", "tidy")[0]


def test_the_page_needs_no_cron_and_its_time_follows_the_owners_zone(world, owner):
    world.start()
    add = form_on(owner, PAGE, "Add the schedule")
    assert "Every Friday at 17:30" in add(title="Écrire le journal", weekday="5", at="17:30").text
    assert "has a schedule ecrire-le-journal already" in add(title="Other", name="ecrire-le-journal").text
    add(title="Проверить 2", weekday="2"), add(title="Проверить 2", weekday="3")
    assert [forge("schedule", "remove", "app", name)[1] for name in ("schedule", "schedule-2")] == ["", ""]
    assert "five parts" in add(title="Other", repeat="cron", cron="daily at 9").text
    for zone in ("Asia/Kolkata", "America/New_York"):
        Preferences(time_zone=zone).save()
        assert "17:30" in owner.get(PAGE).text.partition("next on")[2][:30]
        world.step()
        assert f"{Schedule.objects.get().next_at.astimezone(ZoneInfo(zone)):%a %H:%M}" == "Fri 17:30"

    run, again, stale = (form_on(owner, PAGE, "Run now") for _ in range(3))
    assert "Filed app #1" in run().text and "Run now" not in owner.get(PAGE).text
    again()
    form_on(owner, PAGE, "Remove ecrire-le-journal")()
    assert "has been removed" in stale().text and Ticket.objects.count() == 1


@pytest.mark.parametrize("seconds", [100, 5 * HOUR + 100])
def test_a_clock_that_is_set_back_keeps_its_time_of_day_and_a_small_step_repeats_none(world, seconds):
    hourly(world)
    due = Schedule.objects.get().next_at
    assert after(world, (due - timezone.now()).total_seconds() + 1) == 1
    world.wait(-seconds), world.idle(2)
    next_at = Schedule.objects.get().next_at
    assert f"{next_at.astimezone():%M:%S}" == "00:00" and (next_at > due) == (seconds < HOUR)


def test_work_that_was_given_up_is_not_closed_as_nothing_to_do(world):
    hourly(world, gates="test ! -e bad")
    world.script(1, develop=[does("touch bad"), "rm -f bad\n" + answers("It breaks the tests, so I took it out.")])
    forge("schedule", "run", "app", "tidy")
    assert "took it out" in world.reaches(1, "blocked").reason


@pytest.mark.hosts("github")
def test_refused_labels_leave_the_ticket_in_the_backlog_and_the_owner_hears_once_that_it_is_in_the_way(
    world, monkeypatch
):
    hourly(world, "--label", "chore")
    monkeypatch.setattr(type(world.site.host()), "change_labels", Mock(side_effect=HostError("No such label.")))
    assert [after(world, HOUR) for _ in range(3)] == [1, 1, 1] and Ticket.objects.get().status == "backlog"
    waits, refused = Event.objects.filter(kind=Event.Kind.TROUBLE)
    assert "No such label" in refused.text and "until you start or cancel" in waits.text and topic_of(waits)


@pytest.mark.hosts("github")
def test_one_that_is_removed_during_an_outage_files_nothing_afterwards(world, monkeypatch):
    hourly(world)
    with monkeypatch.context() as patch:
        patch.setattr(type(world.site.host()), "create_issue", Mock(side_effect=Unavailable("It is down.")))
        assert forge("schedule", "run", "app", "tidy")[1]
    forge("schedule", "remove", "app", "tidy")
    assert after(world, HOUR) == 0
