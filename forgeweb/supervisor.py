"""Keeps a django-q cluster running and ticking, and stops it."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
from django.db import DatabaseError, connection
from django.utils import timezone
from django_q.models import OrmQ

from tickets import jobs, scheduler, wake
from tickets.models import Worker, locked

log = logging.getLogger(__name__)

GLANCE_SECONDS = 0.1
SAFETY_TICK_SECONDS = 3
WEDGED_SECONDS = 25  # a tick has waited this long in the queue
WEDGED_AFTER_A_DEATH_SECONDS = 3
STOP_SECONDS = 8


class Cluster:
    """Its own process group, which ends when this process does: see forgeweb.cluster."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "forgeweb.cluster"],
            stdin=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parent.parent)},
            start_new_session=True,
        )

    def has_replaced_a_worker_since(self, moment: float) -> bool:
        with contextlib.suppress(psutil.Error):
            born = [child.create_time() for child in psutil.Process(self.process.pid).children()]
            return bool(born) and max(born) > max(min(born) + 1.5, moment)
        return False

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


class Supervisor:
    def __init__(self, worker: Worker) -> None:
        self.worker = Worker.objects.filter(pk=worker.pk)
        self.stopping = False

    def run(self) -> None:
        for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop_signal, self.ask_to_stop)
        while not self.stopping:
            try:
                self.run_one_cluster()
            except DatabaseError as error:
                log.warning("The database cannot be used, and will be tried again: %s", error)
                connection.close()
                time.sleep(1)

    def ask_to_stop(self, *_: object) -> None:
        self.stopping = True

    def run_one_cluster(self) -> None:
        worker = self.worker.get()
        OrmQ.objects.filter(key=worker.name).delete()
        jobs.start_afresh(worker)
        cluster = Cluster()
        try:
            scheduler.tick()
            if trouble := self.watch(cluster):
                log.warning("%s Starting the workers again.", trouble)
            else:
                self.let_steps_end()
        finally:
            cluster.kill()
        with locked():
            jobs.end(worker.jobs.all())

    def watch(self, cluster: Cluster) -> str:
        """Ask for ticks as they fall due. Returns what went wrong, or nothing when it is time to stop."""
        waiting_for, waiting_since = None, 0.0
        while not self.stopping:
            time.sleep(GLANCE_SECONDS)
            if cluster.process.poll() is not None:
                return "The cluster has died."
            asked_at, wake_at, ticked_at = self.worker.values_list("tick_asked_at", "wake_at", "ticked_at").get()
            now = timezone.now()
            if asked_at != waiting_for:
                waiting_for, waiting_since = asked_at, time.monotonic()
            if not asked_at:
                overdue = not ticked_at or abs((now - ticked_at).total_seconds()) >= SAFETY_TICK_SECONDS
                if overdue or (wake_at and wake_at <= now):
                    wake.ask_for_tick()
            elif (waited := time.monotonic() - waiting_since) > WEDGED_AFTER_A_DEATH_SECONDS:
                # A worker that is killed while it reads django-q's queue takes the queue's lock with it.
                just_before = asked_at.timestamp() - SAFETY_TICK_SECONDS - 2
                if waited > WEDGED_SECONDS or cluster.has_replaced_a_worker_since(just_before):
                    return "Ticks have stopped."
        return ""

    def let_steps_end(self) -> None:
        """An agent that is asked to stop still reports its cost."""
        running = self.worker.get().jobs
        with locked():
            self.worker.update(serving=False)
            running.update(stop_asked=True)
        deadline = time.monotonic() + STOP_SECONDS
        while running.filter(claimed=True).exists() and time.monotonic() < deadline:
            time.sleep(GLANCE_SECONDS)
