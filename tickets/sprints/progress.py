from collections.abc import Iterable

from tickets.core.snapshot import Hold
from tickets.models import Ticket


def holds(tickets: Iterable[Ticket]) -> dict[int, Hold]:
    return {}


def after_move(ticket: Ticket) -> None:
    pass
