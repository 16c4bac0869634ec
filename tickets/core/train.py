"""The merge train's policy: which changes are tested together, which train lands, and how a bad change is found.

A change is a number here. A red train only casts suspicion: the last suspect is tested alone, as in serial merging, and
only that result buys a repair. So a flaky or outdated result costs time, and never a ticket's budget.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

MOST_IN_FLIGHT = 8  # trains of one project
LONGEST = 50

Riders = tuple[int, ...]


@dataclass(frozen=True)
class Train:
    id: int
    riders: Riders
    is_green: bool = False


@dataclass(frozen=True)
class Line:
    """The changes that wait for one base branch."""

    size: int  # the most riders of a train
    waiting: Riders  # all that may ride, in their order, those that already do included
    suspects: Riders = ()  # those of them that were in the shortest red train
    trains: tuple[Train, ...] = ()  # in CI, or green


@dataclass(frozen=True)
class Depart:
    groups: tuple[Riders, ...]  # a train for each


@dataclass(frozen=True)
class Land:
    train: int


@dataclass(frozen=True)
class Blame:
    rider: int


@dataclass(frozen=True)
class AwaitCI:
    train: int


Move = Depart | Land | Blame | AwaitCI


def next_move(line: Line) -> Move | None:
    """None is the plain path: the first change merges by itself."""
    if line.trains:  # of equally long ones, that with the earliest changes
        longest = max(line.trains, key=lambda train: (len(train.riders), [w in train.riders for w in line.waiting]))
        return Land(longest.id) if longest.is_green else AwaitCI(longest.id)
    if line.size < 2:
        return None
    if len(line.suspects) == 1:
        return Blame(line.suspects[0])
    if line.suspects:
        return Depart(_trials(line))
    return Depart((line.waiting[: line.size],)) if len(line.waiting) > 1 else None


def _trials(line: Line) -> tuple[Riders, ...]:
    """Prefixes of the suspects narrow them down. If there is room, the others save a wait by riding on each guess."""
    suspects = line.suspects[: line.size + 1]
    step = math.ceil(len(suspects) / (MOST_IN_FLIGHT + 1))
    prefixes = [suspects[:length] for length in range(step, len(suspects), step)]
    others = [rider for rider in line.waiting if rider not in line.suspects][: line.size - len(suspects) + 1]
    if (len(suspects) > 2 and not others) or len(prefixes) + len(suspects) > MOST_IN_FLIGHT:
        return tuple(prefixes)
    both = [rider for rider in line.waiting if rider in suspects or rider in others]
    guesses = (tuple(rider for rider in both if rider != guess) for guess in suspects)
    return tuple(dict.fromkeys([*prefixes, *guesses]))


def narrowed(suspects: Collection[int], red: Riders) -> set[int]:
    """The suspects after this train has turned red."""
    return set(red if not suspects or set(red) <= set(suspects) else suspects)
