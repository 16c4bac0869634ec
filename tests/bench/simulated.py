"""The merge train's policy alone, for a day's changes with a CI of 30 minutes. No figure here is measured."""

import random
from statistics import median, quantiles

from tests.bench.figure import Figure
from tests.support.train_simulation import Simulation, with_bad

TICKETS, SEED = 1000, 1
DAY, CI = 24 * 60, 30  # minutes


def run(tickets, options):
    for rate in (0.01, 0.05, 0.2):
        dice = random.Random(SEED)
        arrivals = sorted(dice.uniform(0, DAY) for _ in range(tickets))
        bad = {change for change in range(tickets) if dice.random() < rate}
        for size in (1, 8, 16, 32, 50):
            day = Simulation(arrivals, size, with_bad(bad), CI).run()
            note = f"95%: {quantiles(day.waits, n=20)[-1] / 60:.1f} h; {day.runs} CI runs; done in {day.now / 60:.0f} h"
            yield Figure(f"{rate:.0%} bad, merge_train={size}: median wait", median(day.waits) / 60, "h", note=note)
