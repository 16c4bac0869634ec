"""Whose turn it is to merge: the front of each queue, or a merge train ahead of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import assert_never

from tickets.core import merge_policy, train
from tickets.core.checks import CI
from tickets.core.merge_policy import Ask, Decision, Disband, Queue, SetApart, Wait
from tickets.core.snapshot import OpenPull

FORMING = "the merge train that is being put together"


def in_order(pulls: Sequence[OpenPull]) -> list[OpenPull]:
    """Those that are in a queue, first to last. Trains are not."""
    queued = ((merge_policy.queue_position(pull.facts), pull.id, pull) for pull in pulls if not pull.riders)
    return [pull for *_, pull in sorted(entry for entry in queued if entry[0])]


def line_of(pulls: Sequence[OpenPull], size: int, trains: Sequence[OpenPull] = ()) -> train.Line:
    """`pulls` are under review, for one base."""
    waiting = [pull for pull in in_order(pulls) if merge_policy.may_ride(pull.facts)]
    return train.Line(
        size=size,
        waiting=tuple(pull.id for pull in waiting),
        suspects=tuple(pull.id for pull in waiting if pull.facts.suspected),
        trains=tuple(train.Train(t.id, tuple(rider for rider, _ in t.riders), t.facts.ci is CI.GREEN) for t in trains),
    )


@dataclass
class Turns:
    """`pulls` are under review. `stopped` are trains that are blocked, and `merging` have a merge under way."""

    pulls: Sequence[OpenPull]
    stopped: Sequence[OpenPull]
    merging: Sequence[OpenPull]
    ahead: dict[int, str] = field(default_factory=dict)  # by pull request, the name of what it waits for
    riding: set[int] = field(default_factory=set)
    orders: dict[int, Decision] = field(default_factory=dict)  # these replace the merge policy's decisions
    landing: list[OpenPull] = field(default_factory=list)  # trains whose merge is due or under way
    departures: list[int] = field(default_factory=list)  # the projects whose trains are to be put together

    def __post_init__(self) -> None:
        trains = [pull for pull in [*self.pulls, *self.stopped] if pull.riders]
        self.landing += [pull for pull in self.merging if pull.riders]
        self.seat_riders(trains)
        queued = [pull for pull in in_order(self.pulls) if pull.id not in self.riding]
        # A merge under way stays at the front whatever has changed, which keeps merges serial.
        fronts = {queue: pull for pull in [*queued[::-1], *self.merging] for queue in pull.facts.queues}
        names = {queue: front.facts.name for queue, front in fronts.items()}
        for queue in {pull.facts.queues[0] for pull in self.pulls if pull.riders or pull.facts.rules.train_size > 1}:
            own = [pull for pull in trains if pull.facts.queues[0] == queue]
            self.ahead |= {pull.id: "another merge train" for pull in own}
            if not any(map(self.lets_others_pass, own)) and (name := self.run_trains(queue, own, fronts.get(queue))):
                names[queue] = name
                fronts.pop(queue, None)
        for pull in self.pulls:
            others = [names[queue] for queue in pull.facts.queues if queue in names and fronts.get(queue) is not pull]
            if others and not pull.riders:
                self.ahead.setdefault(pull.id, others[0])

    def seat_riders(self, trains: list[OpenPull]) -> None:
        """A stale train is disbanded. Any other keeps its riders out of the queue."""
        fit = {(pull.id, pull.head) for pull in self.pulls if merge_policy.may_ride(pull.facts)}
        for pull in sorted(trains, key=lambda pull: len(pull.riders)):
            if self.is_left_to_people(pull):  # whatever its CI says, or another train would pass over their word
                self.orders[pull.id] = Ask(pull.facts.owner_reason) if _is_objected_to(pull) else Wait(pull.facts.hold)
            elif why := _why_stale(pull, fit):
                self.orders[pull.id] = Disband(why)
                continue
            aboard = [rider for rider, _ in fit.intersection(pull.riders)]
            stop = ", which waits for a person" if self.is_left_to_people(pull) else ""
            self.ahead |= dict.fromkeys(aboard, pull.facts.name + stop)
            self.riding.update(aboard)

    def is_left_to_people(self, pull: OpenPull) -> bool:
        return pull in self.stopped or bool(pull.facts.hold) or _is_objected_to(pull)

    def lets_others_pass(self, pull: OpenPull) -> bool:
        """A train that waits for something outside does, so that an undo or the fix of a red base can merge."""
        facts = pull.facts
        is_overdue = facts.ci is CI.PENDING and facts.ci_waits_used > 0
        return self.is_left_to_people(pull) or bool(facts.red_base) or facts.ci_needs_person or is_overdue

    def run_trains(self, queue: Queue, trains: Collection[OpenPull], front: OpenPull | None) -> str:
        """Names the train that has the base now, if one does."""
        if front and (front in self.merging or front.facts.urgent):
            self.ahead |= {pull.id: front.facts.name for pull in trains}
            return ""
        if not (trains or (front and merge_policy.may_ride(front.facts))):
            return ""
        pulls = [pull for pull in self.pulls if pull.facts.queues == (queue,)]
        by_id = {pull.id: pull for pull in pulls}
        # A train that is red or stale ends in this tick, and the next one decides without it.
        if ending := next((pull for pull in trains if pull.id in self.orders or pull.facts.ci is CI.RED), None):
            return ending.facts.name
        match move := train.next_move(line_of(pulls, pulls[0].facts.rules.train_size, list(trains))):
            case None:
                return ""
            case train.Depart():
                self.departures.append(queue[0])
                return FORMING
            case train.Blame(rider):
                self.orders[rider] = SetApart()
                return FORMING
            case train.Land(chosen):
                del self.ahead[chosen]
                self.landing.append(by_id[chosen])
                return by_id[chosen].facts.name
            case train.AwaitCI(longest):
                return by_id[longest].facts.name
            case _:
                assert_never(move)

    def decide(self, pull: OpenPull) -> Decision:
        ahead, is_riding = self.ahead.get(pull.id, ""), pull.id in self.riding
        return self.orders.get(pull.id) or merge_policy.decide(pull.facts, ahead, is_riding=is_riding)


def _is_objected_to(pull: OpenPull) -> bool:
    return bool(pull.facts.owner_reason) and not pull.facts.approved


def _why_stale(pull: OpenPull, fit: set[tuple[int, str]]) -> str:
    if not pull.is_as_built:
        return "Somebody pushed to it, so another train takes its changes. Their commits stay on its branch."
    if pull.facts.update_due:
        return "The settings for commits have changed, so another train takes its changes."
    return "" if fit.issuperset(pull.riders) else "One of its changes is no longer as it boarded. The others go on."
