"""What the hosts share about merge queues: when to leave the host's own, and what rules out Forge's train."""

from collections.abc import Sequence

from tickets.hosts.base import NeedsPerson

MOST_DROPS = 3
OWN_QUEUE = "the host has a merge queue of its own"
APPROVALS = "the host requires an approval of each pull request, which a merge train would pass over"


def reason_not_to_requeue(queue: str, drops: Sequence[str], taken_out: bool) -> NeedsPerson | None:
    """`drops` has the reason for each time that the queue dropped the pull request.

    `taken_out` says that a person removed it since the last push. Both come from the host's own history, so neither
    a restart nor a clean update resets the count.
    """
    if taken_out:
        return NeedsPerson(f"somebody took it out of {queue}; put it back, or push a change")
    if len(drops) >= MOST_DROPS:
        return NeedsPerson(f"{queue} dropped it {len(drops)} times ({drops[-1]}); mend that, and queue it by hand")
    return None
