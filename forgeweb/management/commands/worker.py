import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any, NoReturn

from django.conf import settings
from django.db import connection

from forgeweb import worker_registration
from forgeweb.environment import MAX_WORKTREES, WorkerConfig
from forgeweb.management.base import ForgeCommand
from forgeweb.supervisor import Supervisor
from tickets.errors import Refused
from tickets.models.scheduling import MAIN
from tickets.owner import doctor


def worker_name(written: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,49}", name := written.strip(), re.ASCII):
        raise ArgumentTypeError("use up to 50 ASCII letters, digits, dots, - and _")
    if name.lower() == MAIN:
        raise ArgumentTypeError(f"{MAIN} is the name of the machine that runs `serve`, so pick another")
    return name


def count(written: str) -> int:
    if not (written.strip().isdecimal() and 0 < int(written) <= MAX_WORKTREES):
        raise ArgumentTypeError(f"give a number from 1 to {MAX_WORKTREES}")
    return int(written)


class Command(ForgeCommand):
    help = "Work on tickets on this machine, for the Forge whose PostgreSQL database DATABASE_URL names."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--name", type=worker_name, required=True)
        parser.add_argument("--worktrees", type=count, default=settings.FORGE_WORKTREES or 1, metavar="N")

    def prepare(self) -> None:
        if connection.vendor != "postgresql":
            raise Refused("A worker needs PostgreSQL, not SQLite. Set DATABASE_URL to the database that `serve` uses.")

    def handle(self, name: str, worktrees: int, **options: Any) -> None:
        with worker_registration.locking_home():
            try:
                worker_registration.wait_for_serve(self.say)
                version = worker_registration.shared_settings_version()
                worker = worker_registration.register(name, worktrees)
                worker_config = worker_registration.fetch_worker_config(worker, self.say)
            except KeyboardInterrupt:
                return
            if worker_config != WorkerConfig.read(settings.FORGE_HOME):
                worker_config.write(settings.FORGE_HOME)
                restart()
            os.environ["FORGE_WORKTREES"] = str(worktrees)  # the cluster's settings size its pool from this
            supervisor = Supervisor(
                worker, is_outdated=lambda: worker_registration.shared_settings_version() != version
            )
            self.say(f"The worker {name} is running, with {worktrees} worktree{'s' * (worktrees > 1)}.")
            for warning in doctor.start_up_warnings(worker):
                self.stderr.write(warning)
            supervisor.run()
        if not supervisor.stopping:
            restart()

    def say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()


def restart() -> NoReturn:
    """Runs the command again with exec, since Django and django-q read their settings only once."""
    connection.close()
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
