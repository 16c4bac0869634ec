"""Serves the dashboard and the API with waitress, in threads of the process that runs `serve`."""

import ctypes
import platform
import socket
import threading
from typing import Any

import psutil
from django.conf import settings
from django.core.signals import request_finished
from django.core.wsgi import get_wsgi_application
from django.db import connection
from waitress.server import create_server

from tickets.errors import Refused
from tickets.models import Installation

EVERY_ADDRESS = ("0.0.0.0", "::", "*")
LIMITS: dict[str, Any] = {"threads": 8, "max_request_body_size": 32 * 2**20}
M_ARENA_MAX = -8  # an option of glibc's mallopt()


def start(bind: str, port: int) -> None:
    _share_memory_between_threads()
    try:
        server = create_server(get_wsgi_application(), host=bind, port=port, ident="forge", **LIMITS)
    except (OSError, ValueError) as error:
        raise Refused(f"Cannot listen on {bind}:{port}: {error}. Pick another --port or --bind.") from error
    name = "127.0.0.1" if bind in EVERY_ADDRESS else f"[{bind}]" if ":" in bind else bind
    settings.ALLOWED_HOSTS += [name, *(_own_addresses() if bind in EVERY_ADDRESS else [])]
    Installation.objects.update_or_create(pk=1, defaults={"url": f"http://{name}:{port}"})
    threading.Thread(target=server.run, name="web", daemon=True).start()


def _share_memory_between_threads() -> None:
    """Each thread would otherwise keep a database connection and a heap of its own, about 2 MB, while it is idle."""
    request_finished.connect(_close_connection)
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def _close_connection(**signal: object) -> None:
    connection.close()


def _own_addresses() -> list[str]:
    found = [address for addresses in psutil.net_if_addrs().values() for address in addresses]
    forms = {socket.AF_INET: "{}", socket.AF_INET6: "[{}]"}
    return [forms[address.family].format(address.address) for address in found if address.family in forms]
