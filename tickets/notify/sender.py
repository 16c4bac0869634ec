"""The step that empties the outbox. Each destination is sent to in a thread, so one that hangs holds up no other."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial

from django.utils import timezone

from tickets.channel_urls.text import without_secrets
from tickets.models import Installation, Notification, locked
from tickets.notify import heartbeat, retries
from tickets.notify.channels.base import ChannelError
from tickets.notify.channels.registry import destinations
from tickets.notify.message import message_of
from tickets.runtime.context import StepContext

GLANCE_SECONDS = 0.5
DEADLINE_SECONDS = 45  # for an answer that trickles in, which no socket timeout ends
HEARTBEAT = "heartbeat"

Settle = Callable[[ChannelError | None], None]


@dataclass(frozen=True)
class Flight:
    future: Future[None]
    address: str
    settle: Settle
    deadline: float

    @property
    def is_over(self) -> bool:
        return self.future.done() or time.monotonic() > self.deadline

    def error(self) -> ChannelError | None:
        error = self.future.exception() if self.future.done() else ChannelError("It did not answer in time.")
        if error is None or isinstance(error, ChannelError):
            return error
        return ChannelError(without_secrets(repr(error), self.address))


def notify(context: StepContext) -> None:
    Sender().run(context.should_stop)


class Sender:
    def __init__(self) -> None:
        self.flights: dict[str, Flight] = {}  # by destination

    def run(self, should_stop: Callable[[], bool]) -> None:
        """Until nothing is due or under way. Only this thread uses the database."""
        while True:
            if not should_stop():
                self.start_messages()
                if HEARTBEAT not in self.flights and (url := heartbeat.claim()):
                    self.start(HEARTBEAT, url, partial(heartbeat.ping, url), heartbeat.settle)
            if not self.flights:
                break
            wait([flight.future for flight in self.flights.values()], GLANCE_SECONDS, FIRST_COMPLETED)
            self.settle()
        with locked():
            retries.forget_old()

    def start_messages(self) -> None:
        due = Notification.objects.filter(due_at__lte=timezone.now()).exclude(destination__in=self.flights)
        if not (keys := set(due.values_list("destination", flat=True))):
            return
        with locked():
            known, site = destinations(), Installation.public_url()
            Notification.objects.filter(destination__in=keys - set(known)).delete()
            claimed = [(known[key], rows) for key in keys & set(known) if (rows := retries.claim(key))]
        for destination, rows in claimed:
            send = partial(destination.send, message_of(rows, site))
            self.start(destination.key, destination.address, send, partial(retries.settle, destination, rows))

    def start(self, key: str, address: str, send: Callable[[], None], settle: Settle) -> None:
        thread = ThreadPoolExecutor(1, "notify")
        self.flights[key] = Flight(thread.submit(send), address, settle, time.monotonic() + DEADLINE_SECONDS)
        thread.shutdown(wait=False)

    def settle(self) -> None:
        for key in [key for key, flight in self.flights.items() if flight.is_over]:
            flight = self.flights.pop(key)
            with locked():
                flight.settle(flight.error())
