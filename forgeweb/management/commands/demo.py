import os
import sys
from pathlib import Path
from typing import Any

import forgeweb
from forgeweb.management.commands import serve


class Command(serve.Command):
    help = "Serve sample projects from a scratch folder, with a scripted agent. It needs no account."

    def prepare(self) -> None:
        """The owner's database is not opened."""

    def handle(self, bind: str, port: int, **options: Any) -> None:
        # This process has loaded the owner's settings, so a fresh one takes its place.
        env = {**os.environ, "PYTHONPATH": str(Path(forgeweb.__file__).resolve().parent.parent)}
        os.execve(
            sys.executable, [sys.executable, "-P", "-m", "forgeweb.demo", f"--bind={bind}", f"--port={port}"], env
        )
