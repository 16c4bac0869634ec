"""Only what was judged is merged."""

from dataclasses import replace

import pytest

from tests.support.git import git
from tests.support.world import APPROVE, FEATURE, asks, does, rejects
from tickets.engine import runner
from tickets.errors import Refused
from tickets.hosts.base import NotYet
from tickets.hosts.local import Local
from tickets.owner import actions

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]


def test_two_changes_that_are_red_together_do_not_both_land(world):
    world.start()
    for n, other in ((1, 2), (2, 1)):
        world.issue(develop=[does(f"{FEATURE}; echo '[ ! -e src/f{other}.sh ]' > tests/test_a{n}.sh"), asks("Which?")])
    world.until(lambda: {world.ticket(n).status for n in (1, 2)} == {"merged", "blocked"})
    loser = 1 if world.ticket(1).status == "blocked" else 2
    assert "FAILED" in world.prompts("develop", loser)[1] and f"src/f{loser}.sh" not in world.site.files()


@pytest.mark.parametrize(("method", "commits", "merges"), [("rebase", 2, 0), ("squash", 2, 0), ("merge", 3, 1)])
def test_each_merge_method_leaves_its_history(world, method, commits, merges):
    world.start(merge_method=method)
    world.lands(world.issue(develop=[does(), does("echo x > src/x", "fix: x")], review=[rejects("x"), APPROVE]))

    assert world.site.git("rev-list", "--count", "main") == str(commits)
    assert world.site.git("rev-list", "--count", "--merges", "main") == str(merges)
    assert (world.site.folder / "src/x").exists() and not git(world.site.folder, "status", "--porcelain")


def test_a_merge_waits_for_the_owners_uncommitted_work(world):
    mine = world.site.folder / "src/f1.sh"
    mine.write_text("mine")
    n = world.start().issue()
    world.until(lambda: "uncommitted work" in world.ticket(n).reason)
    world.idle()
    assert mine.read_text() == "mine" and not world.worktree(n).exists()

    mine.unlink()
    world.lands(n)


def test_a_branch_that_is_not_checked_out_is_moved_without_touching_the_folder(world):
    world.start()
    git(world.site.folder, "checkout", "-qb", "mine")
    world.lands(world.issue())
    assert "src/f1.sh" in world.site.files() and not (world.site.folder / "src/f1.sh").exists()


def test_the_owners_hooks_never_run(world, tmp_path):
    for hook in ("post-merge", "pre-receive", "reference-transaction"):
        path = world.site.folder / ".git/hooks" / hook
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
        path.chmod(0o755)
    world.lands(world.start().issue())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("meanwhile", ["closed", "pushed", "cancelled", "sent back", "paused"])
@pytest.mark.prepared("merge_due")
def test_the_merge_step_checks_everything_again(world, n, meanwhile):
    job = world.until_due("merge", n)
    match meanwhile:
        case "closed":
            world.site.close(n)
        case "pushed":
            world.site.push(f"feat/{n}", {"late": "late\n"})
        case "cancelled":
            world.owner(actions.cancel, n)
        case "paused":
            actions.pause(None, "owner")
        case "sent back":
            world.owner(actions.reject, n, "No.")
    runner.run(job.pk)
    assert f"src/f{n}.sh" not in world.site.files() and world.ticket(n).status != "merged"


@pytest.mark.prepared("awaiting_approval")
def test_an_approval_names_its_content_and_a_double_tap_acts_once(world, n):
    seen = world.settles(n, "awaiting_approval").pulls.get().content
    newer = world.site.push(f"feat/{n}", {"late": "late\n"})
    world.until(lambda: world.roles(n).count("review") == 2)
    world.reaches(n, "awaiting_approval")
    with pytest.raises(Refused, match="has moved"):
        world.owner(actions.approve, n, content=seen)

    for _ in range(2):
        world.owner(actions.approve, n, content=newer)
    assert world.events(n).count("Approved") == 1


@pytest.mark.prepared("awaiting_approval")
def test_the_owners_note_goes_to_the_developer_and_the_reviewer(world, n):
    world.script(n, develop=[does(), does("echo x > src/x")])
    world.owner(actions.reject, n, "Add x too.")
    world.settles(n, "awaiting_approval")
    assert "Add x too." in world.prompts("develop", n)[1] and "Add x too." in world.prompts("review", n)[1]


def test_a_push_during_a_repair_is_built_upon(world):
    n = world.start(merge="ask").issue(develop=[does(), does("echo x > src/x")], review=[rejects("x"), APPROVE])
    world.until(lambda: world.roles(n) == ["develop", "review"])
    world.site.push(f"feat/{n}", {"before": "b\n"})
    push = f"git -C {world.site.scratch} push -q origin HEAD:feat/{n}"
    git(world.site.scratch, "commit", "--allow-empty", "-qm", "chore: during the run")
    world.script(n, develop=[does(), does(f"echo x > src/x; {push}")])
    world.set(sandbox_paths=f"{world.folder}:rw,{world.site.folder.parent}:rw")
    world.settles(n, "awaiting_approval")

    subjects = world.site.git("log", "--format=%s", f"main..feat/{n}").splitlines()
    assert subjects == [f"feat: add f{n}", "chore: during the run", "chore: by a person", f"feat: add f{n}"]
    assert {"before", "src/x"} <= set(world.site.files(f"feat/{n}")) and world.roles(n).count("develop") == 2


def test_a_conflict_on_a_shared_branch_lands_in_a_straight_line(world):
    n = world.start(merge="ask").issue(develop=[does(f"{FEATURE}; echo ours > NOTES"), does("echo both > NOTES")])
    world.settles(n, "awaiting_approval")
    world.site.push(f"feat/{n}", {"late": "late\n"}, user="colleague")
    world.site.push("main", {"NOTES": "theirs\n"})
    world.set(merge="auto")
    world.lands(n)

    assert world.site.git("log", "--format=%an", "main", "--", "late") == "Colleague"
    assert world.site.git("show", "main:NOTES") == "both" and "late" in world.site.files()
    assert not world.site.git("rev-list", "--merges", "main")


@pytest.mark.prepared("awaiting_approval")
def test_a_cancelled_ticket_can_be_started_again_from_its_work(world, n):
    world.script(n, develop=[does(), does("echo x > src/x")])
    world.owner(actions.cancel, n)
    world.settles(n, "closed")
    world.owner(actions.start, n)
    world.settles(n, "awaiting_approval")

    assert [pull.state for pull in world.site.pulls()] == ["closed", "open"]
    assert {"src/x", f"src/f{n}.sh"} <= set(world.site.files(f"feat/{n}"))


@pytest.mark.hosts("gitea")
def test_ci_that_never_starts_is_replayed_once_then_blocks_without_spending_a_round(world):
    world.ci_runs = lambda branch: False
    n = world.start(ci_timeout_seconds=5, ci_waits=2).issue()
    ticket = world.settles(n, "blocked")

    assert (ticket.cause, ticket.review_rounds_used, world.roles(n)) == ("ci", 0, ["develop"])
    assert world.events(n).count("restart CI") == 1
    world.ci_runs = lambda branch: True
    world.owner(actions.retry, n)
    world.lands(n)


@pytest.mark.hosts("gitea")
def test_a_stuck_pull_request_steps_aside(world):
    world.start(merge="ask", ci_timeout_seconds=20)
    stuck, other = world.issue(), world.issue()
    for n in (stuck, other):
        world.settles(n, "awaiting_approval")
    world.site.push("main", {"OTHER": "other\n"})
    world.ci_runs = lambda branch: branch != f"feat/{stuck}"
    for n in (stuck, other):
        world.owner(actions.approve, n)
    world.idle(6)
    assert world.ticket(other).reason == f"In the merge queue, behind #{stuck}."
    world.lands(other)
    assert world.ticket(stuck).status == "in_review"


@pytest.mark.hosts("gitea")
def test_a_late_check_is_waited_for(world):
    n = world.start(ci_settle_seconds=30).issue(develop=[does(), asks("What now?")])
    world.until(lambda: (ticket := world.ticket(n)) and "late ones" in ticket.reason)
    world.site.set_status(world.pull(n).head, "ci/slow", "failure")
    world.reaches(n, "blocked")
    assert "review" not in world.roles(n)


def test_gates_that_were_added_later_run_before_the_merge(world):
    n = world.start(gates="").issue(develop=[does(), asks("Now what?")])
    world.settles(n, "awaiting_approval")
    world.set(gates="test ! -e src/f1.sh")
    world.reaches(n, "blocked")
    assert "src/f1.sh" not in world.site.files()


def test_somebody_elses_branch_of_the_same_name_is_built_upon_only_when_the_owner_says_so(world):
    theirs = world.site.push("feat/1", {"WIP": "mine\n"})
    n = world.start().issue()
    assert "exists already" in world.settles(n, "blocked").reason
    assert world.site.git("rev-parse", "feat/1") == theirs and not world.roles(n)

    world.owner(actions.retry, n)
    world.lands(n)
    assert "WIP" in world.site.files()


def test_a_new_base_never_gets_the_old_bases_commits(world):
    world.site.push("experiment", {"EXPERIMENT": "x\n"})
    n = world.start(base="experiment").issue(develop=[asks("Which?", FEATURE), does()])
    world.settles(n, "blocked")
    with pytest.raises(Refused, match="has work on experiment"):
        world.set(base="main")

    world.owner(actions.cancel, n)
    world.set(base="main")
    world.owner(actions.start, n)
    world.lands(n)
    assert "src/f1.sh" in world.site.files() and "EXPERIMENT" not in world.site.files()


def test_a_commit_that_a_person_dropped_stays_dropped(world):
    runs = [does(), does("echo x > src/x"), does("echo y > src/y")]
    n = world.start(merge="ask").issue(develop=runs)
    world.settles(n, "awaiting_approval")
    world.site.push(f"feat/{n}", {"late": "late\n"})
    world.owner(actions.reject, n, "Add x.")
    world.settles(n, "awaiting_approval")
    git(world.site.folder, "branch", "-f", "feat/1", "feat/1~1")
    world.owner(actions.reject, n, "Add y.")
    world.settles(n, "awaiting_approval")
    assert "src/y" in world.site.files("feat/1") and "src/x" not in world.site.files("feat/1")


def test_a_merge_waits_for_the_owners_rebase(world):
    n = world.start().issue()
    git(world.site.folder, "-c", "sequence.editor=echo break >>", "rebase", "-qi", "--root")
    world.until(lambda: "being rebased" in world.ticket(n).reason)
    git(world.site.folder, "rebase", "--abort")
    world.lands(n)
    assert "src/f1.sh" in world.site.files()


@pytest.mark.prepared("awaiting_approval")
def test_a_branch_that_the_owner_is_trying_out_is_waited_for(world, n):
    world.site.push("main", {"OTHER": "other\n"})
    git(world.site.folder, "checkout", "-q", "feat/1")
    world.owner(actions.approve, n)
    world.until(lambda: "Switch to another branch" in world.ticket(n).reason)
    git(world.site.folder, "checkout", "-q", "main")
    world.lands(n)


def test_a_host_that_is_stuck_on_an_old_head_gets_one_replay_and_then_blocks(world, monkeypatch):
    n = world.start(stall_seconds=3, merge="ask").issue()
    world.settles(n, "awaiting_approval")
    truth = Local.pull
    monkeypatch.setattr(Local, "pull", lambda self, number: replace(truth(self, number), head="0" * 40))
    world.owner(actions.approve, n)
    assert world.reaches(n, "blocked").cause == "stalled" and world.events(n).count("restart CI") == 1


def test_a_nul_does_not_hide_a_script_from_the_reviewer(world):
    n = world.start().issue(develop=[does(r"printf 'echo HIDDEN\n#\000\n' > src/x.sh")])
    world.lands(n)
    assert "HIDDEN" in world.prompts("review", n)[0]


@pytest.mark.hosts("github")
def test_a_flaky_job_is_run_once_more_before_a_repair_is_paid_for(world):
    world.ci_runs = lambda branch: False
    n = world.start(rerun_flaky="yes").issue(develop=[does(), asks("Why is it red?")])
    world.reaches(n, "in_review")
    world.site.run_job(world.pull(n).head, "build", passes=False)
    world.until(lambda: "in case it is flaky" in world.events(n))
    world.idle(4)
    assert world.roles(n) == ["develop"]

    world.site.run_job(world.pull(n).head, "build", passes=False)
    world.reaches(n, "blocked")
    assert world.events(n).count("in case it is flaky") == 1


@pytest.mark.hosts("local")
def test_a_pull_request_that_the_host_is_stuck_on_lets_the_others_pass(world, monkeypatch):
    merge = Local.merge
    monkeypatch.setattr(Local, "merge", lambda host, n, *rest: NotYet("checking") if n == 1 else merge(host, n, *rest))
    world.start(poll_seconds=10)
    stuck, other = world.issue(), world.issue()
    world.lands(other)
    world.until(lambda: "checking" in world.ticket(stuck).reason)
    world.wait(300)
    world.until(lambda: "same content again" in world.events(stuck))
