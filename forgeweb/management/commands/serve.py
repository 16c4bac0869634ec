from argparse import ArgumentParser
from contextlib import ExitStack
from typing import Any

from django.conf import settings

from forgeweb import health_checks, signin, web_server, worker_registration
from forgeweb.management.base import ForgeCommand
from forgeweb.supervisor import Supervisor
from tickets.errors import Refused
from tickets.models.scheduling import MAIN
from tickets.owner import doctor


def port(written: str) -> int:
    if not 0 < (number := int(written)) < 65536:
        raise ValueError(written)
    return number


class Command(ForgeCommand):
    help = "Run everything: the dashboard, the scheduler and the workers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=port, default=8000)
        parser.add_argument("--bind", default="127.0.0.1", metavar="ADDRESS")

    def prepare(self) -> None:
        if settings.FORGE_WORKER != MAIN:
            owner = f"{settings.FORGE_HOME} belongs to the worker {settings.FORGE_WORKER}"
            raise Refused(f"{owner}. Run `forgeweb worker` here, or give `serve` its own FORGE_HOME.")
        self.held = ExitStack()
        self.held.enter_context(worker_registration.locking_home())
        super().prepare()

    def handle(self, bind: str, port: int, **options: Any) -> None:
        with self.held:
            worker = worker_registration.register(MAIN, settings.FORGE_WORKTREES)
            worker_registration.publish_shared_settings()
            supervisor = Supervisor(worker)
            web_server.start(bind, port)
            self.stdout.write(f"Forge is running. Sign in:\n\n{signin.link_for_terminal()}")
            for warning in filter(None, [*doctor.start_up_warnings(worker), health_checks.link_problem()]):
                self.stderr.write(warning)
            self.stdout.flush()
            supervisor.run()
