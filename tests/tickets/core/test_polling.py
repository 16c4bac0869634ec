from datetime import timedelta

import pytest

from tests.tickets.core.test_merge_policy import NOW, pull
from tickets.core.checks import CI
from tickets.core.lifecycle import Status
from tickets.core.polling import paced_until, seconds_to_next_look
from tickets.core.waiting import ForPerson


@pytest.mark.parametrize(
    ("facts", "seconds"),
    [
        ({"ci": CI.PENDING, "queued_at": NOW}, 1.5),
        ({"reviewed": False}, 3),
        ({"waiting": ForPerson("A person must approve it.")}, 10),
        ({}, 18),
    ],
)
def test_the_more_that_waits_on_a_pull_request_the_sooner_it_is_looked_at(facts, seconds):
    assert seconds_to_next_look(pull(**facts), Status.IN_REVIEW, 10, has_agent=True, ci_now=None) == seconds


def test_a_bots_pull_request_in_the_inbox_is_looked_at_less_often_than_an_issues():
    looks = [
        seconds_to_next_look(pull(), Status.AWAITING_APPROVAL, 10, has_agent=has_agent, ci_now=None)
        for has_agent in (True, False)
    ]
    assert looks == [10, 60]


@pytest.mark.parametrize(("unchanged_for", "seconds"), [(30, 3), (600, 20), (86400, 60)])
def test_the_longer_nothing_changes_the_less_often_it_is_looked_at(unchanged_for, seconds):
    facts, options = pull(ci=CI.PENDING, reviewed=False), {"has_agent": True, "ci_now": None}
    assert seconds_to_next_look(facts, Status.IN_REVIEW, 10, unchanged_for=unchanged_for, **options) == seconds


def test_the_pace_saves_up_little_and_never_stops_polls_for_long():
    second = timedelta(seconds=1)
    assert paced_until(NOW - 3600 * second, 15 * second, NOW) == NOW + 5 * second
    assert paced_until(NOW + second, 15 * second, NOW) == NOW + 16 * second
    assert paced_until(None, 3600 * second, NOW) == NOW + 120 * second
