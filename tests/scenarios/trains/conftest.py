import pytest

from tickets.owner import actions


@pytest.fixture
def approved(world, openings, tmp_path):
    """Makes tickets whose approvals come at one moment. `scripts` has the developer's runs for each."""

    def make(count=3, scripts=(), **settings):
        if scripts:
            world.start(merge="ask")
            tickets = [world.reaches(n, "awaiting_approval").number for n in [world.issue(develop=s) for s in scripts]]
        else:
            tickets = openings.play(f"{count}_awaiting_approval", world, tmp_path)
        world.set(**{"merge_train": 8} | settings)
        for n in tickets:
            world.owner(actions.approve, n)
        return tickets

    return make
