import pytest

from tests.tickets.core.test_merge_policy import NOW, pull
from tickets.core.checks import CI
from tickets.core.lifecycle import Status
from tickets.core.polling import seconds_to_next_look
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
    assert seconds_to_next_look(pull(**facts), Status.IN_REVIEW, 10, has_issue=True, ci_now=None) == seconds


def test_a_bots_pull_request_in_the_inbox_is_looked_at_less_often_than_an_issues():
    looks = [
        seconds_to_next_look(pull(), Status.AWAITING_APPROVAL, 10, has_issue=has_issue, ci_now=None)
        for has_issue in (True, False)
    ]
    assert looks == [10, 60]
