"""Runs django-q's workers for the supervisor, which holds the other end of standard input.

It subclasses internals of django-q2 1.11, so check it before raising that pin. docs/performance.md has the memory and
CPU that the subclasses save.
"""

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
SPARE_WORKERS, SPARE_SECONDS = 1, 5  # idle workers beyond this many are stopped after this long
PICKUP_SECONDS = 0.01  # the time that an idle worker gets to take a waiting task
IDLE = -1  # the value of a django-q worker's timer between tasks


class SocketQueue:
    """A queue between processes that needs no lock, since the kernel hands each datagram whole to one reader.

    django-q's own queue has a read lock. A worker that is killed while it waits for a task never releases that lock,
    and no task runs again.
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
        """Waits for a message without taking it, and says whether there is one."""
        return bool(select.select([self.reader], [], [], seconds)[0])

    def qsize(self) -> int:
        """A lower bound, for django-q's statistics."""
        return 0 if self.empty() else 1


class LightPollingBroker(ORM):  # type: ignore[misc]
    """Polls in plain SQL, since building django-q's query twenty times a second adds a quarter to idle CPU."""

    def dequeue(self) -> Any:
        due = "SELECT 1 FROM django_q_ormq WHERE key = %s AND lock < %s LIMIT 1"
        while True:
            with connection.cursor() as cursor:
                cursor.execute(due, [self.list_key, connection.ops.adapt_datetimefield_value(timezone.now())])
                if cursor.fetchone():
                    break
            time.sleep(Conf.POLL)
        return super().dequeue()


class OnDemandPool(Sentinel):  # type: ignore[misc]
    """Starts workers while tasks wait, and stops the spare ones when idle.

    A worker that has run a step holds about 30 MB of its own, so django-q's fixed pool would triple Forge's idle
    memory.
    """

    def __init__(self) -> None:
        super().__init__(Event(), Event(), uuid.uuid4(), LightPollingBroker(Conf.CLUSTER_NAME), start=False)
        self.task_queue, self.result_queue = SocketQueue(), SocketQueue()
        self.pool_size = SPARE_WORKERS

    def guard(self) -> None:
        needed_at = time.monotonic()
        while True:
            self.reap_dead_processes()
            # get_obj() skips the timer's lock, which a killed worker may still hold.
            idle = sum(worker.timer.get_obj().value == IDLE for worker in self.pool)
            if not idle and not self.task_queue.empty() and len(self.pool) < Conf.WORKERS:
                self.spawn_worker()
            if idle <= SPARE_WORKERS:
                needed_at = time.monotonic()
            elif time.monotonic() - needed_at > SPARE_SECONDS:
                self.task_queue.put("STOP")
            time.sleep(PICKUP_SECONDS)
            self.task_queue.wait(Conf.GUARD_CYCLE)

    def reap_dead_processes(self) -> None:
        for process in [*self.pool, self.monitor, self.pusher]:
            if process.exitcode == 0 and process in self.pool:
                self.pool.remove(process)
            elif not process.is_alive():
                process_tree.end(orphans)
                self.reincarnate(process)


def orphans() -> list[psutil.Process]:
    """The processes that a dead worker left in the cluster's session, such as git.

    Agents and gates are not among them: agents.keeper runs each in a session of its own, and ends it.
    """
    members = []
    for process in psutil.process_iter():
        with contextlib.suppress(OSError):
            if os.getsid(process.pid) == os.getpid() != process.pid:
                members.append(process)
    return list(set(members) - set(process_tree.descendants()))


def exit_with_supervisor(supervisor_pipe: int) -> None:
    """Kills the cluster's process group when the supervisor's pipe closes.

    Every process of the cluster watches the pipe, so this works whichever of them are still alive.
    """

    def watch() -> None:
        os.read(supervisor_pipe, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, name="watch-supervisor", daemon=True).start()


def close_connection(**signal: object) -> None:
    """Closes a worker's connection after each task, since PostgreSQL limits connections and most workers are idle."""
    connection.close()


def main() -> None:
    supervisor_pipe = os.dup(0)  # multiprocessing closes standard input in its children
    exit_with_supervisor(supervisor_pipe)
    os.register_at_fork(after_in_child=lambda: exit_with_supervisor(supervisor_pipe))
    logging.getLogger("tickets").setLevel(logging.INFO)
    if connection.vendor == "postgresql":
        post_execute_in_worker.connect(close_connection)
    # The tasks and the secret patterns are loaded before the fork, and gc.freeze() keeps the collector from writing to
    # them, so that the workers share that memory.
    importlib.import_module("tickets.tasks")
    importlib.import_module("agents.git.cat_file")
    detection.patterns()
    gc.freeze()
    OnDemandPool().start()


if __name__ == "__main__":
    main()
