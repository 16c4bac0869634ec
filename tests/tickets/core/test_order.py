import pytest

from tickets.core.order import cycle_through, declared, declared_elsewhere, priority_of

ISSUES = "https://example.com/o/r/issues/"


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Depends on #2", [2]),
        ("Goal.\n\nblocked BY: #2, #3 and #4.", [2, 3, 4]),
        ("**Depends on:** #7 (the schema), #8", [7, 8]),
        ("Depends on\u00a0issue #5; see also #9", [5]),
        ("Depends on:\n- #1 the schema\n- [ ] #2\n\nRelated:\n- #3", [1, 2]),
        ("### Depends on\n\n#4", [4]),
        ("Depends on #1\nBlocked by #2\nDepends on #1", [1, 2]),
        ("- Depends on #1\n- #2 is only related", [1]),
        ("Depends on #1\n\n#2 is only related", [1]),
        (f"Depends on {ISSUES}12, [#13]({ISSUES}13) and O/R#14", [12, 13, 14]),
        ("Depends on both ticket #1 for the parser and PR #2; (#3). #4 is next.", [1, 2, 3]),
        ("Depends on #1, #2,\n#3", [1, 2, 3]),
        ("Blocked by - #2", [2]),
        ("Blocked by:\n\t* #1\n\t* #2", [1, 2]),
        ("Depends on other/repo#3, or https://example.com/x/y/issues/4", []),
        ("It no longer depends on #3, and is not blocked by #4. Unblocked by #5.", []),
        ("Write `Depends on #3`, or:\n```\nBlocked by #4\n```", []),
        ("It depends on the weather, as #3 does", []),
    ],
)
def test_dependencies_are_read_as_people_write_them(text, numbers):
    assert declared(text, ISSUES) == numbers


@pytest.mark.parametrize(
    ("text", "others"),
    [
        ("Depends on api#12, owner/api#13 and #14", ["api#12", "owner/api#13"]),
        ("Depends on:\napi#12", ["api#12"]),
        ("Depends on (https://host/o/api/issues/12)", ["https://host/o/api/issues/12"]),
        ("**Depends on:** API-7", ["API-7"]),
        ("Depends on UTF-8", []),
        ("Depends on http://forge:8000/t/api/2/", ["http://forge:8000/t/api/2"]),
        ("Blocked by !12 and api!13", ["!12", "api!13"]),
        ("Depends on https://jira.example/browse/API-7.", ["https://jira.example/browse/API-7"]),
        (f"It depends on C#12, on {ISSUES}3 and on https://docs.example/3", []),
    ],
)
def test_so_are_those_of_other_repositories(text, others):
    assert declared_elsewhere(text, ISSUES) == others


def test_only_a_ticket_on_a_cycle_has_one():
    waits_for = {1: [2], 2: [9, 3], 3: [1], 4: [1], 5: [5]}
    assert [cycle_through(number, waits_for) for number in (1, 4, 5)] == [[1, 2, 3, 1], [], [5, 5]]


@pytest.mark.parametrize(
    ("labels", "priority"),
    [
        (["priority:high"], 1),
        (["Priority/Critical", "priority: low"], 2),
        (["priority::1"], 1),
        (["P0"], 2),
        (["low priority", "bug"], -1),
        (["priority:medium", "high", "p2p"], 0),
    ],
)
def test_priority_labels_count_in_their_usual_spellings(labels, priority):
    assert priority_of(labels) == priority
