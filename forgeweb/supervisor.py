"""Starts the django-q cluster, sends it ticks (runs of the scheduler), restarts it if it fails, and stops it."""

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

# Intervals are counted in polls of the worker's row, not in seconds. A suspended machine makes no polls and a slow one
# makes fewer, so neither looks like a hung cluster.
POLL_SECONDS = 0.1
POLLS_BETWEEN_TICKS = 25
POLLS_BETWEEN_IDLE_TICKS = 3 * POLLS_BETWEEN_TICKS
POLLS_BETWEEN_HEARTBEATS = 20
POLLS_BEFORE_RESTART = 1200
SUSPEND_GAP = timedelta(minutes=1)  # a longer gap between two polls means that the machine was suspended
STOP_SECONDS = 8


@contextlib.contextmanager
def running_cluster() -> Iterator[subprocess.Popen[bytes]]:
    """Runs the cluster in a process group of its own, which ends when this process does: see forgeweb.cluster."""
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
def tolerating_database_errors() -> Iterator[None]:
    try:
        yield
    except db.Error as error:
        log.warning("The database cannot be used, and will be tried again: %s", error)
        db.connection.close()
        time.sleep(1)


def read_worker_row(worker: Worker) -> Worker:
    """Reads the worker's row, and refuses if another machine has taken its name.

    It uses plain SQL because it runs ten times a second.
    """
    query = "SELECT id, serving, tick_asked_at, wake_at FROM tickets_worker WHERE id = %s AND home_id = %s"
    if rows := list(Worker.objects.raw(query, [worker.pk, worker.home_id])):
        return rows[0]
    raise Refused(f"Another machine has taken the name {worker} while this one was silent. Stop one, or rename it.")


class TickTimer:
    """Writes the worker's heartbeat, queues ticks as they fall due, and notices when the cluster stops running them."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.polled_at = timezone.now()
        self.asked_at: datetime | None = None
        self.polls_since_tick = self.polls_unanswered = self.polls = 0
        self.was_marked_lost = False

    @property
    def ticks_have_stopped(self) -> bool:
        return self.polls_unanswered >= POLLS_BEFORE_RESTART

    @property
    def is_heartbeat_due(self) -> bool:
        return self.polls % POLLS_BETWEEN_HEARTBEATS == 0

    @property
    def is_periodic_tick_due(self) -> bool:
        """Periodic ticks find steps that have died.

        They come less often when Forge is idle, since little can die then and ticks are a third of its CPU.
        """
        if self.polls_since_tick % POLLS_BETWEEN_TICKS:
            return False
        return self.polls_since_tick >= POLLS_BETWEEN_IDLE_TICKS or bool(self.asked_at) or self.worker.jobs.exists()

    def poll(self) -> None:
        row, now = read_worker_row(self.worker), timezone.now()
        asked_at, wake_at, self.was_marked_lost = row.tick_asked_at, row.wake_at, not row.serving
        if self.is_heartbeat_due:
            workers.beat(self.worker)
        self.polls += 1
        if now - self.polled_at > SUSPEND_GAP:
            with locked():
                jobs.restart_clocks(jobs.pulls_of(self.worker))
        was_set_back = self.polled_at - now > NOTICEABLE  # a tick corrects the stored deadlines
        self.polls_unanswered = self.polls_unanswered + 1 if asked_at and asked_at == self.asked_at else 0
        self.polled_at, self.asked_at = now, asked_at
        self.polls_since_tick += 1
        if was_set_back or self.is_periodic_tick_due or (wake_at and wake_at <= now and not asked_at):
            self.polls_since_tick = 0
            # A tick is sent even if one is pending, since that one may have died with its worker.
            task_queue.send_tick(self.worker)


class Supervisor:
    """It takes over the stop signals when it is made. Make it before saying that Forge is running."""

    def __init__(self, worker: Worker, is_outdated: Callable[[], bool] = lambda: False) -> None:
        self.worker, self.is_outdated = worker, is_outdated
        self.stopping = self.outdated = False
        signal.signal(signal.SIGINT, self.ask_to_stop)
        signal.signal(signal.SIGTERM, self.ask_to_stop)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores SIGHUP, and that must stay so
            signal.signal(signal.SIGHUP, self.ask_to_stop)

    def run(self) -> None:
        """Runs clusters until a signal asks it to stop, or `is_outdated` says that the process must restart."""
        logging.getLogger("tickets").setLevel(logging.INFO)
        while not (self.stopping or self.outdated):
            with tolerating_database_errors():
                self.run_one_cluster()

    def ask_to_stop(self, *_: object) -> None:
        self.stopping = True

    def run_one_cluster(self) -> None:
        with locked():
            read_worker_row(self.worker)
            OrmQ.objects.filter(key=self.worker.name).delete()
            workers.beat(self.worker)
            jobs.start_afresh(self.worker)
        with running_cluster() as cluster:
            if trouble := self.watch(cluster):
                log.warning("%s Starting the workers again.", trouble)
            else:
                self.stop_steps()
        with locked():
            jobs.end(self.worker.jobs.all())

    def watch(self, cluster: subprocess.Popen[bytes]) -> str:
        """Watches a running cluster. Returns why it must be restarted, or an empty string when it is time to stop."""
        timer = TickTimer(self.worker)
        while not (self.stopping or self.outdated):
            if cluster.poll() is not None:
                return "The cluster has died."
            if timer.ticks_have_stopped:
                return "Ticks have stopped."
            if timer.was_marked_lost:
                return "This worker was silent for too long, so its tickets went to other machines."
            with tolerating_database_errors():
                self.outdated = timer.is_heartbeat_due and self.is_outdated()
                timer.poll()
            time.sleep(POLL_SECONDS)
        return ""

    def stop_steps(self) -> None:
        """Asks the running steps to stop, and waits for them, since an agent that is killed cannot report its cost."""
        with locked():
            Worker.objects.filter(pk=self.worker.pk).update(serving=False)
            self.worker.jobs.update(stop_asked=True)
        deadline = time.monotonic() + STOP_SECONDS
        while any(map(jobs.is_alive, self.worker.jobs.filter(claimed=True))) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
