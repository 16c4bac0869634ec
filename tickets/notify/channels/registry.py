from collections.abc import Callable, Sequence

from tickets.notify.channels import apprise, webpush
from tickets.notify.channels.base import Destination

CHANNELS: list[Callable[[], Sequence[Destination]]] = [
    apprise.destinations,
    webpush.destinations,
]


def destinations() -> dict[str, Destination]:
    """Every channel's destinations, by their keys."""
    return {destination.key: destination for channel in CHANNELS for destination in channel()}
