"""Changes that are approved at one moment, with a CI of 20 s: in a merge train, and one at a time."""

import time

from django.core.management import call_command

from tests.bench.figure import Figure
from tests.bench.rig import forge_on_gitea, seconds_of, shell_agent
from tests.support.sites import READY
from tests.support.waiting import until
from tests.support.world import FEATURE, asks, does
from tickets.models import PullRequest, Ticket

TICKETS, CI_SECONDS = 16, 20


def run(tickets, options):
    for has_bad, target in ((False, 2), (True, 4)):
        case = f"{tickets - 1} beside a bad one" if has_bad else f"{tickets} changes"
        seconds, runs = land(tickets, tickets, has_bad, options)
        yield Figure(f"{case}, in trains", seconds / CI_SECONDS, "CIs", at_most=target, note=f"{seconds:.0f} s")
        yield Figure("  CI runs", runs, at_most=None if has_bad else 3)
    for has_bad in (False, True):
        seconds, runs = land(tickets, 1, has_bad, options)
        yield Figure(f"serial{', beside a bad one' * has_bad}", seconds / CI_SECONDS, "CIs", note=f"{seconds:.0f} s")
        yield Figure("  CI runs", runs)


def land(tickets, size, has_bad, options):
    """Seconds from the approvals to the last good change's merge, and the CI runs off the base meanwhile."""
    call_command("flush", interactive=False, verbosity=0)
    with forge_on_gitea() as forge:
        agent, settings = shell_agent(forge)
        forge.site.protect(checks=["ci/build"], up_to_date=True)
        forge.start(merge="ask", merge_train=size, poll_seconds=options.poll or 3, **settings)
        numbers = [forge.site.issue() for _ in range(tickets)]
        if has_bad:  # it passes alone, and fails once the first change is there
            clash = f"{FEATURE}; echo '[ ! -e src/f{numbers[0]}.sh ]' > tests/test_clash.sh"
            agent.script(numbers[tickets * 2 // 3], develop=[does(clash), asks("Which one?")])
        for n in numbers:
            forge.site.label(n, READY)
        for n in numbers:
            forge.reaches(n, "awaiting_approval")
        forge.cli("pause")
        for n in numbers:
            forge.cli("ticket", "approve", "app", n)
        time.sleep(3)  # for Gitea to take in the labels
        forge.ci.seconds, before, merged = CI_SECONDS, len(forge.ci.builds), Ticket.objects.filter(kind="issue")

        def merge_all():
            forge.cli("resume")
            until("they are merged", lambda: merged.filter(status="merged").count() == tickets - has_bad, 60 * tickets)

        seconds = seconds_of(merge_all)
        assert PullRequest.objects.filter(ticket__kind="train").exists() == (size > 1)
        return seconds, sum(build.branch != "main" for build in forge.ci.builds[before:])
