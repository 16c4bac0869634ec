"""Dead, hanging and recovering channels."""

import subprocess
import sys
import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.tickets.notify.support import move, prefer, send, send_later
from tickets.core.lifecycle import Status
from tickets.core.steps import Step
from tickets.engine import runner, scheduler
from tickets.errors import Refused
from tickets.models import Job, Notification, Preferences, Worker
from tickets.notify import outbox, retries, sender
from tickets.owner import actions


def merge(*titles):
    for title in titles:
        move(Status.MERGED, title)


def received(server):
    return [title.split()[-1] for title in server.titles]


def tick_and_notify():
    Worker.objects.filter(pk=Worker.here().pk).update(serving=True)
    scheduler.tick()
    jobs = list(Job.objects.filter(step=Step.NOTIFY))
    for job in jobs:
        runner.run(job.pk)
    return len(jobs)


def test_a_dead_channel_loses_nothing_and_repeats_nothing_on_the_others(receiver, log):
    dead, alive = receiver(), receiver()
    dead.status = 503
    prefer(apprise_urls=f"{dead.apprise_url} {alive.apprise_url}")
    merge("one", "two", "three")
    send()
    first_wait = outbox.due_at() - timezone.now()
    send_later()
    assert outbox.due_at() - timezone.now() > first_wait > timedelta(0)
    assert len(dead.requests) == 2
    failing, working = outbox.health()
    assert (failing.waiting, failing.sent_at, working.waiting, working.error) == (3, None, 0, "")
    assert "503" in failing.error
    assert "s3cr3t" not in f"{failing} {log.getvalue()}"

    dead.status = 200
    send_later()
    assert received(dead) == received(alive) == ["one", "two", "three"]
    assert [(found.waiting, found.error) for found in outbox.health()] == [(0, ""), (0, "")]


def test_a_hanging_channel_does_not_hold_up_a_later_message_to_another(receiver):
    hanging, alive, arrived, waited = receiver(), receiver(), threading.Event(), []
    hanging.status = lambda request: waited.append(arrived.wait(30)) or 200
    alive.status = lambda request: (b"second" in request.body and arrived.set()) or 200
    prefer(apprise_urls=f"{hanging.apprise_url}?rto=60 {alive.apprise_url}")
    merge("first")
    later = ["second"]

    def meanwhile():
        if hanging.requests and alive.requests and later:
            merge(later.pop())
        return False

    sender.Sender().run(meanwhile)
    assert waited == [True, True]
    assert received(hanging) == received(alive) == ["first", "second"]


def test_a_send_that_never_ends_is_left_and_tried_again(channel, monkeypatch):
    monkeypatch.setattr(sender, "DEADLINE_SECONDS", 0)
    over = threading.Event()
    channel.status = lambda request: over.wait(30) and 503
    merge("one")
    send()
    over.set()
    assert [(found.waiting, found.error) for found in outbox.health()] == [(1, "It did not answer in time.")]


def test_a_message_that_was_claimed_by_a_sender_that_died_is_sent_later(channel):
    merge("one")
    assert retries.claim(outbox.health()[0].key)
    send()
    assert not channel.requests
    send_later()
    assert received(channel) == ["one"]


def test_a_message_that_is_always_refused_lets_the_next_one_pass(channel):
    channel.status = lambda request: 400 if b"refused" in request.body else 200
    merge("refused", "next")
    for _ in range(retries.TRIES_BEFORE_YIELDING + 1):
        send_later()
    assert received(channel) == ["next"]


def test_a_test_is_tried_once_and_goes_before_a_backlog(channel):
    channel.status = 503
    merge("one")
    send()
    assert outbox.queue_test() == outbox.queue_test() == 1
    send()
    assert [b"Test from Forge" in request.body for request in channel.requests] == [False, True]
    assert [row.topic for row in Notification.objects.waiting()] == ["merged"]


def test_a_test_with_no_channel_is_refused():
    with pytest.raises(Refused, match="Add a channel"):
        outbox.queue_test()


def test_old_rows_and_those_of_a_removed_channel_go(channel):
    merge("old", "recent")
    send()
    Notification.objects.filter(title__endswith="old").update(tried_at=timezone.now() - timedelta(days=8))
    send()
    assert [row.title for row in Notification.objects.all()] == ["Merged: app #2 recent"]
    merge("orphan")
    prefer(apprise_urls="")
    send()
    assert not Notification.objects.all()


@pytest.mark.django_db(transaction=True)
def test_the_tick_starts_the_step_when_something_is_due_even_in_a_pause(channel):
    actions.pause(None, "owner")
    assert not tick_and_notify()
    merge("one")
    assert tick_and_notify()
    assert received(channel) == ["one"]
    assert not tick_and_notify()


@pytest.mark.django_db(transaction=True)
def test_the_heartbeat_is_pinged_once_a_minute_and_only_while_ticks_run(receiver):
    monitor = receiver()
    prefer(heartbeat_url=f"{monitor.url}/ping/abc")
    send()
    assert not monitor.requests
    assert [tick_and_notify(), tick_and_notify()] == [1, 0]
    assert [request.path for request in monitor.requests] == ["/ping/abc"]
    assert outbox.due_at() <= timezone.now() + timedelta(minutes=1)

    monitor.status = 404
    Preferences.objects.update(heartbeat_at=timezone.now())
    tick_and_notify()
    assert Preferences.load().heartbeat_error == "The monitor answered 404."
    prefer(heartbeat_url="")
    assert outbox.due_at() is None


def test_the_tick_pays_two_queries(django_assert_num_queries):
    with django_assert_num_queries(2):
        assert outbox.due_at() is None


def test_the_heavy_libraries_are_not_loaded_at_the_start(settings):
    code = (
        "import sys, django; django.setup(); import tickets.tasks; print({'apprise', 'pywebpush'} & set(sys.modules))"
    )
    env = {
        "DJANGO_SETTINGS_MODULE": "forgeweb.settings",
        "FORGE_HOME": str(settings.FORGE_HOME),
        "FORGE_NOTIFY_URLS": "ntfy://127.0.0.1/topic",
    }
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "set()\n"
