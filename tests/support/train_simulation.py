"""The merge train's pure policy on a clock, with a CI that fails whatever holds a bad change."""

from dataclasses import dataclass, field

from tickets.core import train


@dataclass
class Simulation:
    """Changes are numbered in the order of `arrivals`, the times of their approvals. A CI run takes `ci`.

    A lone change takes one run, as its base has usually moved. A bad one leaves for its repair, and is not followed.
    """

    arrivals: list
    size: int
    fails: object  # takes the changes on the base and the riders on top of them
    ci: float = 1
    now: float = 0
    landed: dict = field(default_factory=dict)  # the time, by change
    repaired: list = field(default_factory=list)
    waiting: list = field(default_factory=list)
    alone: set = field(default_factory=set)
    suspects: set = field(default_factory=set)
    runs: int = 0
    most_in_flight: int = 0
    arrived: int = 0

    def run(self):
        while self.waiting or self.arrived < len(self.arrivals):
            if not self.waiting:
                self.now = max(self.now, self.arrivals[self.arrived])
            while self.arrived < len(self.arrivals) and self.arrivals[self.arrived] <= self.now:
                self.waiting.append(self.arrived)
                self.arrived += 1
            self.take_a_turn()
        return self

    def line(self, trains=()):
        waiting = tuple(change for change in self.waiting if change not in self.alone)
        return train.Line(self.size, waiting, tuple(change for change in waiting if change in self.suspects), trains)

    def take_a_turn(self):
        match None if self.waiting[0] in self.alone else train.next_move(self.line()):
            case None:
                self.merge_alone(self.waiting.pop(0))
            case train.Blame(change):
                self.test_apart(change)
            case train.Depart(groups):
                self.run_trains(groups)

    def merge_alone(self, change):
        self.runs, self.now = self.runs + 1, self.now + self.ci
        if self.fails(self.landed, (change,)):
            self.repaired.append(change)
        else:
            self.landed[change] = self.now

    def test_apart(self, change):
        """Its run is beside the next train's, so it costs the others no time."""
        self.runs += 1
        self.waiting.remove(change)
        self.alone.add(change)
        (self.repaired if self.fails(self.landed, (change,)) else self.waiting).append(change)

    def run_trains(self, groups):
        self.suspects = set(self.line().suspects)
        self.runs, self.now = self.runs + len(groups), self.now + self.ci
        self.most_in_flight = max(self.most_in_flight, len(groups))
        green = []
        for riders in groups:
            if self.fails(self.landed, riders):
                self.suspects = train.narrowed(self.suspects, riders)
            else:
                green.append(train.Train(len(green), riders, is_green=True))
        if green:
            for change in green[train.next_move(self.line(tuple(green))).train].riders:
                self.landed[change] = self.now
                self.waiting.remove(change)

    @property
    def waits(self):
        return [at - self.arrivals[change] for change, at in self.landed.items()]


def with_bad(changes):
    return lambda base, riders: not set(changes).isdisjoint(riders)
