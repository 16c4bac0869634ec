from collections import Counter
from collections.abc import Callable, Sequence

from tickets.notify.channels import apprise, webpush
from tickets.notify.channels.base import Destination

CHANNELS: list[Callable[[], Sequence[Destination]]] = [
    apprise.destinations,
    webpush.destinations,
]


def destinations() -> dict[str, Destination]:
    """Every channel's destinations, by their keys."""
    found = {destination.key: destination for channel in CHANNELS for destination in channel()}
    labels = Counter(destination.label for destination in found.values())
    for number, destination in enumerate([each for each in found.values() if labels[each.label] > 1], 1):
        destination.number, destination.label = str(number), f"{destination.label} (channel {number})"
    return found
