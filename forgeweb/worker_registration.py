"""How a machine becomes a worker of the Forge that its database belongs to."""

import json
import os
import socket
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.functions import Now
from filelock import FileLock, Timeout

from agents.files import write_private
from agents.git.runner import git_problem
from forgeweb.environment import SHARED_VARIABLES, WorkerConfig
from forgeweb.management.schema import applied_migrations
from tickets.errors import Refused
from tickets.models import Event, Installation, Worker, locked
from tickets.models.scheduling import MAIN
from tickets.owner import doctor
from tickets.runtime import jobs, key_exchange, workers

POLL_SECONDS = 0.2
Say = Callable[[str], object]


@contextmanager
def locking_home() -> Iterator[None]:
    if problem := git_problem():
        raise Refused(problem)
    try:
        held = FileLock(settings.FORGE_HOME / "serve.lock", timeout=1).acquire()
    except Timeout:
        raise Refused(f"Forge is already running on {settings.FORGE_HOME}. Stop that one first.") from None
    with held:
        yield


def register(name: str, slots: int) -> Worker:
    """Registers this FORGE_HOME as the named worker.

    If another FORGE_HOME had the name, its tickets are released, since their worktrees are not here.
    """
    home_id = _home_id()
    _refuse_if_in_use(name, home_id)
    facts = {"slots": slots, "host": socket.gethostname(), "home": str(settings.FORGE_HOME), "home_id": home_id}
    facts["sandbox_problem"] = doctor.sandbox_problem()
    with locked():
        worker, is_new = Worker.objects.get_or_create(name=name)
        if not worker.is_main and worker.home_id != home_id:
            _release_old_work(worker)
            Event.objects.create(
                text=f"The worker {name} has joined from {'' if is_new else 'a new folder on '}{facts['host']}."
            )
        Worker.objects.filter(pk=worker.pk).update(beat_at=Now(), steady_since=Now(), **facts)
    return Worker.objects.get(pk=worker.pk)


def _home_id() -> str:
    path = settings.FORGE_HOME / "home_id"
    if not path.exists():
        write_private(path, uuid.uuid4().hex)
    return str(path.read_text().strip()[:32])


def _refuse_if_in_use(name: str, home_id: str) -> None:
    """Refuses a name that a running machine has.

    A recent heartbeat may be a dead machine's last, so it waits to see whether another follows.
    """
    if name != MAIN and Worker.objects.filter(name=MAIN, home_id=home_id).exists():
        raise Refused(f"{settings.FORGE_HOME} belongs to `forgeweb serve`. Give the worker a FORGE_HOME of its own.")
    same_name = Worker.objects.filter(name=name, beat_at__gt=Now() - workers.GAP).exclude(home_id=home_id)
    first = same_name.first() if connection.vendor == "postgresql" else None
    while first and (latest := same_name.first()):
        if latest.beat_at != first.beat_at:
            remedy = "Stop it, or run `forgeweb worker` here." if name == MAIN else "Stop it, or pick another --name."
            raise Refused(f"The worker {name} is already running, in {latest.home} on {latest.host}. {remedy}")
        time.sleep(POLL_SECONDS)


def _release_old_work(worker: Worker) -> None:
    jobs.end(worker.jobs.all())
    worker.preflights.all().delete()
    worker.pauses.all().delete()
    for ticket in worker.tickets.exclude(slot=None, has_work=False):
        ticket.taken_over = False
        workers.detach_from_worker(
            ticket, f"The worker {worker} now has another folder. It goes on from what was pushed."
        )


def publish_shared_settings() -> None:
    """Stores the shared variables and the secret key's digest in the database, where the workers read them."""
    environment = json.dumps({name: os.environ.get(name, "") for name in SHARED_VARIABLES})
    Installation.objects.update_or_create(
        pk=1, defaults={"key_digest": key_exchange.key_digest(), "environment": environment}
    )


def wait_for_serve(say: Say) -> None:
    """Waits until `serve` has migrated the database.

    A worker never migrates, since the other machines may run another version.
    """
    if not (applied_migrations() and _has_run()):
        say("Waiting for `forgeweb serve` to be started on this database.")
    while not (applied_migrations() and _has_run()):
        time.sleep(POLL_SECONDS)
    ours, applied = set(MigrationLoader(None).disk_migrations), applied_migrations()
    if ours != applied:
        remedy = "Upgrade Forge here." if applied - ours else "Upgrade and restart `forgeweb serve` first."
        raise Refused(f"This version of Forge does not match the database's schema. {remedy}")


def _has_run() -> bool:
    has_table = Installation._meta.db_table in connection.introspection.table_names()
    return has_table and Installation.objects.exclude(url="").exists()


def fetch_worker_config(worker: Worker, say: Say) -> WorkerConfig:
    if Installation.objects.get().key_digest != key_exchange.key_digest():
        request = key_exchange.Request(worker)
        say("Waiting for `forgeweb serve` to hand over the secret key.")
        while not (key := request.answer()):
            workers.beat(worker)
            time.sleep(POLL_SECONDS)
        settings.SECRET_KEY = key
    environment = json.loads(Installation.objects.get().environment or "{}")
    return WorkerConfig(name=worker.name, secret_key=settings.SECRET_KEY, environment=environment)


def shared_settings_version() -> object:
    """A value that changes with the secret key, the shared variables or the schema. A worker restarts when it does."""
    published = Installation.objects.values_list("key_digest", "environment").get()
    return published, MigrationRecorder.Migration.objects.count()
