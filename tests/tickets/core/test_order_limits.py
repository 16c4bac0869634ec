from tickets.core.order import declared


def test_a_long_gap_and_a_list_full_of_phrases_are_each_read_once():
    assert declared("Depends on\n" + " " * 1_000_000 + "nothing") == []
    assert declared("Depends on\n" + "- #1 depends on\n" * 200 + "- #2\n" * 50_000) == [1, 2]
