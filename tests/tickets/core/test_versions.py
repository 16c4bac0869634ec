import pytest

from tickets.core.versions import Version, entry_of, next_version, notes


def entries(*messages):
    return [entry for message in messages if (entry := entry_of("a1b2c3d4e5", message))]


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (["fix: a", "docs: b"], "1.9.4"),
        (["chore(deps): bump a"], "1.9.4"),
        (["Bump left-pad from 1.0.0 to 1.0.1"], "1.9.4"),
        (["fix: a", "Feat(cart): b"], "1.10.0"),
        (["refactor!: a"], "2.0.0"),
        (["fix: a\n\nBREAKING CHANGE: b is gone"], "2.0.0"),
    ],
)
def test_the_largest_change_decides_the_version(messages, expected):
    assert str(next_version(Version.parse("v1.9.3"), entries(*messages))) == expected


def test_notes_put_breaking_changes_first_and_leave_chores_out():
    written = notes(entries("fix: a", "chore: b", "wip", "feat(api)!: c", 'Revert "feat: d"'))
    assert written.split("\n\n") == [
        *("### Breaking changes", "- api: c (a1b2c3d4)"),
        *("### Fixes", "- a (a1b2c3d4)"),
        *("### Reverts", "- feat: d (a1b2c3d4)"),
    ]


def test_where_commits_are_plain_each_is_a_change_and_makes_a_patch():
    entries = [entry_of("a" * 40, subject, is_plain=True) for subject in ("SHOP-1: Add it", "Basket: show it", "ci: x")]
    assert entries[2] is None and next_version(Version(1, 2, 3), entries[:2]) == Version(1, 2, 4)
    assert notes(entries[:2]) == "### Changes\n\n- SHOP-1: Add it (aaaaaaaa)\n- Basket: show it (aaaaaaaa)"
