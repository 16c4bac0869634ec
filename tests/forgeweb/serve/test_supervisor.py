import os
import signal
import subprocess
import sys
from datetime import timedelta

import psutil
import pytest
from django.db import connection
from django.utils import timezone
from django_q.models import OrmQ

from forgeweb.supervisor import POLLS_BEFORE_RESTART, POLLS_BETWEEN_IDLE_TICKS, POLLS_BETWEEN_TICKS, TickTimer
from forgeweb.web_server import LIMITS
from tests.support.served import MANAGE, PATIENCE_SECONDS
from tests.support.waiting import until
from tickets import tasks
from tickets.models import Job, Project, Worker, locked
from tickets.runtime import jobs


@pytest.mark.hosts("local")
@pytest.mark.postgresql
def test_serve_refuses_rivals_outlives_its_terminal_under_nohup_and_is_healthy_only_while_it_ticks(served):
    served.serve("nohup")
    served.process.send_signal(signal.SIGHUP)

    second = served.attempt("serve", "--port", served.port)
    same_port = served.attempt("serve", "--port", served.port, FORGE_HOME=str(served.folder / "other"), DATABASE_URL="")
    for refused, cause in [(second, "already running"), (same_port, "Pick another --port")]:
        [line] = (refused.stdout + refused.stderr).splitlines()
        assert refused.returncode and cause in line

    cluster = served.cluster()
    with locked():  # so that none of them is frozen with the database in its hands
        os.killpg(cluster.pid, signal.SIGSTOP)
        Worker.objects.update(ticked_at=timezone.now() - timedelta(hours=8))
    assert served.health() == 503
    os.killpg(cluster.pid, signal.SIGCONT)
    until("ticks are back", lambda: served.health() == 200)
    assert served.cluster() == cluster


@pytest.mark.hosts("local")
@pytest.mark.postgresql
def test_the_web_threads_keep_no_connection_at_rest(served):
    served.serve()
    serve = psutil.Process(served.process.pid)
    assert [served.health() for _ in range(16)] == [200] * 16

    def connections():
        files = [file for file in serve.open_files() if file.path == str(connection.settings_dict["NAME"])]
        return files or [c for c in serve.net_connections() if c.raddr and c.laddr.port != int(served.port)]

    assert 0 < len(connections()) < LIMITS["threads"]


STOPPED_AS_IT_SPEAKS = """
import io, runpy, signal, sys

class Output(io.StringIO):
    def write(self, text):
        if " is running" in text:
            signal.raise_signal(signal.SIGTERM)

sys.stdout = Output()
runpy.run_module("forgeweb", run_name="__main__")
"""


@pytest.mark.hosts("local")
def test_serve_stops_cleanly_from_the_moment_that_it_says_it_is_running(served):
    command = [sys.executable, "-c", STOPPED_AS_IT_SPEAKS, "serve", "--port", str(served.port)]
    assert subprocess.run(command, env=served.env, cwd=MANAGE.parent, timeout=PATIENCE_SECONDS).returncode == 0


@pytest.fixture
def timer(db):
    jobs.start_afresh(Worker.here())
    return TickTimer(Worker.here())


def poll(timer, times):
    for _ in range(times):
        timer.poll()


def test_a_tick_that_nobody_takes_is_sent_again_long_before_the_cluster_is_given_up(timer):
    poll(timer, 1 + POLLS_BETWEEN_TICKS)
    assert OrmQ.objects.count() == 2
    assert not timer.ticks_have_stopped and not Worker.here().is_ticking

    poll(timer, POLLS_BEFORE_RESTART)
    assert timer.ticks_have_stopped

    tasks.tick()
    timer.poll()
    assert not timer.ticks_have_stopped and Worker.here().is_ticking


def test_a_tick_that_fails_is_not_asked_for_again_at_once(timer, monkeypatch):
    timer.poll()
    monkeypatch.setattr("tickets.engine.scheduler.tick", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tasks.tick()
    poll(timer, POLLS_BETWEEN_TICKS - 1)
    assert OrmQ.objects.count() == 1


@pytest.mark.parametrize(("steps", "polls"), [(1, POLLS_BETWEEN_TICKS), (0, POLLS_BETWEEN_IDLE_TICKS)])
def test_ticks_that_nobody_asks_for_come_sooner_while_a_step_runs(timer, steps, polls):
    timer.poll()
    tasks.tick()
    OrmQ.objects.all().delete()
    Job.objects.all().delete()
    Job.objects.bulk_create([Job(worker=timer.worker, step="notify")] * steps)

    poll(timer, polls - 1)
    assert not OrmQ.objects.exists()
    timer.poll()
    assert OrmQ.objects.count() == 1


def test_a_night_asleep_counts_against_neither_the_cluster_nor_a_pull_request(timer):
    evening = timezone.now() - timedelta(hours=8)
    project = Project.objects.create(name="app")
    ticket = project.tickets.create(number=1, worker=timer.worker)
    pull = ticket.pulls.create(project=project, number=2, ci_since=evening, idle_since=evening)
    Worker.objects.update(tick_asked_at=evening)
    timer.polled_at = timer.asked_at = evening

    timer.poll()

    pull.refresh_from_db()
    assert not timer.ticks_have_stopped
    assert pull.ci_since > evening and pull.idle_since is None
