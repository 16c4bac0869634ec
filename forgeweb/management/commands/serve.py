import socket
import threading
from argparse import ArgumentParser
from contextlib import ExitStack
from typing import Any

import psutil
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress.server import create_server

from forgeweb import health_checks, signin, worker_registration
from forgeweb.management.base import ForgeCommand
from forgeweb.supervisor import Supervisor
from tickets.errors import Refused
from tickets.models import Installation
from tickets.models.scheduling import MAIN
from tickets.owner import doctor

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
            self.listen(bind, port)
            self.stdout.write(f"Forge is running. Sign in:\n\n{signin.link_for_terminal()}")
            for warning in filter(None, [*doctor.start_up_warnings(worker), health_checks.link_problem()]):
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
