"""Keeps a django-q cluster running and ticking, and stops it."""

import contextlib
import hashlib
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from django import db
from django.conf import settings
from django.utils import timezone
from django_q.models import OrmQ

from agents import process
from tickets import jobs, wake
from tickets.models import PullRequest, Worker, locked

log = logging.getLogger(__name__)

# Patience is counted in glances, which a suspended machine does not take and a slow one takes slowly.
GLANCE_SECONDS = 0.1
GLANCES_BETWEEN_TICKS = 25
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


class Clock:
    """Asks for ticks as they fall due, and notices when nobody takes them."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.glanced_at = timezone.now()
        self.asked_at: datetime | None = None
        self.since_asking = self.unanswered = 0

    @property
    def has_stopped(self) -> bool:
        return self.unanswered >= GLANCES_BEFORE_RESTART

    def glance(self) -> None:
        asked_at, wake_at = Worker.objects.values_list("tick_asked_at", "wake_at").get(pk=self.worker.pk)
        now = timezone.now()
        if now - self.glanced_at > ASLEEP:
            jobs.restart_clocks(PullRequest.objects.filter(ticket__worker=self.worker))
        self.unanswered = self.unanswered + 1 if asked_at and asked_at == self.asked_at else 0
        self.glanced_at, self.asked_at = now, asked_at
        self.since_asking += 1
        if self.since_asking >= GLANCES_BETWEEN_TICKS or (wake_at and wake_at <= now and not asked_at):
            self.since_asking = 0
            wake.send_tick(self.worker)  # even with one on its way, which may have died with its worker


class Supervisor:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.stopping = False

    def run(self) -> None:
        signal.signal(signal.SIGINT, self.ask_to_stop)
        signal.signal(signal.SIGTERM, self.ask_to_stop)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(signal.SIGHUP, self.ask_to_stop)
        while not self.stopping:
            with surviving_the_database():
                self.run_one_cluster()

    def ask_to_stop(self, *_: object) -> None:
        self.stopping = True

    def run_one_cluster(self) -> None:
        OrmQ.objects.filter(key=self.worker.name).delete()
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
        while not self.stopping:
            if cluster.poll() is not None:
                return "The cluster has died."
            if clock.has_stopped:
                return "Ticks have stopped."
            with surviving_the_database():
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
