import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.train_simulation import Simulation, with_bad
from tickets.core.train import LONGEST, MOST_IN_FLIGHT, AwaitCI, Blame, Depart, Land, Line, Train, narrowed, next_move

sizes = st.integers(1, LONGEST)
arrivals = st.lists(st.floats(0, 10), min_size=1, max_size=60).map(sorted)


@pytest.mark.parametrize(
    ("line", "move"),
    [
        (Line(8, (1,)), None),
        (Line(1, (1, 2, 3)), None),
        (Line(8, (1, 2)), Depart(((1, 2),))),
        (Line(2, (3, 1, 2)), Depart(((3, 1),))),
        (Line(8, (1, 2, 3), (1, 2, 3)), Depart(((1,), (1, 2)))),
        (Line(8, (1, 2, 3), (1, 2)), Depart(((1,), (2, 3), (1, 3)))),
        (Line(8, (1, 2, 3), (2,)), Blame(2)),
        (Line(8, (1, 2, 3), trains=(Train(7, (1,), True), Train(8, (1, 2)))), AwaitCI(8)),
        (Line(8, (1, 2, 3), trains=(Train(7, (1,)), Train(8, (1, 2), True))), Land(8)),
        (Line(8, (1, 2, 3), trains=(Train(7, (2, 3), True), Train(8, (1, 3), True))), Land(8)),
        (Line(1, (1, 2), trains=(Train(7, (1, 2), True),)), Land(7)),
    ],
)
def test_the_next_move(line, move):
    assert next_move(line) == move


def test_only_a_red_train_within_the_suspects_narrows_them():
    assert narrowed((), (1, 2, 3)) == {1, 2, 3}
    assert narrowed((1, 2, 3), (1, 2)) == {1, 2}
    assert narrowed((1, 2), (1, 2, 3)) == narrowed((1, 2), (2, 4)) == {1, 2}


@given(sizes, st.lists(st.integers(), unique=True, max_size=80), st.data())
def test_trains_are_few_short_distinct_and_in_the_order_of_the_queue(size, waiting, data):
    suspects = data.draw(st.sets(st.sampled_from(waiting))) if waiting else set()
    move = next_move(Line(size, tuple(waiting), tuple(change for change in waiting if change in suspects)))
    groups = move.groups if isinstance(move, Depart) else ()
    assert len(set(groups)) == len(groups) <= MOST_IN_FLIGHT
    assert bool(groups) == (size > 1 and len(waiting) > 1 and len(suspects) != 1)
    for riders in groups:
        assert 0 < len(riders) <= size and list(riders) == [change for change in waiting if change in riders]


@given(arrivals, sizes, st.sets(st.integers(0, 59)))
def test_each_good_change_lands_and_only_the_bad_are_repaired(times, size, bad):
    day = Simulation(times, size, with_bad(bad)).run()
    assert sorted(day.repaired) == sorted(bad & set(range(len(times))))
    assert sorted([*day.landed, *day.repaired]) == list(range(len(times)))
    assert day.most_in_flight <= MOST_IN_FLIGHT


@given(arrivals, sizes, st.randoms(use_true_random=True))
def test_it_comes_to_an_end_whatever_ci_says(times, size, random):
    day = Simulation(times, size, lambda base, riders: random.random() < 0.6).run()
    assert sorted([*day.landed, *day.repaired]) == list(range(len(times)))


@given(st.sets(st.integers(0, 15), min_size=2, max_size=2))
def test_of_two_changes_that_clash_one_is_repaired(pair):
    day = Simulation([0] * 16, 16, lambda base, riders: pair <= {*base, *riders}).run()
    assert len(day.repaired) == 1 and set(day.repaired) < pair and len(day.landed) == 15


@pytest.mark.parametrize("bad", range(16))
def test_fifteen_changes_land_in_three_waits_beside_a_bad_one(bad):
    day = Simulation([0] * 16, 16, with_bad({bad})).run()
    assert max(day.waits) <= 3 and day.runs <= 12
