"""Tickets from their labels, with an agent of 5 s and a CI of 20 s: one merge at a time, and in merge trains."""

from django.core.management import call_command

from tests.bench.figure import Figure
from tests.bench.rig import forge_on_gitea, seconds_of, shell_agent
from tests.bench.throughput import AGENT_SECONDS, SLOTS, merge_all
from tests.support.world import FEATURE, does

TICKETS, CI_SECONDS, TRAIN = 30, 20, 16


def run(tickets, options):
    serial, in_trains = (wall_time(tickets, size, options) for size in (1, TRAIN))
    yield Figure("serial", serial, "s", note=f"{tickets} tickets")
    yield Figure(f"with merge_train={TRAIN}", in_trains, "s", note=f"{serial / in_trains:.1f} times as fast")
    yield Figure("as a share of serial", in_trains / serial, at_most=0.25)


def wall_time(tickets, size, options):
    call_command("flush", interactive=False, verbosity=0)
    with forge_on_gitea(CI_SECONDS) as forge:
        agent, settings = shell_agent(forge)
        (agent.folder / "develop").write_text(does(f"sleep {AGENT_SECONDS}; {FEATURE}"))
        forge.env["FORGE_WORKTREES"] = str(SLOTS)
        forge.site.protect(checks=["ci/build"], up_to_date=True)
        forge.start(merge_train=size, poll_seconds=options.poll or 3, **settings)
        return seconds_of(merge_all, forge, [forge.site.issue() for _ in range(tickets)])
