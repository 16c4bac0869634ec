"""Which rows of the outbox go next, and what becomes of them. Call these inside `locked()`."""

import logging
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import F, Q, Sum
from django.utils import timezone

from tickets.core.steps import backoff_seconds
from tickets.models import Notification, Preferences
from tickets.notify.channels.base import ChannelError, Destination

log = logging.getLogger(__name__)

TEST = Notification.Topic.TEST
TRIES_BEFORE_YIELDING = 10  # a message that is always refused then lets the next one try
TRIES_BEFORE_SLOWING = 60
SLOW_RETRY_SECONDS = 600
KEEP_FINISHED = timedelta(days=7)


def claim(key: str) -> list[Notification]:
    """A destination's next notification, or those of its digest. The retry is set now, in case the sender dies."""
    waiting = Notification.objects.waiting().filter(destination=key)
    rows = list(waiting.filter(topic=TEST)[:1])
    if not rows:
        if quiet_until := Preferences.load().quiet_until(timezone.now()):
            waiting.update(held=True, due_at=quiet_until)
            return []
        rows = list(waiting.order_by(F("tries") / TRIES_BEFORE_YIELDING, "id")[:1])
    if rows:
        waiting.filter(pk=rows[0].pk).update(tries=F("tries") + 1)
        rows = list(waiting.filter(held=True)) if rows[0].held else rows
        _back_off(key)
    return rows


def record_result(destination: Destination, rows: list[Notification], error: ChannelError | None) -> None:
    now = timezone.now()
    tried = Notification.objects.filter(pk__in=[row.pk for row in rows])
    tried.update(tried_at=now, error=str(error or ""))
    if not error or error.permanent or rows[0].topic == TEST:
        tried.update(due_at=None)
    if error and str(error) != rows[0].error:
        log.warning("A notification to %s was not sent. %s", destination.label, error)
    if error and not error.permanent:
        _back_off(destination.key)
        return
    Notification.objects.waiting().filter(destination=destination.key).update(due_at=now, tries=0)
    if error:
        destination.retire()


def delete_old() -> None:
    now = timezone.now()
    finished = Q(due_at=None, tried_at__lt=now - KEEP_FINISHED)
    Notification.objects.filter(finished | Q(created_at__lt=now - timedelta(days=settings.FORGE_KEEP_DAYS))).delete()


def _back_off(key: str) -> None:
    """Delays all of a destination's notifications, so that a long queue sends a dead service no extra requests."""
    waiting = Notification.objects.waiting().filter(destination=key)
    retry_at = _retry_at(waiting.aggregate(tries=Sum("tries"))["tries"] or 1)
    waiting.filter(due_at__lt=retry_at).exclude(topic=TEST, tries=0).update(due_at=retry_at)


def _retry_at(tries: int) -> datetime:
    seconds = SLOW_RETRY_SECONDS if tries > TRIES_BEFORE_SLOWING else backoff_seconds(tries)
    return timezone.now() + timedelta(seconds=seconds)
