"""What every channel provides. A channel is a module with a Destination class and a line in the registry."""

from abc import ABC, abstractmethod
from functools import cached_property

from django.utils.crypto import salted_hmac

from tickets.core.text import one_line
from tickets.notify.message import Message

TIMEOUT_SECONDS = 10


class ChannelError(Exception):
    """A message was not sent. It is `permanent` when this destination will never take one.

    The owner is shown its text, which must hold no secret.
    """

    def __init__(self, message: str, *, permanent: bool = False) -> None:
        super().__init__(one_line(message, 300))
        self.permanent = permanent


class Destination(ABC):
    """One place that gets every notification."""

    def __init__(self, address: str, label: str, *, removable: bool = True) -> None:
        self.address = address  # a secret
        self.label = label  # safe to show
        self.removable = removable
        self.number = ""  # tells it from others that look the same

    @cached_property
    def key(self) -> str:
        """Identifies the destination in the outbox and in forms, without revealing its address."""
        return salted_hmac("tickets.notify.Destination", self.address, algorithm="sha256").hexdigest()[:32]

    @abstractmethod
    def send(self, message: Message) -> None:
        """Sends the message, or raises ChannelError. It runs in a thread of its own, and must not use the database."""

    @abstractmethod
    def remove(self) -> None:
        """Deletes the destination, when the owner asks."""

    def retire(self) -> None:  # noqa: B027
        """Called after a permanent failure. By default the destination stays listed, for the owner to correct."""
