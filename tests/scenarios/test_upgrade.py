"""A job that was queued before an upgrade names its task and its step by the strings of that release."""

import pkgutil

import pytest

from tickets.models import Job

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local"), pytest.mark.quick_on("local")]


@pytest.mark.postgresql
def test_jobs_that_the_release_queued_still_run(world):
    n = world.start().issue()
    for step in ("develop", "check", "review", "merge", "release"):
        job = world.until_due(step, n)
        pkgutil.resolve_name("tickets.tasks.run_step")(job.pk)
        assert not Job.objects.filter(pk=job.pk).exists()

    assert world.ticket(n).status == "merged" and not world.worktree(n).exists()
    assert world.roles(n) == ["develop", "review"]
