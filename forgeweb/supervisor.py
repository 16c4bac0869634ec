"""Keeps a django-q cluster running and ticking, and stops it."""

import contextlib
import hashlib
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from django import db
from django.conf import settings
from django.utils import timezone
from django_q.models import OrmQ

from agents import process
from tickets.errors import Refused
from tickets.models import Worker, locked
from tickets.runtime import jobs, task_queue, workers
from tickets.runtime.clock import NOTICEABLE

log = logging.getLogger(__name__)

# Patience is counted in glances, which a suspended machine does not take and a slow one takes slowly.
GLANCE_SECONDS = 0.1
GLANCES_BETWEEN_TICKS = 25
GLANCES_BETWEEN_TICKS_AT_REST = 3 * GLANCES_BETWEEN_TICKS
GLANCES_BETWEEN_BEATS = 20
GLANCES_BEFORE_RESTART = 1200
ASLEEP = timedelta(minutes=1)  # between two glances
STOP_SECONDS = 8


@contextlib.contextmanager
def running_cluster() -> Iterator[subprocess.Popen[bytes]]:
    """In its own process group, which ends when this process does: see forgeweb.cluster."""
    family = hashlib.sha256(bytes(settings.FORGE_HOME)).hexdigest()[:16]
    process.end_family(family)
    cluster = subprocess.Popen(
        [sys.executable, "-P", "-m", "forgeweb.cluster"],
        stdin=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parent.parent), process.FAMILY: family},
        start_new_session=True,
    )
    try:
        yield cluster
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(cluster.pid, signal.SIGKILL)
        cluster.communicate()
        process.end_family(family)


@contextlib.contextmanager
def surviving_the_database() -> Iterator[None]:
    try:
        yield
    except db.Error as error:
        log.warning("The database cannot be used, and will be tried again: %s", error)
        db.connection.close()
        time.sleep(1)


def own_row(worker: Worker) -> Worker:
    """In plain SQL, as it is read ten times a second."""
    query = "SELECT id, serving, tick_asked_at, wake_at FROM tickets_worker WHERE id = %s AND home_id = %s"
    if rows := list(Worker.objects.raw(query, [worker.pk, worker.home_id])):
        return rows[0]
    raise Refused(f"Another machine has taken the name {worker} while this one was silent. Stop one, or rename it.")


class Clock:
    """Keeps the heartbeat, asks for ticks as they fall due, and notices when nobody takes them."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.glanced_at = timezone.now()
        self.asked_at: datetime | None = None
        self.since_asking = self.unanswered = self.glances = 0
        self.was_given_up = False

    @property
    def has_stopped(self) -> bool:
        return self.unanswered >= GLANCES_BEFORE_RESTART

    @property
    def is_on_the_beat(self) -> bool:
        return self.glances % GLANCES_BETWEEN_BEATS == 0

    @property
    def is_time_to_check(self) -> bool:
        """A tick that nobody asked for finds what has died. At rest little can, and ticks are a third of the CPU."""
        if self.since_asking % GLANCES_BETWEEN_TICKS:
            return False
        return self.since_asking >= GLANCES_BETWEEN_TICKS_AT_REST or bool(self.asked_at) or self.worker.jobs.exists()

    def glance(self) -> None:
        row, now = own_row(self.worker), timezone.now()
        asked_at, wake_at, self.was_given_up = row.tick_asked_at, row.wake_at, not row.serving
        if self.is_on_the_beat:
            workers.beat(self.worker)
        self.glances += 1
        if now - self.glanced_at > ASLEEP:
            with locked():
                jobs.restart_clocks(jobs.pulls_of(self.worker))
        was_set_back = self.glanced_at - now > NOTICEABLE  # the tick mends the stored times
        self.unanswered = self.unanswered + 1 if asked_at and asked_at == self.asked_at else 0
        self.glanced_at, self.asked_at = now, asked_at
        self.since_asking += 1
        if was_set_back or self.is_time_to_check or (wake_at and wake_at <= now and not asked_at):
            self.since_asking = 0
            task_queue.send_tick(self.worker)  # even with one on its way, which may have died with its worker


class Supervisor:
    def __init__(self, worker: Worker, is_outdated: Callable[[], bool] = lambda: False) -> None:
        self.worker, self.is_outdated = worker, is_outdated
        self.stopping = self.outdated = False

    def run(self) -> None:
        """Until a signal comes, or it is outdated."""
        logging.getLogger("tickets").setLevel(logging.INFO)
        signal.signal(signal.SIGINT, self.ask_to_stop)
        signal.signal(signal.SIGTERM, self.ask_to_stop)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(signal.SIGHUP, self.ask_to_stop)
        while not (self.stopping or self.outdated):
            with surviving_the_database():
                self.run_one_cluster()

    def ask_to_stop(self, *_: object) -> None:
        self.stopping = True

    def run_one_cluster(self) -> None:
        with locked():
            own_row(self.worker)
            OrmQ.objects.filter(key=self.worker.name).delete()
            workers.beat(self.worker)
            jobs.start_afresh(self.worker)
        with running_cluster() as cluster:
            if trouble := self.watch(cluster):
                log.warning("%s Starting the workers again.", trouble)
            else:
                self.let_steps_end()
        with locked():
            jobs.end(self.worker.jobs.all())

    def watch(self, cluster: subprocess.Popen[bytes]) -> str:
        """Returns what went wrong, or nothing when it is time to stop."""
        clock = Clock(self.worker)
        while not (self.stopping or self.outdated):
            if cluster.poll() is not None:
                return "The cluster has died."
            if clock.has_stopped:
                return "Ticks have stopped."
            if clock.was_given_up:
                return "This worker was silent for too long, so its tickets went to other machines."
            with surviving_the_database():
                self.outdated = clock.is_on_the_beat and self.is_outdated()
                clock.glance()
            time.sleep(GLANCE_SECONDS)
        return ""

    def let_steps_end(self) -> None:
        """An agent that is asked to stop still reports its cost."""
        with locked():
            Worker.objects.filter(pk=self.worker.pk).update(serving=False)
            self.worker.jobs.update(stop_asked=True)
        deadline = time.monotonic() + STOP_SECONDS
        while any(map(jobs.is_alive, self.worker.jobs.filter(claimed=True))) and time.monotonic() < deadline:
            time.sleep(GLANCE_SECONDS)
