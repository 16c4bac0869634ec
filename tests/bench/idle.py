"""Memory and CPU of all Forge's processes at rest, before and after many tickets."""

import re
import time

import httpx
import psutil

from tests.bench.figure import Figure
from tests.bench.rig import forge_on_gitea, shell_agent
from tests.support.sites import READY
from tests.support.waiting import until
from tickets.models import Job, Ticket

TICKETS, BATCHES, AT_ONCE = 300, 3, 10
SETTLING_SECONDS = 15
PAGES = ("/", "/board/", "/activity/", "/settings/", "/t/app/1/")
USUAL_POLL_SECONDS, BUSY_POLL_SECONDS = 10, 0.5


def run(tickets, options):
    with forge_on_gitea() as forge:
        _, settings = shell_agent(forge)  # the CLI's processes are gone at rest, so it would only make this slower
        forge.start(poll_seconds=USUAL_POLL_SECONDS, merge_train=8, **settings)
        yield from at_rest(forge, "at the start", options.seconds)
        sizes = []
        for _ in range(BATCHES):
            merge(forge, max(tickets // BATCHES, 1))
            browse(forge)
            memory, cpu = at_rest(
                forge, f"after {Ticket.objects.filter(kind='issue').count()} tickets", options.seconds
            )
            sizes.append(memory.value)
            yield from (memory, cpu)
    # In the first batch, each worker takes its own copy of the shared pages that it writes to.
    yield Figure("growth since the first batch", (sizes[-1] / sizes[0] - 1) * 100, "%", at_most=5)


def merge(forge, count):
    forge.cli("project", "set", "app", f"poll_seconds={BUSY_POLL_SECONDS}")
    for done in range(0, count, AT_ONCE):
        for n in [forge.site.issue(labels=[READY]) for _ in range(min(AT_ONCE, count - done))]:
            forge.reaches(n, "merged")
    forge.cli("project", "set", "app", f"poll_seconds={USUAL_POLL_SECONDS}")


def browse(forge):
    with httpx.Client(base_url=forge.url, follow_redirects=True, trust_env=False, timeout=60) as browser:
        for address in (re.match(r"\S+", forge.cli("login-link"))[0], *PAGES):
            browser.get(address).raise_for_status()


def at_rest(forge, when, seconds):
    time.sleep(SETTLING_SECONDS)
    until("no step runs", lambda: not Job.objects.exists())
    serve = psutil.Process(forge.process.pid)

    def processes():
        return [serve, *serve.children(recursive=True)]

    def cpu_seconds():
        return sum(sum(process.cpu_times()[:4]) for process in processes())  # with the children that have ended

    before = cpu_seconds()
    time.sleep(seconds)
    share = (cpu_seconds() - before) / seconds * 100
    own, *others = [process.memory_full_info().pss / 1e6 for process in processes()]
    note = f"serve {own:.0f}, and {len(others)} processes of the cluster {sum(others):.0f}"
    return (
        Figure(f"PSS {when}", own + sum(others), "MB", at_most=250, note=note),
        Figure(f"CPU {when}", share, "%", at_most=3, note="of one core"),
    )
