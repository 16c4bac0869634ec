"""Merge trains with a bad change, a conflict or a red base."""

import pytest

from tests.scenarios.trains.helpers import all_merge, landed, riders
from tests.support.world import FEATURE, asks, does
from tickets.models import Ticket

pytestmark = pytest.mark.django_db(transaction=True)


def clashing(other):
    return [does(f"{FEATURE}; echo '[ ! -e src/f{other}.sh ]' > tests/test_only$n.sh"), asks("Which one?")]


@pytest.mark.hosts("local", "github")
@pytest.mark.postgresql
def test_a_red_train_costs_one_change_a_repair(world, approved):
    *good, bad, last = approved(scripts=[[does()], [does()], clashing(1), [does()]])
    all_merge(world, [*good, last])
    world.reaches(bad, "blocked")

    assert riders(world) == [[1, 2, 3, 4], [1, 2, 3], [1, 2], [1]] and landed(world) == [1, 2, 4]
    assert "FAILED tests/test_only3" in world.prompts("develop", bad)[1]
    assert [world.ticket(n).review_rounds_used for n in (1, 2, 3, 4)] == [0, 0, 1, 0]
    assert sorted(world.site.branches()) == ["feat/3", "main"]


@pytest.mark.hosts("local")
def test_changes_to_the_same_line_are_each_repaired_once(world, approved):
    adds_its_line = f"{FEATURE}; touch CHANGES; (grep '^f' CHANGES; echo f$n) | sort -u > new; mv new CHANGES"
    tickets = approved(scripts=[*[[does(adds_its_line)]] * 3, [does()]])
    world.set(merge="auto")
    world.until(lambda: "It conflicts with #" in world.ticket(3).reason)
    all_merge(world, tickets)

    assert riders(world)[0] == [1, 4]
    assert [world.ticket(n).conflict_fixes_used for n in tickets] == [0, 1, 1, 0]
    assert world.site.git("show", "main:CHANGES").split() == ["f1", "f2", "f3"]


@pytest.mark.hosts("local")
def test_a_conflict_waits_for_no_change_that_is_blocked(world, approved):
    writes = does(f"{FEATURE}; echo f$n > CHANGES")
    approved(scripts=[[writes], [writes, asks("How?")], [writes]])
    world.reaches(2, "blocked")
    world.until(lambda: world.ticket(3).conflict_fixes_used == 1)


@pytest.mark.hosts("local")
def test_the_fix_of_a_red_base_waits_for_no_change_that_it_conflicts_with(world, approved):
    writes = does(f"{FEATURE}; echo f$n > CHANGES")
    approved(scripts=[[writes]] * 3)
    world.reaches(2, "awaiting_approval")
    world.until(lambda: "It conflicts with #2" in world.ticket(3).reason)
    Ticket.objects.filter(number=3).update(fixes_base=True)
    world.until(lambda: world.ticket(3).conflict_fixes_used == 1)


@pytest.mark.hosts("github")
def test_a_red_base_holds_the_train_and_costs_its_riders_nothing(world, approved):
    tickets = approved(2)
    world.site.push("main", {"src/ci-only-fault": "x"})
    world.until(lambda: "which is red" in world.ticket(1).reason)
    world.idle(8)
    world.site.push("main", {"src/ci-only-fault": None})
    for n in tickets:
        world.reaches(n, "merged")
    assert riders(world) == [tickets, tickets] and [world.roles(n) for n in tickets] == [["develop", "review"]] * 2
