"""Label to merge on Gitea, against the same calls in a bare script."""

from statistics import median

from tests.bench.bare import BareTicket
from tests.bench.figure import Figure
from tests.bench.rig import forge_on_gitea, seconds_of
from tests.support.waiting import until

TICKETS = 5


def run(tickets, options):
    with forge_on_gitea() as forge:
        site = forge.site

        def through_forge(n):
            site.label(n)
            until(f"issue {n} is closed", lambda: site.is_closed(n), 120)

        forge.start(poll_seconds=options.poll or 0.2)
        # In turns, so that a busy moment costs both alike.
        pairs = [
            (seconds_of(BareTicket(forge).all_the_way), seconds_of(through_forge, site.issue())) for _ in range(tickets)
        ]
    bare, own = map(median, zip(*pairs, strict=True))
    yield Figure("bare script", bare, "s", note=f"median of {tickets}")
    yield Figure("Forge", own, "s")
    yield Figure("ratio", own / bare, "times", at_most=1.4)
