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

POLL_SECONDS = 0.5
DEADLINE_SECONDS = 45  # ends a send whose answer trickles in, which no socket timeout would
HEARTBEAT = "heartbeat"

RecordResult = Callable[[ChannelError | None], None]


@dataclass(frozen=True)
class PendingSend:
    """A message or a heartbeat that a thread is sending."""

    future: Future[None]
    address: str
    record_result: RecordResult
    deadline: float

    @property
    def is_finished(self) -> bool:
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
        self.pending: dict[str, PendingSend] = {}  # by destination

    def run(self, should_stop: Callable[[], bool]) -> None:
        """Sends until nothing is due or under way. Only this thread uses the database."""
        while True:
            if not should_stop():
                self.start_messages()
                if HEARTBEAT not in self.pending and (url := heartbeat.claim()):
                    self.start(HEARTBEAT, url, partial(heartbeat.ping, url), heartbeat.record_result)
            if not self.pending:
                break
            wait([send.future for send in self.pending.values()], POLL_SECONDS, FIRST_COMPLETED)
            self.record_finished()
        with locked():
            retries.delete_old()

    def start_messages(self) -> None:
        due = Notification.objects.filter(due_at__lte=timezone.now()).exclude(destination__in=self.pending)
        if not (keys := set(due.values_list("destination", flat=True))):
            return
        with locked():
            known, site = destinations(), Installation.public_url()
            Notification.objects.filter(destination__in=keys - set(known)).delete()
            claimed = [(known[key], rows) for key in keys & set(known) if (rows := retries.claim(key))]
        for destination, rows in claimed:
            send = partial(destination.send, message_of(rows, site))
            self.start(destination.key, destination.address, send, partial(retries.record_result, destination, rows))

    def start(self, key: str, address: str, send: Callable[[], None], record_result: RecordResult) -> None:
        thread = ThreadPoolExecutor(1, "notify")
        self.pending[key] = PendingSend(
            thread.submit(send), address, record_result, time.monotonic() + DEADLINE_SECONDS
        )
        thread.shutdown(wait=False)

    def record_finished(self) -> None:
        for key in [key for key, send in self.pending.items() if send.is_finished]:
            send = self.pending.pop(key)
            with locked():
                send.record_result(send.error())
