import os
import re
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import connection

from forgeweb import mcp_server
from forgeweb.management.base import ForgeCommand
from tickets.errors import Refused


class Command(ForgeCommand):
    help = "Serve Forge's tools to an agent, by MCP on standard input and output."

    def add_arguments(self, parser: ArgumentParser) -> None:
        explained = "A Forge on another machine, whose token is in FORGE_TOKEN. FORGE_URL says the same"
        parser.add_argument("--url", default=os.environ.get("FORGE_URL", ""), help=explained)

    def prepare(self) -> None:
        """A remote Forge needs no database here."""

    def handle(self, url: str, **options: Any) -> None:
        url, token = url.strip(), os.environ.get("FORGE_TOKEN", "").strip()
        if url and not re.fullmatch(r"(?i)https?://[^\s/?#]+(/[^\s?#]*)?", url):
            raise Refused("The URL is not valid. Give one such as https://forge.example.com.")
        if bool(url) != bool(token) or not re.fullmatch(r"[!-~]*", token):
            raise Refused("A remote Forge needs both --url and FORGE_TOKEN. `forgeweb token add` there makes a token.")
        if not url:
            _check_that_there_is_a_forge()
            super().prepare()
        with mcp_server.remote_client(url, token) if url else mcp_server.local_client() as client:
            mcp_server.server_for(client).run()


def _check_that_there_is_a_forge() -> None:
    """An agent starts this without the shell's variables, and must not get a new and empty Forge."""
    file = Path(connection.settings_dict["NAME"])
    if "FORGE_HOME" not in os.environ and connection.vendor == "sqlite" and not file.exists():
        raise Refused(f"There is no Forge in {file.parent}. Set FORGE_HOME, or give --url.")
