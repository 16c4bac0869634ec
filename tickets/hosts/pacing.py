"""Prices each request in seconds without polling, from the host's rate-limit headers."""

from collections.abc import Mapping
from datetime import datetime

SHARE = 1 / 3  # of a limit. The rest is for bursts of work, and for the other tools of the token's user
HOUR, MINUTE = 3600, 60
HEAD_START = 1 / 6  # of its hour, by which Forge may run ahead of its share of GitHub's limit
GITHUB_REQUESTS_A_MINUTE = 900  # its secondary limit, which no header shows


class RequestMeter:
    """Adds up the prices. A host that sends no such headers charges nothing."""

    def __init__(self) -> None:
        self._seconds = 0.0

    def take(self) -> float:
        """The sum since the last call."""
        seconds, self._seconds = self._seconds, 0.0
        return seconds

    def charge(self, status: int, headers: Mapping[str, str], now: datetime) -> None:
        if hourly := _quota(headers, "x-ratelimit", now):
            limit, remaining, seconds_left = hourly
            self._seconds += MINUTE / GITHUB_REQUESTS_A_MINUTE / SHARE
            is_ahead = limit - remaining > limit * SHARE * (1 - seconds_left / HOUR + HEAD_START)
            if is_ahead and status != 304:  # an unchanged reply is free of the hourly limit
                self._seconds += _price(HOUR, *hourly)
        elif by_the_minute := _quota(headers, "ratelimit", now):  # GitLab's
            self._seconds += _price(MINUTE, *by_the_minute)


def _price(window: float, limit: int, remaining: int, seconds_left: float) -> float:
    """A request costs more once little is left, whoever has used it up."""
    return max(window / max(limit, 1), seconds_left / max(remaining, 1)) / SHARE


def _quota(headers: Mapping[str, str], prefix: str, now: datetime) -> tuple[int, int, float] | None:
    limit, remaining, reset = (headers.get(f"{prefix}-{name}", "") for name in ("limit", "remaining", "reset"))
    if not (limit.isdecimal() and remaining.isdecimal() and reset.isdecimal()):
        return None
    return int(limit), int(remaining), max(int(reset) - now.timestamp(), 0)
