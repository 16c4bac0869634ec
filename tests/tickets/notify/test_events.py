"""Which events are announced, and in which words."""

import pytest

from agents.secrets.redaction import remember_secret
from tests.tickets.notify.support import SITE, a_ticket, move, prefer, send
from tickets.core.lifecycle import Cause, Status
from tickets.models import Event, Notification, Pause, locked
from tickets.owner import actions
from tickets.state import pauses, transitions

TICKET = "/t/app/1/"
EVENTS = [
    ("approval", lambda: move(Status.AWAITING_APPROVAL), "To approve: app #1 Add search", TICKET),
    ("blocked", lambda: move(Status.BLOCKED, cause=Cause.ERROR), "Blocked: app #1 Add search", TICKET),
    ("blocked", lambda: move(Status.BLOCKED, cause=Cause.QUESTION), "Question: app #1 Add search", TICKET),
    ("merged", lambda: move(Status.MERGED), "Merged: app #1 Add search", TICKET),
    ("paused", lambda: pauses.pause(Pause.Cause.LOGIN, "Because."), "Paused: Forge", "/"),
    ("trouble", lambda: a_ticket().project.events.create(kind="trouble", text="Because."), "In trouble: app", "/"),
]


@pytest.mark.parametrize(("switch", "happen", "title", "path"), EVENTS)
def test_an_event_is_announced_once_with_its_page_unless_it_is_switched_off(channel, switch, happen, title, path):
    prefer(**{f"notify_{other}": other == switch for other, *_ in EVENTS})
    happen()
    send()
    send()
    assert [(sent["title"], sent["message"]) for sent in channel.messages] == [(title, f"Because.\n{SITE}{path}")]

    Pause.objects.all().delete()
    prefer(**{f"notify_{other}": other != switch for other, *_ in EVENTS})
    happen()
    assert not Notification.objects.waiting()


def test_routine_events_and_the_owners_own_pause_are_not_announced(channel):
    move(Status.CLOSED)
    transitions.record(a_ticket(), "A note.")
    actions.pause(None, "forge")
    actions.pause(a_ticket().project, "owner")
    actions.resume(None, "owner")
    assert Event.objects.count() == 6
    assert not Notification.objects.all()


def test_a_notification_is_rolled_back_with_its_event(channel):
    with pytest.raises(RuntimeError), locked():
        move(Status.MERGED)
        assert Notification.objects.count() == 1
        raise RuntimeError
    assert not Notification.objects.all()


def test_no_secret_is_sent_not_even_a_channels_own(channel):
    remember_secret("host-token-1234")
    move(Status.BLOCKED, title="x" * 95 + " host-token-1234", reason="It printed s3cr3t-path.")
    send()
    (sent,) = channel.messages
    assert "host-" not in sent["title"]
    assert sent["message"].startswith("It printed [redacted].")
