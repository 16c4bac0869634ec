"""Fills the outbox, and tells the scheduler and the Settings page what is in it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Min, Q
from django.utils import timezone

from tickets.errors import Refused
from tickets.models import Event, Notification, Preferences, locked
from tickets.models.scheduling import contained
from tickets.notify.channels.registry import destinations
from tickets.notify.message import INBOX, Topic, topic_of, wording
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
    if created and not raw and instance.new_status and instance.ticket:
        withdraw(instance.ticket.get_absolute_url())
    if created and not raw and (topic := topic_of(instance)):
        with contained("Queueing a notification"):
            if Preferences.load().wants(topic):
                text = wording(instance, topic)
                rows = (Notification(destination=key, topic=topic, **text) for key in destinations())
                Notification.objects.bulk_create(rows)


def withdraw(path: str) -> None:
    """That page no longer asks what it did, so a request that is held back or has failed to go out is dropped."""
    asking = Notification.objects.waiting().filter(path=path, topic__in=(Topic.APPROVAL, Topic.BLOCKED))
    with contained("Withdrawing a notification"):
        asking.filter(Q(held=True) | ~Q(error="") | Q(due_at__gt=timezone.now(), tries=0)).delete()


def queue_test(key: str = "") -> int:
    """Queues a test for one destination or all, and returns how many. It ignores quiet hours, and is tried once."""
    with locked():
        if not (chosen := [destination for known, destination in destinations().items() if key in ("", known)]):
            raise Refused("There is nowhere to send it. Add a channel, or turn on push on this device.")
        for destination in chosen:  # get_or_create, so that a double tap sends one test
            body = f"Notifications reach you here.{destination.number and f' This is channel {destination.number}.'}"
            text = {"title": "Test from Forge", "body": body, "path": INBOX}
            Notification.objects.waiting().get_or_create(destination=destination.key, topic=Topic.TEST, defaults=text)
        task_queue.ask_for_tick()
    return len(chosen)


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
