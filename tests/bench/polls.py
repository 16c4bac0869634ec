"""Requests to the host for each idle poll."""

import time

from tests.bench.figure import Figure
from tests.bench.rig import forge_on_gitea
from tests.support.waiting import until
from tickets.models import Project, Ticket

TICKETS, FEW = 5000, 60
SETTLING_SECONDS = 5  # until the last new issue has left sync's overlap


def run(tickets, options):
    with forge_on_gitea() as forge:
        forge.start(poll_seconds=1)
        for count in sorted({min(FEW, tickets), tickets}):
            for _ in range(count - Ticket.objects.count()):
                forge.site.issue()
            until("Forge knows them all", lambda count=count: Ticket.objects.count() == count, 600)
            time.sleep(SETTLING_SECONDS)
            requests, polls = watch(forge.site.proxy, options.seconds)
            note = f"{requests} in {polls} polls"
            yield Figure(f"with {count:,} open issues", requests / polls, at_most=2, note=note)


def watch(proxy, seconds):
    """From the end of one poll to the end of another."""

    def next_poll():
        due = Project.objects.get().sync_at
        until("a poll ends", lambda: Project.objects.get().sync_at != due)

    next_poll()
    before, deadline, polls = len(proxy.requests), time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        next_poll()
        polls += 1
    return len(proxy.requests) - before, polls
