from datetime import UTC, datetime, time

import pytest
from django.utils import timezone

from tests.tickets.notify.support import SITE, a_ticket, move, prefer, send
from tickets.core.lifecycle import Status
from tickets.models import AgentRun, Notification, Pause, Preferences
from tickets.notify import outbox
from tickets.state import pauses


def utc(text):
    return text and datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.fixture
def clock(monkeypatch):
    """Rows take their first due time from the real clock, so this one is set far ahead of it."""
    return lambda text: monkeypatch.setattr(timezone, "now", lambda: utc(text))


@pytest.fixture
def night(channel, clock, settings):
    settings.FORGE_KEEP_DAYS = 100_000
    prefer(quiet_hours=True, time_zone="Europe/Paris")
    clock("2090-01-10 23:00")


@pytest.mark.parametrize(
    ("start", "end", "now", "until"),
    [
        (22, 7, "2026-01-10 20:59", None),
        (22, 7, "2026-01-10 21:00", "2026-01-11 06:00"),
        (22, 7, "2026-01-11 05:59", "2026-01-11 06:00"),
        (22, 7, "2026-01-11 06:00", None),
        (13, 15, "2026-01-10 12:30", "2026-01-10 14:00"),
        (13, 15, "2026-01-10 23:30", None),
        (22, 7, "2026-03-28 22:00", "2026-03-29 05:00"),  # the clocks go forward
        (22, 2, "2026-03-28 22:00", "2026-03-29 01:00"),  # over the end itself
        (22, 7, "2026-10-24 22:00", "2026-10-25 06:00"),  # the clocks go back
        (22, 2, "2026-10-25 01:00", None),
    ],
)
def test_quiet_hours_follow_the_owners_clock(start, end, now, until):
    paris = Preferences(quiet_hours=True, time_zone="Europe/Paris", quiet_start=time(start), quiet_end=time(end))
    assert paris.quiet_until(utc(now)) == utc(until)


def test_quiet_hours_are_off_by_default():
    assert not any(Preferences.load().quiet_until(utc(f"2026-01-10 {hour:02}:00")) for hour in range(24))


def test_messages_are_held_and_each_destination_then_gets_one_digest(night, channel, receiver, clock):
    other = receiver()
    other.status = 503
    prefer(apprise_urls=f"{channel.apprise_url},{other.apprise_url}")
    for status in (Status.MERGED, Status.AWAITING_APPROVAL, Status.MERGED):
        move(status)
        send()
    assert not channel.requests
    assert outbox.due_at() == utc("2090-01-11 06:00")

    clock("2090-01-11 06:00")
    send()
    other.status = 200
    clock("2090-01-11 06:30")
    send()
    assert channel.titles == other.titles == ["During quiet hours: 1 to approve, 2 merged"]
    assert channel.messages[0]["message"].splitlines() == [
        "To approve: app #2 Add search",
        "Merged: app #1 Add search",
        "Merged: app #3 Add search",
        f"{SITE}/",
    ]


def test_a_long_digest_counts_what_it_cannot_list(night, channel, clock):
    for _ in range(30):
        move(Status.MERGED, "é" * 100)
    send()
    clock("2090-01-11 06:00")
    send()
    *listed, rest, _ = channel.messages[0]["message"].splitlines()
    assert rest == f"…and {30 - len(listed)} more"


def test_a_test_passes_and_leaves_the_rest_held_until_quiet_hours_are_switched_off(night, channel):
    move(Status.MERGED)
    outbox.queue_test()
    send()
    assert channel.titles == ["Test from Forge"]
    assert Notification.objects.waiting().get().held
    prefer(quiet_hours=False)
    send()
    assert channel.titles == ["Test from Forge", "Merged: app #1 Add search"]


def test_the_daily_cap_ends_at_the_owners_midnight(clock, settings):
    settings.FORGE_DAILY_USD = 5
    prefer(time_zone="Asia/Tokyo")
    clock("2090-01-10 16:00")
    ticket = a_ticket()
    AgentRun.objects.create(ticket=ticket, cost_usd=5, finished_at=utc("2090-01-10 14:59"))
    pauses.check_daily_cap()
    assert not Pause.objects.all()
    AgentRun.objects.create(ticket=ticket, cost_usd=5, finished_at=utc("2090-01-10 15:00"))
    pauses.check_daily_cap()
    assert Pause.objects.get().until == utc("2090-01-11 15:00")
