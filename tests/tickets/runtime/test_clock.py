from datetime import timedelta

import pytest
from django.db.models.functions import Now
from django.utils import timezone
from django_q.models import OrmQ

from forgeweb import supervisor
from tests.support.world import Clock
from tickets.engine import scheduler
from tickets.models import Event, Job, Project, Worker
from tickets.runtime import jobs, task_queue, workers

NIGHT, MINUTE = timedelta(hours=8), timedelta(minutes=1)


@pytest.fixture(autouse=True)
def project(db, monkeypatch, settings, tmp_path):
    settings.FORGE_HOME, settings.FORGE_MIN_FREE_GB = tmp_path, 0
    monkeypatch.setattr("django.utils.timezone.datetime", Clock)
    monkeypatch.setattr(Clock, "ahead", timedelta())
    jobs.start_afresh(Worker.here())
    return Project.objects.create(name="app", sync_at=timezone.now() + MINUTE, synced_to=timezone.now())


def setbacks():
    return Event.objects.filter(text__contains="set back").count()


@pytest.mark.parametrize("stopped", [False, True])
def test_every_wait_keeps_its_length_when_the_clock_is_set_back(project, stopped):
    now = timezone.now()
    ticket = project.tickets.create(number=1, status="blocked", triage_at=now + 15 * MINUTE)
    pull = ticket.pulls.create(project=project, number=2, green_since=now - MINUTE, merge_at=now + MINUTE)
    write, event = ticket.writes.create(kind="labels"), ticket.events.create(text="Before.")
    scheduler.tick()
    Job.objects.all().delete()

    Clock.ahead -= NIGHT
    if stopped:
        jobs.start_afresh(Worker.here())
    scheduler.tick()
    scheduler.tick()

    for row in (project, ticket, pull, write, event):
        row.refresh_from_db()
    left = [moment - timezone.now() for moment in (ticket.triage_at, pull.merge_at, pull.green_since, write.due_at)]
    assert [round(wait / MINUTE) for wait in left] == [15, 1, -1, 0]
    assert project.synced_to <= timezone.now() and Job.objects.filter(lane=f"sync:{project.pk}").exists()
    assert not OrmQ.objects.filter(lock__gt=timezone.now() + MINUTE).exists()
    assert event.created_at >= now and setbacks() == 1


def test_a_tick_in_the_future_is_not_healthy_and_brings_another_at_once(client):
    scheduler.tick()
    watcher = supervisor.TickTimer(Worker.here())
    task_queue.send_tick(watcher.worker)
    Clock.ahead -= NIGHT
    assert client.get("/healthz").status_code == 503
    watcher.poll()
    assert OrmQ.objects.filter(lock__lte=timezone.now()).exists()
    scheduler.tick()
    assert client.get("/healthz").status_code == 200


def test_what_a_command_wrote_by_a_fast_clock_is_mended_at_the_start():
    scheduler.tick()
    Clock.ahead += NIGHT
    later = Project.objects.create(name="later")
    Clock.ahead -= NIGHT
    for _ in range(2):
        jobs.start_afresh(Worker.here())
    later.refresh_from_db()
    assert later.sync_at <= timezone.now() and setbacks() == 1


def test_clocks_that_differ_are_no_setback_and_one_that_all_share_is_mended_once(settings):
    Worker.objects.create(name="ash", serving=True)

    def tick_on_both():
        for name, skew in [("ash", MINUTE), ("main", -MINUTE)]:
            settings.FORGE_WORKER = name
            Clock.ahead += skew
            Event.objects.create(text="Something.")
            scheduler.tick()

    tick_on_both()
    jobs.start_afresh(Worker.here())
    tick_on_both()
    assert not setbacks()
    Clock.ahead -= NIGHT
    tick_on_both()
    assert setbacks() == 1


def test_a_heartbeat_in_the_future_does_not_put_off_the_loss_of_a_worker():
    Worker.objects.create(name="ash", serving=True)
    Worker.objects.update(beat_at=Now() + NIGHT, steady_since=Now() + NIGHT)
    workers.beat(Worker.here())
    workers.notice_losses(Worker.here())
    assert Worker.objects.filter(beat_at__lte=Now(), steady_since__lte=Now(), lost=False).count() == 2
