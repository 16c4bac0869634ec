"""Measures Forge against its targets, and exits 1 if one is missed. docs/performance.md gives the methods."""

import argparse
import os
import sys

import django
from django.core.management import call_command

os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings", FORGE_TEST_DATABASE="sqlite")
django.setup()

from tests.bench import (  # noqa: E402
    confinement,
    git,
    idle,
    merge,
    night,
    polls,
    requests,
    scale,
    simulated,
    status,
    throughput,
    train,
)

MODULES = (merge, git, polls, requests, throughput, train, night, simulated, scale, confinement, idle, status)
BENCHMARKS = {module.__name__.rpartition(".")[2]: module for module in MODULES}


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--tickets", type=int, help="in place of the benchmark's own number of tickets or issues")
    parser.add_argument("--seconds", type=float, default=30, help="for which an idle Forge is watched")
    parser.add_argument("--poll", type=float, help="poll_seconds, in place of the benchmark's own")
    parser.add_argument("--days", type=float, default=365, help="over which the history is spread, in scale")
    options = parser.parse_args()
    if unknown := set(options.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {unknown.pop()}")
    return options


def main():
    options, missed = parse(), []
    call_command("migrate", verbosity=0)
    for name in options.names or BENCHMARKS:
        module = BENCHMARKS[name]
        print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
        call_command("flush", interactive=False, verbosity=0)
        for figure in module.run(options.tickets or module.TICKETS, options):
            print(figure, flush=True)
            if figure.is_missed:
                missed.append(f"{name}: {figure.name}")
    sys.exit("\n  ".join(["\nMissed:", *missed]) if missed else 0)


if __name__ == "__main__":
    main()
