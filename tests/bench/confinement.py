"""What a restricted network, the gateway and the limits add to a command, and what they leave behind."""

import os
import tempfile
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

import psutil

from agents.cli.command import Command
from agents.limits import Limits
from agents.network.restricted import RestrictedNetwork
from agents.sandbox import Sandbox
from tests.bench.figure import Figure
from tests.bench.rig import seconds_of
from tests.support.claude_cli import DUMMY_KEY
from tests.support.loopback import LoopbackServer, Response
from tests.support.sandboxes import gate, request_in

TICKETS = 21  # here, how often each command runs
DOWNLOAD = b"x" * 200_000_000


def run(repeats, options):
    def answer(request):
        return Response(body=DOWNLOAD if request.path == "/large" else b"{}")

    with tempfile.TemporaryDirectory() as name, LoopbackServer(answer) as server:
        (folder := Path(name)).joinpath("work").mkdir()
        env = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": DUMMY_KEY}
        plain = Sandbox("on", folder / "work", True, folder / "git", folder / "home", folder / "cache", env=env)

        def unconfined(command):
            command(replace(plain, uses_gateway=False))

        def confined(command):
            with closing(RestrictedNetwork([server.url], os.environ)) as network:
                command(replace(plain, network=network, limits=Limits(1000, 1000, 0.001, folder, (plain.workdir,))))

        def fetch(sandbox, path="/"):
            assert gate(sandbox, f"curl -sfo /dev/null --noproxy '' {server.url}{path}") is None

        def ask(sandbox):
            call = 'curl -sfo /dev/null -d x -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1/messages'
            assert Command(f"{call} && echo COMMIT: done").run(request_in(sandbox)).reply

        before = what_is_held()
        for label, command in (("a gate", fetch), ("an agent", ask)):
            pairs = [(seconds_of(unconfined, command), seconds_of(confined, command)) for _ in range(repeats)]
            without, within = map(median, zip(*pairs, strict=True))
            yield Figure(f"added to {label}", within - without, "s", at_most=0.2, note=f"{without:.2f} s without")
        seconds = seconds_of(confined, lambda sandbox: fetch(sandbox, "/large"))
        yield Figure("a download through the proxy", len(DOWNLOAD) / seconds / 1e6, "MB/s")
        yield Figure("processes, threads and descriptors left", what_is_held() - before, at_most=0)


def what_is_held():
    own = psutil.Process()
    return len(own.children(recursive=True)) + threading.active_count() + own.num_fds()
