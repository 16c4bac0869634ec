import logging
from datetime import timedelta

import pytest
from django.db.models.functions import Now

from forgeweb import supervisor, worker_registration
from tickets.errors import Refused
from tickets.models import Event, Project, Worker
from tickets.runtime import key_exchange, logs, workers

pytestmark = pytest.mark.django_db
LONG = timedelta(minutes=5)


def worker(name, silent=timedelta()):
    row = Worker.objects.create(name=name, serving=True)
    Worker.objects.filter(pk=row.pk).update(beat_at=Now() - silent, steady_since=Now() - 2 * LONG)
    return row


def lost():
    return list(Worker.objects.filter(lost=True).values_list("name", flat=True))


def test_a_silent_worker_loses_its_jobs_and_the_owner_is_told_once():
    main, ash, _ = worker("main"), worker("ash", LONG), worker("birch")
    ash.jobs.create(lane="ticket:1", step="merge")
    workers.notice_losses(main)
    workers.notice_losses(main)
    assert lost() == ["ash"] and not ash.jobs.exists()
    assert Event.objects.get().kind == "trouble"


def test_silence_while_the_judge_or_the_database_was_away_loses_nobody():
    main = worker("main", LONG)
    worker("ash", LONG)
    workers.notice_losses(main)
    workers.beat(main)
    workers.notice_losses(main)
    assert not lost()


def test_the_main_machine_is_never_given_up():
    worker("main", LONG)
    workers.notice_losses(worker("ash"))
    assert not lost()


def test_the_key_is_handed_over_without_being_stored_readably(settings):
    request = key_exchange.Request(worker("ash"))
    assert not request.answer()
    key_exchange.answer_requests(list(Worker.objects.all()))
    assert settings.SECRET_KEY not in str(list(Worker.objects.values()))
    assert request.answer() == settings.SECRET_KEY
    assert "ash" in Event.objects.get().text


def test_saving_a_row_with_the_wrong_key_keeps_its_secrets(settings):
    Project.objects.create(name="app", token="the-token")
    right, settings.SECRET_KEY = settings.SECRET_KEY, "another"
    project = Project.objects.get()
    assert not project.token
    project.save()
    settings.SECRET_KEY = right
    assert Project.objects.get().token == "the-token"


def test_a_nul_can_be_stored_and_searched_for_on_either_database():
    Event.objects.create(text="a\0b")
    Event.objects.bulk_create([Event(text="a\0b"), Event(text="other")])
    assert Event.objects.filter(text="a\0b").count() == 2


def test_a_name_that_another_folder_takes_comes_without_its_work_and_ends_the_old_worker(settings, tmp_path):
    old = worker_registration.register("ash", 1)
    ticket = Project.objects.create(name="app").tickets.create(
        number=1, status="in_progress", stage="gates", worker=old, slot=1, has_work=True
    )
    worker_registration.register("ash", 2)
    assert old.tickets.exists() and supervisor.read_worker_row(old)

    Worker.objects.update(beat_at=Now() - LONG)
    settings.FORGE_HOME = tmp_path
    worker_registration.register("ash", 1)
    ticket.refresh_from_db()
    assert (ticket.status, ticket.stage, ticket.worker, ticket.has_work) == ("ready", "prepare", None, False)
    with pytest.raises(Refused, match="taken the name ash"):
        supervisor.read_worker_row(old)


def test_a_line_that_is_logged_during_a_step_names_its_ticket_once():
    def line(message):
        record = logging.makeLogRecord({"msg": message})
        logs.name_subject(record)
        return logging.Formatter("%(subject)s%(message)s").format(record)

    with logs.about("app #1"):
        assert line("It failed.") == line("app #1: It failed.") == "app #1: It failed."
    assert line("It failed.") == "It failed."
