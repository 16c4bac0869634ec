"""The rate limits of github.com and of gitlab.com's free plan, on Forge's own clock. Several fakes can share one."""

import time

from django.utils import timezone

MINUTE, HOUR = 60, 3600


class RateLimit:
    """Counts in fixed windows. It refuses nothing: a test looks at the counts."""

    def __init__(self):
        self.requests, self.counted = [], []  # the times of all, and of those that count against the hourly limit

    def headers(self, status):
        self.requests.append(now := timezone.now().timestamp())
        if self.counts(status):
            self.counted.append(now)
        used = sum(moment >= now - now % self.window for moment in self.counted)
        reset = round(time.time() + self.window - now % self.window)
        values = {"Limit": self.limit, "Remaining": max(self.limit - used, 0), "Reset": reset}
        return {f"{self.prefix}-{name}": value for name, value in values.items()}

    def busiest_minute(self):
        return max(sum(start <= moment < start + MINUTE for moment in self.requests) for start in self.requests)


class GitHubLimit(RateLimit):
    a_minute, an_hour = 900, 5000
    prefix, window, limit = "X-RateLimit", HOUR, an_hour

    def counts(self, status):
        return status != 304


class GitLabLimit(RateLimit):
    """Its headers show the limit by the minute alone. Git's requests count too."""

    a_minute, an_hour = 100, 5000
    prefix, window, limit = "RateLimit", MINUTE, a_minute

    def counts(self, status):
        return True
