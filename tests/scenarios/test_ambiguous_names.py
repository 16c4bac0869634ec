"""A tag can have a branch's name, and git then prefers the tag."""

import pytest

from tests.support.git import git
from tests.support.world import APPROVE, does, rejects

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local", "gitea")]


@pytest.mark.parametrize("method", ["rebase", "squash", "merge"])
def test_tags_named_like_the_base_and_the_branch_change_nothing(world, method):
    site, tags = world.site, ("refs/tags/main", "refs/tags/feat/1")
    tagged = git(site.scratch, "rev-parse", "HEAD")
    for tag in tags:
        site.publish(f"{tagged}:{tag}", "owner")
    site.push("main", {"later": "text"})

    world.start(merge_method=method)
    assert world.project.base == "main"
    n = world.issue(develop=[does(), does("echo x > src/x", "fix: x")], review=[rejects("x"), APPROVE])
    ticket = world.settles(n, "merged")

    assert {"later", "src/f1.sh", "src/x"} <= set(site.files("refs/heads/main"))
    assert ticket.pulls.get().merge_sha == site.git("rev-parse", "refs/heads/main")
    assert site.branches() == ["main"]
    assert [site.git("rev-parse", tag) for tag in tags] == [tagged, tagged]
