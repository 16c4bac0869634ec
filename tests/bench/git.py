"""The git processes that a real `serve` starts for one simple ticket, from ready to merged and cleaned up."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.bench.figure import Figure
from tests.bench.idle import shell_agent
from tests.bench.rig import forge_on_gitea
from tests.support.git_counter import MOST_FOR_A_TICKET, GitCounter
from tests.support.local_site import LocalSite
from tests.support.served import Served
from tests.support.waiting import until
from tickets.models import HostWrite, Job, Project

TICKETS = 3


def run(tickets, options):
    for name, rig in {"a folder": forge_on_a_folder, "Gitea": forge_on_gitea}.items():
        with rig() as forge:
            counter = GitCounter(forge.folder.with_name("counter"))
            forge.env["PATH"] = counter.path
            _, settings = shell_agent(forge)
            forge.start(poll_seconds=options.poll or 1, **settings)
            first, *later = [count(forge, counter) for _ in range(1 + tickets)]
        own, helpers = max(later)
        yield Figure(f"{name}: the most for a ticket", own, at_most=MOST_FOR_A_TICKET, note=f"of {tickets}")
        yield Figure("  started by git in turn", helpers)
        yield Figure("  the first, with the clone, preflight and tidy", first[0], note="and `project add`")
        for project in Project.objects.all():
            project.tickets.all().delete()
            project.delete()


@contextmanager
def forge_on_a_folder():
    with tempfile.TemporaryDirectory(prefix="forge-bench-") as name:
        folder = Path(name).resolve()
        with Served(LocalSite(folder / "site"), folder / "forge") as forge:
            yield forge


def count(forge, counter):
    ticket = forge.reaches(forge.add_ticket(), "merged")
    worktree = forge.home / "worktrees" / "app" / str(ticket.number)
    until("it is cleaned up", lambda: not (worktree.exists() or HostWrite.objects.exists() or Job.objects.exists()), 90)
    time.sleep(1)  # for a step that the last one makes due
    counted = len(counter.commands()), counter.helpers()
    counter.reset()
    return counted
