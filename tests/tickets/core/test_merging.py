from datetime import timedelta
from types import SimpleNamespace

import pytest

from tickets.core import merging
from tickets.core.kinds import POLICIES
from tickets.core.lifecycle import Kind

ISSUE, BOT, RELEASE, PROMOTION = (POLICIES[Kind(name)] for name in ("issue", "dependency", "release", "promotion"))
FORGES = SimpleNamespace(is_forges=True, is_merge=False)
THEIRS = SimpleNamespace(is_forges=False, is_merge=False)
MERGE = SimpleNamespace(is_forges=False, is_merge=True)


@pytest.mark.parametrize("setting", list(merging.Method))
def test_the_projects_method_is_used_unless_history_must_be_kept(setting):
    assert merging.method_for(ISSUE, setting, [FORGES]) == setting
    assert merging.method_for(PROMOTION, setting, [THEIRS, MERGE]) == "merge"


def test_a_branch_with_a_merge_is_squashed_in_place_of_a_rebase():
    assert merging.method_for(BOT, "rebase", [THEIRS, MERGE]) == "squash"


@pytest.mark.parametrize(
    ("setting", "branch", "lands"),
    [
        ("rebase", [FORGES, THEIRS], True),
        ("rebase", [FORGES, THEIRS, FORGES], False),
        ("rebase", [FORGES, MERGE], False),
        ("merge", [FORGES, MERGE], True),
        ("squash", [FORGES, MERGE, FORGES], True),
    ],
)
def test_forges_work_lands_as_one_commit_and_a_bots_as_it_is(setting, branch, lands):
    assert merging.lands_as_it_is(ISSUE, setting, branch) is lands
    assert merging.lands_as_it_is(BOT, setting, branch)


def test_only_a_release_gets_time_to_be_rewritten_and_two_minutes_at_most():
    assert merging.may_yet_be_rewritten(RELEASE, timedelta(seconds=119), poll_seconds=60)
    assert not merging.may_yet_be_rewritten(RELEASE, timedelta(seconds=120), poll_seconds=60)
    assert not merging.may_yet_be_rewritten(ISSUE, timedelta(), poll_seconds=60)


def test_a_refused_merge_is_tried_less_and_less_often_within_bounds():
    delays = [merging.retry_delay(timedelta(seconds=waited)).total_seconds() for waited in (0, 8, 60, 9000)]
    assert delays == [0.2, 2, 15, 30]
