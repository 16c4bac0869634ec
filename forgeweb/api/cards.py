"""The card with which a ticket was last read. It stands in for one that an approval leaves out.

An approval overrules what people have said against a change, so its caller must have been shown that.
"""

from collections.abc import Mapping

from django.core.cache import cache

from forgeweb.models import ApiToken
from tickets.models import Ticket

KEPT_SECONDS = 7 * 86400
ANY_TOKEN = "any"


def remember(ticket: Ticket, token: ApiToken, shown: Mapping[str, object]) -> None:
    if shown["awaits"] == "approval":
        cache.set_many(dict.fromkeys((_key(ticket, token.pk), _key(ticket, ANY_TOKEN)), shown["card"]), KEPT_SECONDS)


def last_shown(ticket: Ticket, token: ApiToken) -> str:
    """Empty if nobody has questioned the change. A token that may not read relies on the reading of another."""
    pull = ticket.open_pull()
    if not (pull and (pull.objection or pull.reply or pull.refused_content == pull.content)):
        return ""
    reader = token.pk if ApiToken.Scope.READ in token.scopes.split() else ANY_TOKEN
    return str(cache.get(_key(ticket, reader), "never shown"))


def _key(ticket: Ticket, reader: object) -> str:
    return f"api-card-{ticket.pk}-{reader}"
