from datetime import UTC, datetime

import pytest

from tickets.hosts.pacing import RequestMeter

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def price(prefix, limit, remaining, seconds_left, status=200):
    values = {"limit": limit, "remaining": remaining, "reset": int(NOW.timestamp()) + seconds_left}
    meter = RequestMeter()
    meter.charge(status, {f"{prefix}-{name}": str(value) for name, value in values.items()}, NOW)
    return meter.take()


def test_a_host_without_such_headers_charges_nothing():
    assert price("other", 100, 0, 60) == price("ratelimit", "many", 0, 60) == 0


def test_gitlab_gets_a_third_of_its_limit_and_less_once_others_have_used_it():
    assert price("ratelimit", 100, 99, 59) == pytest.approx(1.8)
    assert price("ratelimit", 100, 10, 50) == pytest.approx(15)


def test_github_charges_for_its_hourly_limit_only_ahead_of_forges_share_and_never_for_an_unchanged_reply():
    assert price("x-ratelimit", 5000, 4900, 3500) == price("x-ratelimit", 5000, 10, 3500, 304) == pytest.approx(0.2)
    assert price("x-ratelimit", 5000, 3000, 3000) == pytest.approx(3.2)
