from datetime import timedelta

import pytest
from django.db import connection

from tests.support.world import Clock
from tickets.core.steps import FAILURES_THAT_ALERT
from tickets.engine import scheduler
from tickets.models import Event, Job, Project, Ticket, Worker
from tickets.runtime import jobs, paths
from tickets.state import transitions


@pytest.fixture(autouse=True)
def main(db, monkeypatch, settings, tmp_path):
    settings.FORGE_HOME, settings.FORGE_MIN_FREE_GB = tmp_path, 0
    monkeypatch.setattr("django.utils.timezone.datetime", Clock)
    monkeypatch.setattr(Clock, "ahead", timedelta())
    jobs.start_afresh(Worker.here())
    return Worker.here()


def a_project(name="app"):
    project = Project.objects.create(name=name)
    project.preflights.create(worker=Worker.here(), fingerprint=project.preflight_fingerprint)
    return project


def ready(project, number, **facts):
    return project.tickets.create(**{"number": number, "status": "ready", "order_is_read": True, **facts})


def at_work(project, number, **facts):
    paths.folder("worktrees", project.name, number).mkdir(parents=True)
    return ready(project, number, **{"status": "in_progress", "worker": Worker.here(), "slot": number, **facts})


def tick(times=1):
    for _ in range(times):
        Job.objects.all().delete()
        Clock.ahead += timedelta(seconds=61)
        scheduler.tick()
        scheduler.tick()


def steps(ticket):
    return list(ticket.jobs.values_list("step", flat=True))


@pytest.mark.parametrize("column", ["stage", "repair"])
def test_a_ticket_with_bad_data_waits_alone_is_told_of_once_and_goes_on_when_mended(column):
    project = a_project()
    first, bad, last = ready(project, 1), ready(project, 2, **{column: "bad"}), ready(project, 3)
    tick(3)
    bad.refresh_from_db()
    assert steps(first) == steps(last) == ["develop"] and not steps(bad) and Worker.here().is_ticking
    assert "ValueError" in bad.reason and Event.objects.get(kind="trouble").ticket == bad

    Ticket.objects.update(**{column: ""})
    tick()
    bad.refresh_from_db()
    assert steps(bad) == ["develop"] and not bad.error and "ValueError" not in bad.reason


def test_a_database_error_halfway_through_a_move_is_undone_for_that_ticket_alone(monkeypatch):
    project, move = a_project(), transitions.move
    bad, good = ready(project, 1), ready(project, 2)

    def move_and_fail(ticket, *arguments):
        move(ticket, *arguments)
        if ticket == bad:
            connection.cursor().execute("SELECT nothing FROM nowhere")

    monkeypatch.setattr(transitions, "move", move_and_fail)
    tick()
    assert dict(Ticket.objects.values_list("number", "status")) == {1: "ready", 2: "in_progress"}
    assert [event.kind for event in bad.events.all()] == ["trouble"] and good.events.count() == 1


def test_a_bad_pull_request_costs_its_ticket_neither_its_question_nor_others_their_turn():
    project = a_project()
    bad, good = ready(project, 1, status="blocked", reason="Which colour?"), ready(project, 2)
    bad.pulls.create(project=project, number=3, ci="bad")
    tick()
    bad.refresh_from_db()
    assert steps(good) == ["develop"] and bad.reason == "Which colour?" and "ValueError" in bad.error


def test_a_faulty_ticket_keeps_its_worktree_until_the_fault_has_lasted():
    project = a_project()
    bad, good = at_work(project, 1, repair="bad"), ready(project, 2)
    tick()
    assert not steps(bad) and Ticket.objects.get(pk=good.pk).slot == 2
    tick(FAILURES_THAT_ALERT)
    assert steps(bad) == ["release"] and Event.objects.filter(kind="trouble").count() == 1


def test_no_merge_starts_beside_that_of_a_ticket_which_is_left_out(main):
    project = a_project()
    Project.objects.update(merge="auto")
    bad, good = ready(project, 1, status="in_review", repair="bad"), ready(project, 2, status="in_review")
    pulls = [ticket.pulls.create(project=project, number=ticket.number, ci="green") for ticket in (bad, good)]
    project.pulls.update(content="a", reviewed_content="a")
    main.jobs.create(lane=f"ticket:{bad.pk}", step="merge", project=project, ticket=bad, pull=pulls[0])
    scheduler.tick()
    assert "merge" not in steps(good)
    tick()
    assert steps(good) == ["merge"]


def test_a_faulty_project_stops_no_other_and_goes_on_when_mended():
    broken = a_project("bad")
    bad, good = at_work(broken, 1), ready(a_project(), 1)
    broken.step_requests.create(step="bad")
    tick(3)
    assert steps(good) == ["develop"] and not broken.jobs.exists()
    assert "ValueError" in Project.objects.values_list("problem", flat=True).get(name="bad")
    assert Event.objects.get(kind="trouble").project_id == broken.pk

    broken.step_requests.all().delete()
    tick()
    assert steps(bad) == ["develop"] and not Project.objects.get(name="bad").problem


def test_a_bad_request_for_the_key_or_a_broken_channel_stops_no_ticket(monkeypatch):
    Worker.objects.create(name="ash", public_key="bad")
    monkeypatch.setattr("tickets.notify.outbox.destinations", lambda: 1 / 0)
    project = a_project()
    good, waiting = ready(project, 1), ready(project, 2, depends_on="9")
    tick()
    assert steps(good) == ["develop"] and "no issue here" in waiting.events.get().text


def test_a_tick_that_fails_whatever_is_left_out_blames_nobody_and_is_unhealthy(client, monkeypatch):
    ready(a_project(), 1)
    tick()
    monkeypatch.setattr(scheduler, "plan", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tick()
    assert client.get("/healthz").status_code == 503 and not Event.objects.filter(kind="trouble").exists()
