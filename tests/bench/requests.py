"""Requests of ten projects with one token, with six pull requests in CI and ten awaiting approval."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from django.core.management import call_command
from django.test import override_settings

from tests.bench.figure import Figure
from tests.support import direct_launch
from tests.support.github_site import GitHubSite
from tests.support.gitlab_site import GitLabSite
from tests.support.rate_limits import HOUR, MINUTE, GitHubLimit, GitLabLimit
from tests.support.world import Clock, World
from tickets.models import Project, PullRequest

TICKETS, IN_CI, PROJECTS = 16, 6, 10
MINUTES = 15  # on Forge's clock, from when the last pull request began to wait, which is when it polls the most


def run(tickets, options):
    for site_class, limit in ((GitHubSite, GitHubLimit()), (GitLabSite, GitLabLimit())):
        call_command("flush", interactive=False, verbosity=0)
        with ExitStack() as stack:
            worlds = projects_on(site_class, stack)
            for index in range(tickets):
                open_pull(worlds[index % PROJECTS], is_in_ci=index >= tickets - IN_CI)
            for world in worlds:
                world.site.fake.rate_limit = limit
            longest_gap = watch(worlds[0])
        name, an_hour = site_class.adapter.label, len(limit.counted) * HOUR / (MINUTES * MINUTE)
        yield Figure(f"{name}, in the busiest minute", limit.busiest_minute(), at_most=limit.a_minute / 2)
        yield Figure(f"{name}, an hour", an_hour, at_most=limit.an_hour / 2)
        yield Figure(f"{name}, the longest time between two looks", longest_gap, "s")


def projects_on(site_class, stack):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="forge-bench-"))).resolve()
    (folder / "data").mkdir()
    stack.enter_context(override_settings(FORGE_HOME=folder / "data", FORGE_SANDBOX="off", FORGE_WORKTREES=IN_CI + 1))
    stack.enter_context(patch("django.utils.timezone.datetime", Clock))
    stack.enter_context(patch("agents.process.run", direct_launch.run))
    worlds = []
    for number in range(PROJECTS):
        site = site_class(folder / f"site-{number}")
        stack.enter_context(site.fake)
        worlds.append(world := World(site, folder / f"agent-{number}"))
        world.run_ci = lambda: None
        world.start(f"app-{number}", merge="ask", poll_seconds=Project().poll_seconds)
    return worlds


def open_pull(world, is_in_ci):
    n = world.issue()
    world.reaches(n, "in_review")
    fake, head = world.site.fake, world.pull(n).head
    if world.site.kind == "github":
        word = "in_progress" if is_in_ci else "success"
        fake.add_run(head, "CI", word, {"test": word})
    else:
        fake.add_job(fake.add_pipeline(head, f"feat/{n}"), "test", "running" if is_in_ci else "success")
    if not is_in_ci:
        world.settles(n, "awaiting_approval")


def watch(world):
    """Returns the longest time for which a pull request went without a look."""
    longest = 0
    for _ in range(MINUTES * MINUTE):
        world.idle(1)
        oldest = min(PullRequest.objects.values_list("seen_at", flat=True))
        longest = max(longest, (Clock.now(oldest.tzinfo) - oldest).total_seconds())
    return longest
