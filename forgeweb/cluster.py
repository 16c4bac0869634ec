"""Runs django-q's workers for `serve` or `worker`, which holds the other end of standard input."""

import contextlib
import gc
import importlib
import logging
import os
import pickle
import select
import signal
import socket
import threading
import time
import uuid
from multiprocessing import Event
from typing import Any

import psutil
from django.db import connection
from django.utils import timezone
from django_q.cluster import Sentinel  # importing it sets Django up
from django_q.conf import Conf
from django_q.signals import post_execute_in_worker

# isort: split
from django_q.brokers.orm import ORM

from agents.keeper import process_tree
from agents.secrets import detection

LARGEST_MESSAGE = 128 * 1024  # a task is an id, and a result is at most a traceback
SPARE_WORKERS, SPARE_SECONDS = 2, 5  # more idle workers than these, for this long, are let go
TAKING_SECONDS = 0.01  # for an idle worker to take what waits
IDLE = -1  # django-q's timer between tasks


class Mailbox:
    """A queue between processes that has no lock, since the kernel hands each datagram whole to one reader.

    With django-q's own queue, a worker that is killed while it waits takes the lock along, and no task runs again.
    """

    def __init__(self) -> None:
        self.reader, self.writer = socket.socketpair(type=socket.SOCK_DGRAM)
        self.reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, LARGEST_MESSAGE)
        self.writer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, LARGEST_MESSAGE)

    def put(self, message: object) -> None:
        self.writer.send(pickle.dumps(message))

    def get(self) -> object:
        return pickle.loads(self.reader.recv(2 * LARGEST_MESSAGE))  # Linux doubles the size that it was given

    def empty(self) -> bool:
        return not self.wait(0)

    def wait(self, seconds: float) -> bool:
        """Until there is a message, which it leaves there."""
        return bool(select.select([self.reader], [], [], seconds)[0])

    def qsize(self) -> int:
        """A lower bound, for django-q's statistics."""
        return 0 if self.empty() else 1


class Broker(ORM):  # type: ignore[misc]
    """Waits for a task in plain SQL. Building django-q's query twenty times a second is most of an idle Forge's CPU."""

    def dequeue(self) -> Any:
        due = "SELECT 1 FROM django_q_ormq WHERE key = %s AND lock < %s LIMIT 1"
        while True:
            with connection.cursor() as cursor:
                cursor.execute(due, [self.list_key, connection.ops.adapt_datetimefield_value(timezone.now())])
                if cursor.fetchone():
                    break
            time.sleep(Conf.POLL)
        return super().dequeue()


class Pool(Sentinel):  # type: ignore[misc]
    """Any of its workers can be killed at any moment, and the others carry on.

    It grows while tasks wait and shrinks at rest, since a worker that has run a step holds 30 MB of its own.
    """

    def __init__(self) -> None:
        super().__init__(Event(), Event(), uuid.uuid4(), Broker(Conf.CLUSTER_NAME), start=False)
        self.task_queue, self.result_queue = Mailbox(), Mailbox()
        self.pool_size = SPARE_WORKERS

    def guard(self) -> None:
        needed_at = time.monotonic()
        while True:
            self.clear_away_the_dead()
            idle = sum(worker.timer.get_obj().value == IDLE for worker in self.pool)  # a killed one may hold the lock
            if not idle and not self.task_queue.empty() and len(self.pool) < Conf.WORKERS:
                self.spawn_worker()
            if idle <= SPARE_WORKERS:
                needed_at = time.monotonic()
            elif time.monotonic() - needed_at > SPARE_SECONDS:
                self.task_queue.put("STOP")
            time.sleep(TAKING_SECONDS)
            self.task_queue.wait(Conf.GUARD_CYCLE)

    def clear_away_the_dead(self) -> None:
        for process in [*self.pool, self.monitor, self.pusher]:
            if process.exitcode == 0 and process in self.pool:
                self.pool.remove(process)
            elif not process.is_alive():
                process_tree.end(orphans)
                self.reincarnate(process)


def orphans() -> list[psutil.Process]:
    """What a dead worker left in the cluster's session, such as git. A keeper has its own, and cleans up by itself."""
    members = []
    for process in psutil.process_iter():
        with contextlib.suppress(OSError):
            if os.getsid(process.pid) == os.getpid() != process.pid:
                members.append(process)
    return list(set(members) - set(process_tree.descendants()))


def die_with_serve(lifeline: int) -> None:
    """Every process of the cluster watches the pipe, so it does not matter which of them are left."""

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, name="lifeline", daemon=True).start()


def hang_up(**signal: object) -> None:
    """PostgreSQL allows only so many connections, and most of a machine's processes are idle."""
    connection.close()


def main() -> None:
    lifeline = os.dup(0)  # multiprocessing closes standard input in its children
    die_with_serve(lifeline)
    os.register_at_fork(after_in_child=lambda: die_with_serve(lifeline))
    logging.getLogger("tickets").setLevel(logging.INFO)
    if connection.vendor == "postgresql":
        post_execute_in_worker.connect(hang_up)
    # Loaded before the workers are forked, and then left alone by the collector, so that they share the memory.
    importlib.import_module("tickets.tasks")
    importlib.import_module("agents.git.cat_file")
    detection.patterns()
    gc.freeze()
    Pool().start()


if __name__ == "__main__":
    main()
