"""Forge stays within a host's rate limit, and sits out its lag."""

import pytest
from django.utils import timezone

from tests.support.rate_limits import GitLabLimit
from tickets.models import Project

pytestmark = pytest.mark.django_db(transaction=True)


def about_the_pull(world, seconds):
    world.site.proxy.requests.clear()
    world.idle(seconds)
    return [path for _, path in world.site.proxy.requests if "/issues" not in path and not path.endswith("requests")]


@pytest.mark.hosts("gitlab")
@pytest.mark.parametrize("waits_for", ["ci", "the owner"])
def test_an_unchanged_merge_request_is_looked_at_alone(world, waits_for):
    world.ci_runs = lambda branch: waits_for != "ci"
    n = world.start(merge="ask").issue()
    world.reaches(n, "in_review")
    if waits_for == "ci":
        world.site.set_status(world.pull(n).head, "test", "running")
    world.idle(20)
    world.wait(600)
    world.idle(1)
    asked = about_the_pull(world, 60)
    assert set(asked) == {"/api/v4/projects/group%2Fteam%2Fapp/merge_requests/1"} and len(asked) <= 10

    if waits_for == "ci":
        world.site.set_status(world.pull(n).head, "test", "success")
    world.site.comment_on_pull(1, "Not on a Friday")
    world.idle(25)
    assert world.ticket(n).status == "awaiting_approval" and world.ticket(n).notes.exists()


@pytest.mark.hosts("gitlab")
@pytest.mark.postgresql
def test_projects_that_share_a_user_share_its_pace(world):
    world.site.fake.rate_limit = limit = GitLabLimit()
    world.start(poll_seconds=1)
    twin = {name: getattr(world.project, name) for name in ("host", "token", "login", "base", "poll_seconds")}
    Project.objects.create(name="twin", source=f"{world.project.source}/", **twin)
    world.idle(60)
    limit.requests.clear()
    began = timezone.now()
    world.idle(60)
    minutes = (timezone.now() - began).total_seconds() / 60  # real time passes too, and more of it on a busy machine
    assert 25 <= len(limit.requests) / minutes <= 40
    assert len(set(Project.objects.values_list("paced_until"))) == 1
    assert not Project.objects.filter(synced_to=None).exists()


@pytest.mark.hosts("gitlab")
def test_a_branch_that_gitlab_sees_late_costs_the_ticket_nothing(world):
    n = world.start().issue()
    world.site.fake.unseen_branches.add(f"feat/{n}")
    world.until(lambda: (ticket := world.ticket(n)) and ticket.failures > 6)
    world.site.fake.unseen_branches.clear()
    world.lands(n)
    assert world.roles(n) == ["develop", "review"]


@pytest.mark.hosts("gitlab")
def test_a_branch_that_is_really_gone_is_pushed_again(world):
    n = world.start().issue()
    world.site.fake.unseen_branches.add(f"feat/{n}")
    world.until(lambda: (ticket := world.ticket(n)) and ticket.failures)
    world.site.git("update-ref", "-d", f"refs/heads/feat/{n}")
    world.site.fake.unseen_branches.clear()
    world.lands(n)
    assert "Somebody deleted" in world.events(n) and world.roles(n) == ["develop", "review"]
