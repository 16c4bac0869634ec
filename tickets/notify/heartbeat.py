"""Lets an outside monitor notice a dead machine, or a Forge whose ticks have stopped."""

from datetime import timedelta

import httpx
from django.utils import timezone

from tickets.models import Preferences, Worker
from tickets.notify.channels.base import TIMEOUT_SECONDS, ChannelError

EVERY = timedelta(minutes=1)


def claim() -> str:
    """The heartbeat's URL if a ping is due, which also schedules the next ping. Otherwise empty."""
    now = timezone.now()
    due = Preferences.objects.filter(heartbeat_at__lte=now)
    if not (due.exists() and Worker.here().is_ticking):
        return ""
    due.update(heartbeat_at=now + EVERY)
    return Preferences.load().heartbeat_url


def ping(url: str) -> None:
    try:
        response = httpx.get(url, timeout=TIMEOUT_SECONDS, follow_redirects=True)
    except httpx.HTTPError as error:
        raise ChannelError(f"The monitor cannot be reached ({type(error).__name__}).") from None
    if not response.is_success:
        raise ChannelError(f"The monitor answered {response.status_code}.")


def record_result(error: ChannelError | None) -> None:
    Preferences.objects.update(heartbeat_error=str(error or ""))
