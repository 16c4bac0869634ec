"""Independent tickets at once, with an agent of 5 s, a CI of 2 s and 6 slots."""

import math
import re
import time
from dataclasses import dataclass
from itertools import pairwise
from statistics import mean, median

import psutil

from tests.bench.bare import BareTicket
from tests.bench.figure import Figure
from tests.bench.rig import forge_on_gitea, seconds_of
from tests.support.scripted_model import develops, feature
from tests.support.waiting import until
from tickets.models import PullRequest, Ticket

TICKETS, SLOTS, AGENT_SECONDS, CI_SECONDS = 30, 6, 5, 2
PHASES = (
    "from the last merge to the update's push",
    "from there until CI starts",
    "CI",
    "from green to the call that merges",
    "that call",
)


@dataclass
class Call:
    began: float
    ended: float


class Stopwatch:
    """Times the pushes and the merges that pass the proxy."""

    def __init__(self, proxy):
        self.pushes, self.merges = {}, {}  # by the commit pushed, and by the pull request's number
        self.forward, proxy._forward = proxy._forward, self.timed

    def timed(self, request):
        began, response = time.monotonic(), self.forward(request)
        if request.method == "POST" and response.status == 200:
            if merged := re.search(r"/pulls/(\d+)/merge$", request.path):
                self.merges[int(merged[1])] = Call(began, time.monotonic())
            elif pushed := re.search(rb" ([0-9a-f]{40}) refs/heads/", request.body):
                self.pushes[pushed[1].decode()] = Call(began, time.monotonic())
        return response


def run(tickets, options):
    with forge_on_gitea(CI_SECONDS) as forge:
        first, merge = bare_costs(forge)
        stopwatch = Stopwatch(forge.site.proxy)
        forge.env["FORGE_WORKTREES"] = str(SLOTS)
        forge.start(poll_seconds=options.poll or 1)
        numbers = [with_a_slow_agent(forge, forge.site.issue()) for _ in range(tickets)]
        psutil.cpu_percent()
        wall, busy = seconds_of(merge_all, forge, numbers), psutil.cpu_percent()

        builds = [len(forge.ci.of(f"feat/{n}")) for n in numbers]
        reviews = [len(forge.model.runs("review", n)) for n in numbers]
        yield Figure("CI runs for a ticket, the most", max(builds), at_most=2, note=f"mean {mean(builds):.2f}")
        yield Figure("reviews for a ticket, the most", max(reviews), at_most=1, note=f"mean {mean(reviews):.2f}")
        yield Figure("wall time", wall, "s", note=f"{tickets} tickets")
        yield Figure("all cores, meanwhile", busy, "%", note="near 100, the machine is the limit")
        yield Figure("bare script: one ticket alone", first, "s")
        yield Figure("bare script: update, CI and merge", merge, "s")
        bound, how = bound_of(tickets, first, merge)
        yield Figure("bound", bound, "s", note=how)
        yield Figure("wall time over the bound", wall / bound, "times", at_most=1.5)
        ideal, how = bound_of(tickets, AGENT_SECONDS + CI_SECONDS, CI_SECONDS)
        yield Figure("bound, were git, the CLI and Gitea free", ideal, "s", note=how)
        yield Figure("wall time over that", wall / ideal, "times")
        yield from breakdown(stopwatch, forge.ci)


def with_a_slow_agent(forge, n):
    forge.model.develop[n] = [develops(f"sleep {AGENT_SECONDS}; {feature(n)}", f"feat: add f{n}")]
    return n


def merge_all(forge, numbers):
    for n in numbers:
        forge.site.label(n)
    merged = Ticket.objects.filter(kind="issue", status="merged")
    until("all are merged", lambda: merged.count() == len(numbers), 120 + 30 * len(numbers))


def bare_costs(forge):
    """Seconds for a ticket that is alone, and for a merge that waits its turn."""
    first, *rest = [BareTicket(forge) for _ in range(1 + SLOTS)]
    with_a_slow_agent(forge, first.n)
    for ticket in rest:
        ticket.up_to_review()
    return seconds_of(first.all_the_way), median(seconds_of(ticket.update_and_merge) for ticket in rest)


def bound_of(tickets, alone, merge):
    """A ticket holds its slot until it merges, and each merge makes the next head stale."""
    rounds = math.ceil(tickets / SLOTS)
    how = f"slots: {rounds} x {alone:.1f} s; serial merges: {alone:.1f} s + {tickets - 1} x {merge:.1f} s; the larger"
    return max(rounds * alone, alone + (tickets - 1) * merge), how


def breakdown(stopwatch, ci):
    """Of the merges whose last push came after the merge before."""
    heads, rows = dict(PullRequest.objects.values_list("number", "head")), []
    for (_, before), (number, merge) in pairwise(stopwatch.merges.items()):
        if (push := stopwatch.pushes[heads[number]]).began > before.ended:
            head = heads[number]
            moments = before.ended, push.began, ci.began[head], ci.ended[head], merge.began, merge.ended
            rows.append([later - earlier for earlier, later in pairwise(moments)])
    if rows:
        yield Figure("a serial merge", median(map(sum, rows)), "s", note=f"medians of {len(rows)}")
        for phase, column in zip(PHASES, zip(*rows, strict=True), strict=True):
            yield Figure(f"  {phase}", median(column), "s")
