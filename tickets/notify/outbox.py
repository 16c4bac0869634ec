"""Fills the outbox, and tells the scheduler and the Settings page what is in it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Min

from tickets.errors import Refused
from tickets.models import Event, Notification, Preferences, locked
from tickets.models.scheduling import contained
from tickets.notify.channels.registry import destinations
from tickets.notify.message import INBOX, topic_of, wording
from tickets.runtime import task_queue


@dataclass(frozen=True)
class DestinationStatus:
    """A destination as Settings shows it. It holds no secret."""

    key: str
    label: str
    removable: bool  # not when it comes from FORGE_NOTIFY_URLS
    waiting: int
    sent_at: datetime | None
    error: str  # the last try's error


def announce(instance: Event, created: bool, raw: bool, **signal: Any) -> None:
    """Receives each saved Event, inside the transaction that writes it."""
    if created and not raw and (topic := topic_of(instance)):
        with contained("Queueing a notification"):
            if Preferences.load().wants(topic):
                text = wording(instance, topic)
                rows = (Notification(destination=key, topic=topic, **text) for key in destinations())
                Notification.objects.bulk_create(rows)


def queue_test(key: str = "") -> int:
    """Queues a test for one destination or all, and returns how many. It ignores quiet hours, and is tried once."""
    text = {"title": "Test from Forge", "body": "Notifications reach you here.", "path": INBOX}
    with locked():
        keys = [known for known in destinations() if key in ("", known)]
        if not keys:
            raise Refused("There is nowhere to send it. Add a channel, or turn on push on this device.")
        for known in keys:  # get_or_create, so that a double tap sends one test
            Notification.objects.waiting().get_or_create(
                destination=known, topic=Notification.Topic.TEST, defaults=text
            )
        task_queue.ask_for_tick()
    return len(keys)


def health() -> list[DestinationStatus]:
    found = []
    for key, destination in destinations().items():
        rows = Notification.objects.filter(destination=key)
        tried = rows.exclude(tried_at=None).order_by("-tried_at")
        sent_at = tried.filter(error="").values_list("tried_at", flat=True).first()
        error = tried.values_list("error", flat=True).first() or ""
        found.append(
            DestinationStatus(key, destination.label, destination.removable, rows.waiting().count(), sent_at, error)
        )
    return found


def remove_destination(key: str) -> None:
    with locked():
        if destination := destinations().get(key):
            if not destination.removable:
                raise Refused(f"{destination.label} comes from FORGE_NOTIFY_URLS. Remove it there, and restart Forge.")
            destination.remove()
            Notification.objects.filter(destination=key).delete()


def due_at() -> datetime | None:
    """When there is next a message or a heartbeat to send."""
    message = Notification.objects.waiting().aggregate(at=Min("due_at"))["at"]
    heartbeat = Preferences.objects.values_list("heartbeat_at", flat=True).first()
    return min(filter(None, [message, heartbeat]), default=None)
