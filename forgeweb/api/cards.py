"""The card with which a ticket was last read. It stands in for one that an approval leaves out.

An approval overrules what people have said against a change, so its caller must have been shown that.
"""

from collections.abc import Mapping

from django.core.cache import cache

from forgeweb.models import ApiToken
from tickets.models import Ticket

KEPT_SECONDS = 7 * 86400


def remember(ticket: Ticket, token: ApiToken, shown: Mapping[str, object]) -> None:
    if shown["awaits"] == "approval":
        cache.set_many(dict.fromkeys(_keys(ticket, token), shown["card"]), KEPT_SECONDS)


def last_shown(ticket: Ticket, token: ApiToken) -> str:
    """Empty if nobody has spoken against the change."""
    pull = ticket.open_pull()
    if not (pull and (pull.objection or pull.refused_content == pull.content)):
        return ""
    return str(next(filter(None, map(cache.get, _keys(ticket, token))), "never shown"))


def _keys(ticket: Ticket, token: ApiToken) -> tuple[str, str]:
    """The token's own reading comes first. A program may also read with one token and approve with another."""
    return f"api-card-{ticket.pk}-{token.pk}", f"api-card-{ticket.pk}"
