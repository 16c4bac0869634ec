from collections.abc import Iterator
from contextlib import contextmanager

from agents.git.runner import GitError
from tickets.hosts.base import HostError


class Refused(Exception):
    """What the owner asked for cannot be done. The message is one line, with the cause and the remedy."""


class Invalid(Refused):
    """What was typed is at fault, whatever the state of things."""


class Unknown(Refused):
    """What was named does not exist."""


class TooOften(Refused):
    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds  # until it would be done


class NothingToDo(Refused):
    """Worth telling an owner who asked, and nobody otherwise."""


def check_seen(seen: str | None, now: object, what: object) -> None:
    """A page says what it showed, and its action is refused if that is no longer so. A command says nothing."""
    if seen and seen != str(now):
        raise Refused(f"{what} has changed since you saw it. Look at it again.")


@contextmanager
def refusing() -> Iterator[None]:
    """For an owner who is waiting: what the host or git said is the answer."""
    try:
        yield
    except (HostError, GitError) as error:
        raise Refused(str(error)) from error
