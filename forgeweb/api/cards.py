"""The card that the API last showed of a ticket. It stands in for one that an approval leaves out.

An approval covers the comments on a change, so one that no caller has been shown must not be approved away.
"""

from collections.abc import Mapping

from django.core.cache import cache

from tickets.models import Ticket

KEPT_SECONDS = 7 * 86400


def remember(ticket: Ticket, shown: Mapping[str, object]) -> None:
    if shown["awaits"] == "approval":
        cache.set(f"api-card-{ticket.pk}", shown["card"], KEPT_SECONDS)


def last_shown(ticket: Ticket) -> str:
    """Empty if the change has no comment that an approval would overrule."""
    pull = ticket.open_pull()
    return str(cache.get(f"api-card-{ticket.pk}", "never shown")) if pull and pull.objection else ""
