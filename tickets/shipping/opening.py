"""Opens a pull request at once, for a caller that cannot come back later."""

import time

from tickets.hosts.base import BranchUnseen, Host, Pull

PAUSES = (1, 2, 4, 8, 15, 15, 15)  # a minute in all


def find_or_open(host: Host, branch: str, base: str, title: str, body: str) -> Pull:
    return host.find_pull(branch, base) or open_once_seen(host, branch, base, title, body)


def open_once_seen(host: Host, branch: str, base: str, title: str, body: str) -> Pull:
    """Waits while the host does not see a branch that was just pushed."""
    for seconds in PAUSES:
        try:
            return host.open_pull(branch, base, title, body)
        except BranchUnseen:
            time.sleep(seconds)
    return host.open_pull(branch, base, title, body)
