"""What an open pull request waits for, besides its CI, its review and the owner. It waits for one thing at a time."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ForUpdate:
    """A bot or another pull request must bring it up to date, as Forge may not push to its branch."""

    reason: str


@dataclass(frozen=True)
class ForPerson:
    """The host merges it only once a person has acted there. No clock runs."""

    reason: str


@dataclass(frozen=True)
class ForHost:
    """The host said "not yet", and Forge keeps asking."""

    reason: str


Waiting = ForUpdate | ForPerson | ForHost
