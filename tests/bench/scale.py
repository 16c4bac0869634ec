"""CPU time of a tick and of each page, with a long history against a short one."""

import gc
import time
from statistics import median

from django.conf import settings
from django.core.cache import cache
from django.core.management import call_command
from django.db import connection, connections, transaction
from django.test import Client

from forgeweb import signin
from forgeweb.backup.database import copy_sqlite
from forgeweb.views.signin import BACKEND
from tests.bench import history
from tests.bench.figure import Figure
from tickets.engine import scheduler
from tickets.models import Job, Worker

TICKETS, FEW, REPEATS = 10_000, 100, 15
PAGE_MS = 50
UNCACHED = "activity, not cached"
MORE_PAGES = {
    UNCACHED: "/activity/",
    "board, one project": "/board/?project=shop",
    "board, merged": "/board/?status=merged",
    "board, backlog": "/board/?status=backlog",
    "search, no match": "/board/?q=zebra",
    "admin-events": "/admin/tickets/event/",
    "admin-runs": "/admin/tickets/agentrun/",
}


class Installation:
    """A database with its history, and a browser that is signed in to it."""

    def __init__(self, tickets, days):
        call_command("flush", interactive=False, verbosity=0)
        self.pages = history.build(tickets, days) | MORE_PAGES
        self.browser = Client(headers={"Host": "localhost"})
        self.browser.force_login(signin.owner(), BACKEND)
        copy_sqlite(file := settings.FORGE_HOME / f"{tickets}.sqlite3")
        self.database = connection.copy()
        self.database.settings_dict["NAME"] = file

    def do(self, name):
        if name == UNCACHED:
            cache.clear()
        if name == "tick":
            tick()
        else:
            assert self.browser.get(self.pages[name]).status_code == 200, name

    def cpu_ms(self, name):
        """It includes SQLite's share."""
        usual, connections["default"] = connections["default"], self.database
        before = time.process_time()
        self.do(name)
        connections["default"] = usual
        return (time.process_time() - before) * 1000


def run(tickets, options):
    both, pages = (Installation(FEW, options.days), Installation(tickets, options.days)), {}
    gc.collect()
    for name in ("tick", *both[0].pages):
        # In turns, so that a busy moment costs both alike. The first round fills the caches.
        _, *rounds = ([each.cpu_ms(name) for each in both] for _ in range(1 + REPEATS))
        small, large = map(median, zip(*rounds, strict=True))
        note = f"{small:.1f} ms with {FEW} tickets, {large:.1f} ms with {tickets:,}"
        yield Figure(name, large / small, "times", at_most=2, note=note)
        if name != "tick":
            pages[name] = large
    slowest = max(pages, key=pages.get)
    yield Figure("the median page", median(pages.values()), "ms", at_most=PAGE_MS)
    yield Figure("the slowest page", pages[slowest], "ms", note=f"{slowest}; the aim is about {PAGE_MS}")


@transaction.atomic
def tick():
    """It is rolled back, so that each one finds the same steps to start."""
    Job.objects.all().delete()
    Worker.objects.update(serving=True)
    scheduler.tick()
    assert Job.objects.exists()
    transaction.set_rollback(True)
