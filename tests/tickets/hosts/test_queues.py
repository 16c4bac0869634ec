"""GitHub's merge queue and GitLab's merge train."""

import pytest

from tickets.hosts.base import Enqueued, Merged, NeedsPerson, PullState
from tickets.hosts.queues import MOST_DROPS

pytestmark = pytest.mark.hosts("github", "gitlab")


@pytest.fixture(autouse=True)
def queue(site):
    site.require_queue()


def test_enqueued_is_not_merged_until_the_queue_says_so(site, host, pull, merge):
    assert not host.pull(pull.number).enqueued
    assert merge() == merge() == Enqueued()
    assert host.pull(pull.number).enqueued
    assert "src/one.sh" not in site.files()

    site.merge_from_queue(pull.number)
    merged = host.pull(pull.number)
    assert (merged.state, merged.enqueued) == (PullState.MERGED, False)
    assert merge() == Merged(site.git("rev-parse", "main"))


def test_what_the_queue_keeps_dropping_goes_to_a_person_whatever_is_pushed(site, host, pull, merge):
    for attempt in range(MOST_DROPS):
        assert merge() == Enqueued()
        site.drop_from_queue(pull.number)
        assert not host.pull(pull.number).enqueued
        site.push("feat/1", {"again": str(attempt)})
    held = merge()
    assert isinstance(held, NeedsPerson)
    assert "dropped it 3 times" in held.reason
    assert site.queued() == []


def test_what_was_taken_out_by_hand_stays_out_until_the_next_push(site, host, pull, merge):
    assert merge() == Enqueued()
    for _ in range(2):
        host.dequeue(pull.number)
    assert site.queued() == []
    assert isinstance(merge(), NeedsPerson)
    site.push("feat/1", {"mended": "yes"})
    assert merge() == Enqueued()


def test_a_required_review_comes_before_the_queue(site, pull, merge):
    site.protect(approvals=1)
    assert isinstance(merge(), NeedsPerson)
    site.approve(pull.number)
    assert merge() == Enqueued()
