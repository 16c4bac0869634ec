import socket
import threading
from argparse import ArgumentParser
from contextlib import ExitStack
from typing import Any

import psutil
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from filelock import FileLock, Timeout
from waitress.server import create_server

from agents.git import git_problem
from forgeweb import checkup, signin
from forgeweb.management.base import ForgeCommand
from forgeweb.supervisor import Supervisor
from tickets import doctor
from tickets.errors import Refused
from tickets.models import Installation, Project, Worker
from tickets.steps.agent_runs import agents_of

EVERY_ADDRESS = ("0.0.0.0", "::", "*")
LIMITS: dict[str, Any] = {"threads": 8, "max_request_body_size": 32 * 2**20}


def port(written: str) -> int:
    if not 0 < (number := int(written)) < 65536:
        raise ValueError(written)
    return number


def own_addresses() -> list[str]:
    found = [address for addresses in psutil.net_if_addrs().values() for address in addresses]
    forms = {socket.AF_INET: "{}", socket.AF_INET6: "[{}]"}
    return [forms[address.family].format(address.address) for address in found if address.family in forms]


class Command(ForgeCommand):
    help = "Run everything: the dashboard, the scheduler and the workers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=port, default=8000)
        parser.add_argument("--bind", default="127.0.0.1", metavar="ADDRESS")

    def prepare(self) -> None:
        self.held = ExitStack()
        try:
            self.held.enter_context(FileLock(settings.FORGE_HOME / "serve.lock", timeout=1))
        except Timeout:
            raise Refused(f"Forge is already running on {settings.FORGE_HOME}. Stop that one first.") from None
        super().prepare()

    def handle(self, bind: str, port: int, **options: Any) -> None:
        with self.held:
            if problem := git_problem():
                raise Refused(problem)
            self.listen(bind, port)
            worker = Worker.here()
            worker.slots, worker.sandbox_problem = settings.FORGE_WORKTREES, doctor.sandbox_problem()
            worker.save()
            self.stdout.write(f"Forge is running. Sign in:\n\n{signin.invitation()}")
            missing = {agent.missing() for project in Project.objects.all() for agent in agents_of(project).values()}
            for warning in filter(None, [worker.sandbox_problem, *missing, checkup.link_problem()]):
                self.stderr.write(warning)
            self.stdout.flush()
            Supervisor(worker).run()

    def listen(self, bind: str, port: int) -> None:
        try:
            server = create_server(get_wsgi_application(), host=bind, port=port, ident="forge", **LIMITS)
        except (OSError, ValueError) as error:
            raise Refused(f"Cannot listen on {bind}:{port}: {error}. Pick another --port or --bind.") from error
        name = "127.0.0.1" if bind in EVERY_ADDRESS else f"[{bind}]" if ":" in bind else bind
        settings.ALLOWED_HOSTS += [name, *(own_addresses() if bind in EVERY_ADDRESS else [])]
        Installation.objects.update_or_create(pk=1, defaults={"url": f"http://{name}:{port}"})
        threading.Thread(target=server.run, name="web", daemon=True).start()
