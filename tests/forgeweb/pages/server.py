"""A real Forge process, in an environment built from nothing."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.loopback import free_port
from tests.support.waiting import until

MANAGE = [sys.executable, str(Path(__file__).parents[3] / "manage.py")]


@dataclass
class Server:
    url: str
    folder: Path
    env: dict

    @property
    def output(self):
        return (self.folder / "output").read_text()

    @property
    def link(self):
        return re.search(r"http\S+key=\w+", self.output)[0]

    def cli(self, *args):
        return subprocess.run([*MANAGE, *args], env=self.env, capture_output=True, text=True, check=True).stdout

    def is_healthy(self):
        with suppress(httpx.HTTPError):
            return httpx.get(f"{self.url}/healthz", trust_env=False, verify=False).is_success
        return False


@contextmanager
def running(command, folder, **variables):
    port = free_port()
    (folder / "tmp").mkdir()
    env = {"PATH": os.defpath, "LANG": "C.UTF-8", "HOME": str(folder), "TMPDIR": str(folder / "tmp")}
    env |= {"FORGE_HOME": str(folder / "data"), "FORGE_CLAUDE_BIN": str(folder / "no-claude")}
    server = Server(f"http://127.0.0.1:{port}", folder, env | {"FORGE_MIN_FREE_GB": "0"} | variables)
    with (folder / "output").open("w") as output:
        process = subprocess.Popen(
            [*MANAGE, command, f"--port={port}"], env=server.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        until("Forge answers", lambda: process.poll() is not None or server.is_healthy(), seconds=120)
        assert process.poll() is None, server.output
        yield server
    finally:
        process.terminate()
        process.wait()
