"""`forgeweb status`, from the start of its process to its end."""

import os
import subprocess
from statistics import median

from django.conf import settings
from django.core.management import call_command

from tests.bench import history
from tests.bench.figure import Figure
from tests.bench.rig import seconds_of
from tests.forgeweb.pages.server import MANAGE

TICKETS, FEW, REPEATS = 10_000, 100, 7


def run(tickets, options):
    for count in (FEW, tickets):
        call_command("flush", interactive=False, verbosity=0)
        history.build(count, options.days)
        for words in (["status"], ["status", "--json"]):
            forgeweb(words)  # Python compiles what has changed
            before = sum(os.times()[2:4])
            wall = median(seconds_of(forgeweb, words) for _ in range(REPEATS))
            cpu = (sum(os.times()[2:4]) - before) / REPEATS
            yield Figure(f"{' '.join(words)}, {count:,} tickets", wall, "s", at_most=1, note=f"{cpu:.2f} s of CPU")


def forgeweb(words):
    env = {"PATH": os.defpath, "HOME": str(settings.FORGE_HOME), "FORGE_HOME": str(settings.FORGE_HOME)}
    subprocess.run([*MANAGE, *words], env=env, stdout=subprocess.DEVNULL, check=True)
