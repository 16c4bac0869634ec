"""A merge is undone through CI and the queue, with no agent."""

import pytest

from forgeweb import signin
from forgeweb.views.signin import BACKEND
from tests.support.world import APPROVE, does, rejects
from tickets.errors import Refused
from tickets.owner import actions
from tickets.owner.reverts import revert

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.prepared("merged")
def test_a_merge_is_undone_and_its_issue_reopens_in_the_backlog(world, n):
    world.site.push("main", {"LATER": "later\n"})
    world.set(merge="ask")
    world.owner(revert, n, "It broke the printer.")
    with pytest.raises(Refused, match="is being undone"):
        world.owner(revert, n, "")
    world.settles(n, "backlog")
    world.idle(4)

    assert world.site.files() == ["LATER", "check.sh", "src/base.sh", "tests/test_base.sh"]
    assert world.ticket(n).status == "backlog" and not world.site.is_closed(n) and not world.site.labels(n)
    assert "It broke the printer." in world.site.bot_comments(n)[-1] and world.roles(n) == ["develop", "review"]


@pytest.mark.hosts("local")
@pytest.mark.parametrize("method", ["rebase", "squash", "merge", "by hand"])
def test_all_of_a_change_is_undone_however_it_was_merged(world, client, method):
    world.start(**{"merge": "ask"} if method == "by hand" else {"merge_method": method})
    n = world.issue(develop=[does(), does("echo x > src/x"), does()], review=[rejects("x"), APPROVE])
    if method == "by hand":
        world.settles(n, "awaiting_approval")
        world.site.merge_by_hand(world.pull(n).number)
    world.settles(n, "merged")
    client.force_login(signin.owner(), BACKEND)
    assert f"/t/app/{n}/?undo" in client.get("/activity/").text
    assert "Cancel the undo" in client.post(f"/t/app/{n}/do/revert/", {"text": "Too soon."}, follow=True).text
    world.settles(n, "backlog")
    assert world.site.files() == ["check.sh", "src/base.sh", "tests/test_base.sh"]

    world.set(merge="auto")
    world.owner(actions.start, n)
    world.settles(n, "merged")
    assert "Too soon." in world.prompts("develop", n)[2] and "src/x" not in world.site.files()


@pytest.mark.hosts("local")
@pytest.mark.prepared("merged")
@pytest.mark.postgresql
def test_a_revert_that_conflicts_says_so_and_changes_nothing(world, n):
    world.site.push("main", {"src/f1.sh": "echo 1 # changed\n"})
    with pytest.raises(Refused, match=r"conflicts .* src/f1\.sh"):
        world.owner(revert, n, "")
    assert world.ticket(n).status == "merged" and world.site.branches() == ["main"] and len(world.site.pulls()) == 1


@pytest.mark.hosts("local")
@pytest.mark.prepared("merged")
def test_a_red_revert_is_given_up_and_can_be_asked_for_again(world, n):
    world.site.push("main", {"tests/test_needs.sh": "sh src/f1.sh\n"})
    world.owner(revert, n, "")
    assert "undo has ended" in world.settles(n, "merged").reason
    assert world.site.pulls()[-1].state == "closed" and world.roles(n) == ["develop", "review"]

    world.site.push("main", {"tests/test_needs.sh": None})
    world.site.reopen(n)
    world.settles(n, "backlog")
    world.owner(revert, n, "")
    world.settles(n, "backlog")
    assert "src/f1.sh" not in world.site.files()
