"""The landing check: what lands is what was judged, under today's settings and the ticket's present text."""

import os

import pytest

from agents.git.clone import Clone, RemoteDown
from agents.worktrees.worktree import Worktree
from tests.support.git import git
from tests.support.world import APPROVE, FEATURE, asks, does, rejects
from tickets.engine import runner
from tickets.errors import Refused
from tickets.models import PullRequest, Ticket
from tickets.owner import actions, overrides

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
TOKEN = "ghp_" + "Zq7" * 12
LINES = "".join(f"line {number}\n" for number in range(20))


def drop_last_commit(world):
    if world.site.kind == "local":
        git(world.site.folder, "reset", "-q", "--hard", "HEAD~1")
    else:
        git(world.site.scratch, "push", "-qf", world.site.remote("owner"), "HEAD~1:refs/heads/main")


def approve_and_land(world, n):
    world.owner(actions.approve, n)
    world.lands(n)


@pytest.mark.hosts("local", "gitea")
@pytest.mark.parametrize("method", ["rebase", "merge"])
def test_a_commit_that_was_taken_off_the_base_stays_off(world, method):
    oops = world.site.push("main", {"oops": "must not ship\n"})
    n = world.start(merge="ask", merge_method=method).issue()
    world.settles(n, "awaiting_approval")
    drop_last_commit(world)
    approve_and_land(world, n)
    assert oops not in world.site.git("rev-list", "main") and "oops" not in world.site.files()
    assert world.roles(n) == ["develop", "review"]


def test_it_stays_off_beside_a_persons_commit_and_a_conflict(world):
    oops = world.site.push("main", {"oops": "must not ship\n"})
    runs = [does(f"{FEATURE}; echo ours > NOTES"), does("echo both > NOTES")]
    n = world.start(merge="ask", merge_method="merge").issue(develop=runs)
    world.settles(n, "awaiting_approval")
    drop_last_commit(world)
    world.site.push("main", {"NOTES": "theirs\n"})
    world.site.push(f"feat/{n}", {"late": "late\n"}, "chore: late", user="colleague")
    world.set(merge="auto")
    world.lands(n)
    assert oops not in world.site.git("rev-list", "main") and "oops" not in world.site.files()
    assert world.site.git("log", "--format=%an", "main", "--", "late") == "Colleague"


@pytest.mark.parametrize("while_it_is", ["parked", "about to be pushed"])
def test_it_is_never_pushed_again_with_unpublished_work(world, while_it_is):
    oops = world.site.push("main", {"oops": "must not ship\n"})
    world.start(merge="ask", sandbox_paths=f"{world.folder}:rw,{world.site.folder}:rw")
    if while_it_is == "parked":
        n = world.issue(develop=[asks("Which?", FEATURE), does()])
        world.settles(n, "blocked")
        drop_last_commit(world)
        world.owner(actions.answer, n, "This.")
    else:
        n = world.issue(develop=[does(f"{FEATURE}; git -C {world.site.folder} reset -q --hard HEAD~1")])
    world.settles(n, "awaiting_approval")
    assert oops not in world.site.git("rev-list", f"feat/{n}") and "oops" not in world.site.files(f"feat/{n}")


@pytest.mark.prepared("awaiting_approval")
def test_a_base_with_a_new_history_gets_the_change_alone(world, n):
    git(world.site.folder, "commit", "-q", "--amend", "-m", "chore: a new root")
    approve_and_land(world, n)
    assert world.site.git("log", "--format=%s", "main").splitlines() == [f"feat: add f{n}", "chore: a new root"]


@pytest.mark.postgresql
def test_a_branch_with_an_unrelated_history_is_named_as_such(world):
    n = world.start().issue()
    orphan = git(world.site.folder, "commit-tree", "-m", "orphan", "main^{tree}")
    git(world.site.folder, "branch", f"feat/{n}", orphan)
    world.settles(n, "blocked")
    world.owner(actions.retry, n)
    world.until(lambda: "unrelated histories" in world.ticket(n).error)


def test_an_update_that_follows_a_rename_is_judged_again(world):
    world.site.push("main", {"lib/text": LINES})
    n = world.start(protected_paths="vault/").issue(develop=[does("echo more >> lib/text")])
    job = world.until_due("merge", n)
    world.site.push("main", {"lib/text": None, "vault/text": LINES})
    runner.run(job.pk)
    assert "vault/text" in world.settles(n, "awaiting_approval").reason
    assert "vault/text" in world.prompts("review", n)[1] and "more" not in world.site.git("show", "main:vault/text")


def test_an_update_that_only_shifts_its_lines_keeps_the_verdict(world):
    world.site.push("main", {"text": LINES})
    n = world.start(merge="ask").issue(develop=[does("echo more >> text")])
    world.settles(n, "awaiting_approval")
    world.site.push("main", {"text": f"first\n{LINES}"})
    approve_and_land(world, n)
    assert world.roles(n) == ["develop", "review"]


@pytest.mark.parametrize("setting", [{"protected_paths": "src/"}, {"max_diff_lines": 1}])
@pytest.mark.prepared("merge_due")
def test_a_setting_that_came_after_the_review_counts(world, n, setting):
    world.set(**setting)
    assert "f1.sh" in world.settles(n, "awaiting_approval").reason
    approve_and_land(world, n)


def test_a_proof_that_was_required_after_the_review_is_run(world):
    n = world.start().issue(develop=[does("echo words > README"), asks("How?")])
    world.until_due("merge", n)
    world.set(proof="require", test_command="sh check.sh")
    world.settles(n, "blocked")
    assert "README" not in world.site.files() and "needs a test" in world.prompts("develop", n)[1]


@pytest.mark.hosts("local", "gitea")
@pytest.mark.prepared("merge_due")
@pytest.mark.postgresql
def test_a_criterion_that_came_after_the_review_is_reviewed(world, n):
    world.script(n, develop=[does(), asks("How?")], review=[APPROVE, rejects("No French")])
    job = world.until_due("merge", n)
    world.site.edit(n, "Goal: add a feature.\n\n- [ ] It speaks French")
    runner.run(job.pk)
    world.settles(n, "blocked")
    assert "It speaks French" in world.prompts("review", n)[1] and f"src/f{n}.sh" not in world.site.files()


def test_an_approval_is_for_the_text_that_the_owner_saw_and_a_ticked_box_is_no_edit(world):
    n = world.start(merge="ask").issue(body="- [ ] It works")
    card = world.settles(n, "awaiting_approval").pulls.get().card_digest
    world.owner(overrides.edit, n, {"body": "- [ ] It works\n- [ ] It is quick"})
    world.until(lambda: world.roles(n).count("review") == 2)
    world.reaches(n, "awaiting_approval")
    with pytest.raises(Refused, match="text has changed"):
        world.owner(actions.approve, n, card=card)

    world.owner(actions.approve, n, card=world.ticket(n).pulls.get().card_digest)
    world.site.edit(n, "- [x] It works\r\n- [X] It is quick\r\n")
    world.lands(n)
    assert world.roles(n).count("review") == 2


def test_a_folder_that_was_split_by_renames_is_a_conflict(world):
    world.site.push("main", {f"lib/{name}": LINES.replace("line", name) for name in "abcd"})
    n = world.start().issue(develop=[does("echo new > lib/new"), does("true")])
    job = world.until_due("merge", n)
    moved = {f"{'one' if name < 'c' else 'two'}/{name}": LINES.replace("line", name) for name in "abcd"}
    world.site.push("main", {**dict.fromkeys(f"lib/{name}" for name in "abcd"), **moved})
    runner.run(job.pk)
    assert "could not merge lib" in world.settles(n, "awaiting_approval").reason
    assert world.ticket(n).conflict_fixes_used == 1


@pytest.mark.parametrize(("repair", "status"), [("true", "awaiting_approval"), (r"printf '\0both' > logo", "merged")])
def test_a_binary_conflict_needs_the_owner_unless_the_agent_resolves_it(world, repair, status):
    world.site.push("main", {"logo": "\0old"})
    n = world.start().issue(develop=[does(rf"{FEATURE}; printf '\0ours' > logo"), does(repair)])
    job = world.until_due("merge", n)
    world.site.push("main", {"logo": "\0theirs"})
    runner.run(job.pk)
    assert ("could not merge logo" in world.settles(n, status).reason) == (status != "merged")


def test_markers_are_found_in_a_file_whose_name_is_not_utf_8(world):
    runs = [does(rf"""{FEATURE}; echo ours > "$(printf 'caf\351')" """), does("true"), asks("Which side?")]
    n = world.start().issue(develop=runs)
    job = world.until_due("merge", n)
    world.site.push("main", {os.fsdecode(b"caf\xe9"): "theirs\n"})
    runner.run(job.pk)
    world.settles(n, "blocked")
    assert r"Conflict markers are left in caf\xe9" in world.prompts("develop", n)[2]


def test_markers_are_found_in_a_file_that_the_agent_then_renames(world):
    runs = [does(f"{FEATURE}; echo ours > NOTES"), does("mv NOTES NEWS"), asks("Which side?")]
    n = world.start().issue(develop=runs)
    job = world.until_due("merge", n)
    world.site.push("main", {"NOTES": "theirs\n"})
    runner.run(job.pk)
    world.settles(n, "blocked")
    assert "Conflict markers are left in NEWS" in world.prompts("develop", n)[2]


@pytest.mark.postgresql
def test_no_name_hides_a_file_from_the_reviewer(world):
    world.site.push("main", {"old-name": LINES})
    n = world.start().issue(develop=[does("echo 'steal()' | tee x.min.js > deploy.lock; mv old-name new-name")])
    world.lands(n)
    prompt = world.prompts("review", n)[0]
    assert prompt.count("+steal()") == 2 and "rename from old-name" in prompt
    assert world.ticket(n).pulls.get().files.get(path="new-name").old_path == "old-name"


def test_a_file_that_is_too_large_to_show_goes_to_the_owner_by_name(world):
    n = world.start().issue(develop=[does(f"{FEATURE}; seq 400000 | tr -d '\\n' > x.min.js")])
    assert "x.min.js" in world.settles(n, "awaiting_approval").reason


@pytest.mark.parametrize(
    ("shell", "name"), [(": > tests/test_base.sh", "test_base.sh"), ("echo : > check.sh", "check.sh")]
)
def test_a_change_that_weakens_its_own_checks_needs_the_owner(world, shell, name):
    n = world.start().issue(develop=[does(f"{FEATURE}; {shell}")])
    assert name in world.settles(n, "awaiting_approval").reason


@pytest.mark.parametrize("is_removed", [False, True])
@pytest.mark.prepared("awaiting_approval")
def test_a_persons_commits_are_scanned_for_secrets(world, n, is_removed):
    assert world.settles(n, "awaiting_approval").pulls.get().scan == "clean"
    world.site.push(f"feat/{n}", {"config": f"key = {TOKEN}\n"})
    if is_removed:
        world.site.push(f"feat/{n}", {"config": None})
    world.set(merge="auto")
    world.until(lambda: world.roles(n).count("review") == 2)

    assert "GitHub Token in config" in world.settles(n, "awaiting_approval").reason
    assert "none found" not in world.pull(n).body + world.prompts("review", n)[1]
    assert TOKEN not in world.pull(n).body + world.events(n)


def then_fails(method, error):
    def call(*args, **kwargs):
        method(*args, **kwargs)
        raise error

    return call


@pytest.mark.prepared("merge_due")
def test_a_dropped_commit_stays_out_when_the_reply_to_an_update_was_lost(world, n, monkeypatch):
    job = world.until_due("merge", n)
    world.site.push("main", {"oops": "must not ship\n"})
    with monkeypatch.context() as patch:
        patch.setattr(Clone, "push", then_fails(Clone.push, RemoteDown("The reply was lost.")))
        runner.run(job.pk)
    drop_last_commit(world)
    world.lands(n)
    assert not world.site.git("log", "main", "--", "oops")


def test_a_dropped_commit_stays_out_after_a_crash_while_the_work_moved_onto_it(world, monkeypatch):
    n = world.start().issue(develop=[asks("Which?", FEATURE), does()])
    world.settles(n, "blocked")
    world.site.push("main", {"oops": "must not ship\n"})
    world.owner(actions.answer, n, "This.")
    with monkeypatch.context() as patch:
        patch.setattr(Worktree, "replace", then_fails(Worktree.replace, OSError("killed")))
        world.until(lambda: "killed" in world.ticket(n).error)
    drop_last_commit(world)
    world.lands(n)
    assert "oops" not in world.site.files()


@pytest.mark.postgresql
def test_a_dropped_commit_stays_out_of_work_that_format_1_parked(world):
    world.site.push("main", {"oops": "must not ship\n"})
    n = world.start().issue(develop=[asks("Which?", FEATURE), does()])
    world.settles(n, "blocked")
    Ticket.objects.update(fork="", next_fork="")
    drop_last_commit(world)
    world.owner(actions.answer, n, "This.")
    world.lands(n)
    assert "oops" not in world.site.files()


@pytest.mark.postgresql
def test_a_conflict_with_a_dropped_commit_needs_the_owner(world):
    world.site.push("main", {"plan": "must not ship\n"})
    n = world.start().issue(develop=[does(f"{FEATURE}; echo more >> plan"), does("echo again >> plan")])
    job = world.until_due("merge", n)
    drop_last_commit(world)
    runner.run(job.pk)
    assert "could not merge plan" in world.settles(n, "awaiting_approval").reason
    assert all("plan were taken off main" in world.prompts(role, n)[-1] for role in ("develop", "review"))


def test_the_bases_next_edit_does_not_pass_for_the_resolution_of_a_binary_conflict(world):
    world.site.push("main", {"logo": "\0old"})
    n = world.start().issue(develop=[does(rf"{FEATURE}; printf '\0ours' > logo"), asks("Which?"), does("true")])
    job = world.until_due("merge", n)
    world.site.push("main", {"logo": "\0theirs"})
    runner.run(job.pk)
    world.settles(n, "blocked")
    world.site.push("main", {"logo": "\0theirs again"})
    world.owner(actions.retry, n)
    assert "could not merge logo" in world.settles(n, "awaiting_approval").reason


@pytest.mark.prepared("awaiting_approval")
@pytest.mark.postgresql
def test_an_approval_does_not_cover_a_secret_that_format_1_never_scanned_for(world, n):
    world.site.push(f"feat/{n}", {"config": f"key = {TOKEN}\n"})
    world.until(lambda: world.roles(n).count("review") == 2)
    world.settles(n, "awaiting_approval")
    PullRequest.objects.update(scan="", owner_reason="")
    world.owner(actions.approve, n)
    assert "credential" in world.settles(n, "awaiting_approval").reason

    world.site.push("main", {"other": "x\n"})
    approve_and_land(world, n)
