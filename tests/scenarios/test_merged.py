"""A ticket is merged when its change is on the base, whatever the host says."""

from dataclasses import replace

import pytest

from tests.support.git import git
from tests.support.world import asks, does
from tickets.engine import runner, scheduler
from tickets.errors import Refused
from tickets.hosts.base import Merged, Unavailable
from tickets.hosts.local import Local
from tickets.owner import actions
from tickets.owner.reverts import revert

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
SAMPLE = ["check.sh", "src/base.sh", "tests/test_base.sh"]


@pytest.mark.parametrize("shell", ["rm OLD", r"printf '\0ours' > OLD"])
def test_a_conflict_with_the_owners_commit_is_not_taken_for_a_merge(world, shell):
    world.site.push("main", {"OLD": "\0old"})
    (world.site.folder / "OLD").write_text("\0edited")
    n = world.start().issue(develop=[does(shell), asks("Which?")])
    world.until(lambda: "uncommitted work" in world.ticket(n).reason)
    git(world.site.folder, "commit", "-qam", "chore: edit")
    world.settles(n, "blocked")
    assert not world.site.is_closed(n) and f"feat/{n}" in world.site.branches()


def test_a_hosts_word_is_not_enough(world, monkeypatch):
    n = world.start().issue(develop=[does(), does("true")])
    with monkeypatch.context() as lying:
        truth = Local.pull
        lying.setattr(Local, "merge", lambda *_: Merged(world.site.git("rev-parse", "main")))
        world.until(lambda: "does not have its change" in world.ticket(n).error)
        lying.setattr(Local, "pull", lambda *call: replace(truth(*call), state=truth(*call).state.MERGED))
        assert "does not have its change" in world.settles(n, "blocked").reason
    assert not world.site.is_closed(n) and f"feat/{n}" in world.site.branches()

    world.owner(actions.retry, n)
    world.lands(n)


@pytest.mark.prepared("awaiting_approval")
def test_a_branch_that_is_reset_to_its_base_has_not_merged(world, n):
    git(world.site.folder, "branch", "-f", f"feat/{n}", "main")
    assert "does not have its change" in world.settles(n, "blocked").reason


def test_a_merge_behind_an_error_is_found_under_later_commits(world, monkeypatch):
    def merges_and_fails(host, number, head, *rest):
        git(world.site.folder, "merge", "-q", "--squash", head)
        git(world.site.folder, "commit", "-qm", "feat: squashed")
        world.site.push("main", {"src/f1.sh": "echo 1 # changed\n"})
        raise Unavailable("502")

    monkeypatch.setattr(Local, "merge", merges_and_fails)
    n = world.start().issue()
    assert "answered with an error" in world.settles(n, "merged").reason
    assert world.ticket(n).pulls.get().merge_sha == world.site.git("rev-parse", "main~1")


@pytest.mark.prepared("awaiting_approval")
def test_a_change_that_the_owner_squashed_by_hand_has_merged(world, n):
    squash_by_hand(world, n)
    git(world.site.folder, "branch", "-qD", f"feat/{n}")
    world.settles(n, "merged")


@pytest.mark.prepared("merge_due")
@pytest.mark.postgresql
def test_the_branch_stays_if_the_merge_has_left_the_base_again(world, n):
    runner.run(world.until_due("merge", n).pk)
    git(world.site.folder, "reset", "-q", "--hard", "HEAD~1")
    world.settles(n, "merged")
    assert f"feat/{n}" in world.site.branches() and "was kept" in world.events(n)


@pytest.mark.hosts("local", "gitea", "github", "gitlab")
@pytest.mark.prepared("awaiting_approval")
@pytest.mark.postgresql
def test_an_undo_takes_out_a_commit_that_was_pushed_and_merged_unseen(world, n):
    world.site.push(f"feat/{n}", {"late": "late\n"})
    world.site.merge_by_hand(world.pull(n).number)
    world.site.close(n)
    world.settles(n, "merged")
    world.owner(revert, n, "")
    world.settles(n, "backlog")
    assert world.site.files() == SAMPLE


@pytest.mark.prepared("awaiting_approval")
def test_an_undo_is_refused_when_what_was_merged_was_rewritten_unseen(world, n):
    rewritten = {"src/f1.sh": "echo one\n", "tests/test_f1.sh": "true\n", "late": "late\n"}
    world.site.push(f"feat/{n}", rewritten, start="main", force=True)
    world.site.merge_by_hand(world.pull(n).number)
    world.settles(n, "merged")
    with pytest.raises(Refused, match="only a part"):
        world.owner(revert, n, "")


@pytest.mark.hosts("local", "gitea")
@pytest.mark.prepared("merged")
@pytest.mark.postgresql
def test_an_undo_that_was_cancelled_never_merges(world, n):
    world.owner(revert, n, "First.")
    world.owner(actions.cancel, n)
    world.site.push("main", {"LATER": "later\n"})  # within one second, the two undos would be the same commit
    world.owner(revert, n, "Second.")
    scheduler.tick()
    assert "Second." in world.settles(n, "backlog").reason
    world.idle(4)
    assert [pull.state for pull in world.site.pulls()] == ["merged", "closed", "merged"]
    assert world.ticket(n).status == "backlog" and not world.ticket(n).pulls.filter(state="open")


@pytest.mark.prepared("awaiting_approval")
def test_an_approval_does_not_outlast_a_cancel(world, n):
    world.script(n, develop=[does(), does("true")])
    for action in (actions.approve, actions.cancel, actions.start):
        world.owner(action, n)
    world.until(lambda: world.roles(n).count("develop") == 2)
    world.settles(n, "awaiting_approval")


def squash_by_hand(world, n):
    git(world.site.folder, "merge", "-q", "--squash", f"feat/{n}")
    git(world.site.folder, "commit", "-qm", "feat: by hand")


@pytest.mark.parametrize("move", ["branch -f feat/1 main", "merge -q -X ours --no-edit feat/1"])
def test_the_owners_own_edit_of_the_same_file_is_not_the_change(world, move):
    world.site.push("main", {"NOTES": "one\n"})
    n = world.start(merge="ask").issue(develop=[does("echo ticket > NOTES")])
    world.settles(n, "awaiting_approval")
    world.site.push("main", {"NOTES": "owner\n"})
    git(world.site.folder, *move.split())
    assert "does not have its change" in world.settles(n, "blocked").reason


@pytest.mark.prepared("awaiting_approval")
def test_a_change_that_the_owner_amended_and_merged_unseen_has_merged(world, n):
    git(world.site.folder, "merge", "-q", "--ff-only", f"feat/{n}")
    (world.site.folder / "src/f1.sh").write_text("echo 1 # reworded\n")
    git(world.site.folder, "commit", "-qa", "--amend", "--no-edit")
    git(world.site.folder, "branch", "-f", f"feat/{n}", "main")
    world.settles(n, "merged")


@pytest.mark.prepared("awaiting_approval")
def test_a_change_that_was_tried_on_the_base_and_taken_off_again_still_lands(world, n):
    squash_by_hand(world, n)
    git(world.site.folder, "revert", "--no-edit", "HEAD")
    world.owner(actions.approve, n)
    world.lands(n)
    assert "src/f1.sh" in world.site.files()


@pytest.mark.prepared("awaiting_approval")
def test_an_undo_takes_out_a_commit_that_was_pushed_and_squashed_unseen(world, n):
    world.site.push(f"feat/{n}", {"late": "late\n"})
    squash_by_hand(world, n)
    world.site.close_pull(world.pull(n).number)
    world.settles(n, "merged")
    world.owner(revert, n, "")
    world.settles(n, "backlog")
    assert world.site.files() == SAMPLE


@pytest.mark.prepared("awaiting_approval")
def test_an_undo_is_refused_when_a_squash_holds_commits_that_forge_never_saw(world, n):
    world.site.push(f"feat/{n}", {"late": "late\n"})
    squash_by_hand(world, n)
    git(world.site.folder, "branch", "-qD", f"feat/{n}")
    world.settles(n, "merged")
    with pytest.raises(Refused, match="only a part"):
        world.owner(revert, n, "")
