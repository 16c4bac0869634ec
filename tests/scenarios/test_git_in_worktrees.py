"""Agents use git as people do, and gates see what CI will see."""

import pytest

from tests.support.git import commit, git, sample_checkout
from tests.support.world import FEATURE, does
from tickets.owner import actions
from tickets.runtime import paths

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
with_and_without_a_sandbox = pytest.mark.parametrize(
    "mode", [pytest.param("confined", marks=pytest.mark.sandboxed), "unconfined"]
)
IS_CLEAN = 'test -z "$(git status --porcelain)"'


@with_and_without_a_sandbox
def test_an_agent_uses_git_and_only_its_files_are_taken(world, tmp_path, mode):
    verbs = ("stash -u", "stash pop", "restore src/base.sh", "mv check.sh c.sh", "mv c.sh check.sh", "add -A")
    verbs += ("commit -m wip", "fetch origin", "fetch origin main", "pull --rebase", "rebase origin/main")
    verbs += ("diff origin/main", "tag mine", "switch -c elsewhere", "config core.hooksPath /x")
    shell = f"set -e; {FEATURE}; echo x >> src/base.sh; " + "; ".join(f"git {verb}" for verb in verbs)
    trap = f"touch {world.folder}/ran"
    shell += f"; git config core.fsmonitor '{trap}'; ! git push origin HEAD 2>/dev/null"
    world.lands(n := world.start(dev_attempts=1).issue(develop=[does(shell)]))

    assert world.site.git("log", "--format=%s", "main").splitlines() == [f"feat: add f{n}", "chore: start"]
    assert not (world.folder / "ran").exists() and "elsewhere" not in world.site.branches()
    assert "mine" not in git(paths.clone_of(world.project).path, "for-each-ref")


@with_and_without_a_sandbox
def test_no_ticket_sees_another_ones_git_state_and_no_gate_the_agents(world, mode):
    look = '[ -z "$(git stash list; git tag; git config my.mark; ls "$(git rev-parse --git-path hooks)")" ]'
    leave = 'echo x > x; git stash -u; git tag t; git config my.mark 1; touch "$(git rev-parse --git-path hooks)/h"'
    world.start(gates=f"{look}\nsh check.sh", dev_attempts=1, gate_fixes=0)
    for n in [world.issue(develop=[does(f"set -e; {look}; {leave}; {FEATURE}")]) for _ in range(2)]:
        world.lands(n)


@pytest.mark.hosts("local", "gitea")
def test_tags_and_the_base_are_there_for_setup_the_agent_and_the_gates(world):
    git(world.site.scratch, "tag", "-am", "One", "v1.2.3")
    world.site.publish("refs/tags/v1.2.3", "owner")
    look = "git describe | grep -q ^v1.2.3 && git merge-base origin/main HEAD && git rev-parse main origin/HEAD"
    world.start(setup=look, gates=look, ci="gates", dev_attempts=1, gate_fixes=0)
    world.lands(world.issue(develop=[does(f"set -e; {look}; {FEATURE}")]))


@with_and_without_a_sandbox
def test_gates_see_the_change_committed_on_a_clean_status(world, tmp_path, mode):
    (secret := tmp_path / "a secret").write_text("KEY=1\n")
    gates = f"{IS_CLEAN}\nsh gen.sh && git diff --exit-code\n! git ls-files | xargs grep FIXME"
    world.start(gates=gates, setup="mkdir -p 'dé ps/[a]'; touch 'dé ps/[a]/b' src/built*", copy_files=f"{secret}:.env")
    world.site.push("main", {"gen.sh": "git ls-files src > INDEX\n", "INDEX": "src/base.sh\n"})
    first = f"{FEATURE}; echo '# FIXME' >> src/f$n.sh; git add src/f$n.sh; sh gen.sh"
    world.lands(n := world.issue(develop=[does(first), does()]))

    assert world.roles(n) == ["develop", "develop", "review"] and "FIXME" in world.prompts("develop", n)[1]
    assert not {".env", "dé ps/[a]/b"} & set(world.site.files())


def test_what_a_gate_leaves_behind_is_gone_when_the_gates_run_again(world):
    world.start(gates=f"{IS_CLEAN}\n[ ! -e src/schema ] || touch src/made; {IS_CLEAN}", setup="touch built")
    world.lands(n := world.issue(develop=[does(f"{FEATURE}; touch src/schema"), does("echo x > src/made")]))
    assert world.roles(n) == ["develop", "develop", "review"] and "src/made" in world.site.files()


def test_an_agent_that_stashes_or_cleans_leaves_what_setup_made(world):
    world.start(setup="mkdir deps; touch deps/a", gates="test -e deps/a", gate_fixes=0, dev_attempts=1)
    world.lands(world.issue(develop=[does(f"git clean -fd; {FEATURE}; git stash -u; git stash pop")]))
    assert "deps/a" not in world.site.files()


def test_a_gate_that_mends_files_runs_again_with_no_agent(world):
    mends = "grep -qr '{0}$' src || exit 0; sed -i 's/{0}$//' src/*; exit 1\n"
    world.site.push("main", {"spaces.sh": mends.format(" "), "marks.sh": mends.format("!")})
    world.start(gates=f"{IS_CLEAN}\nsh spaces.sh\nsh marks.sh\nsh check.sh")
    world.lands(n := world.issue(develop=[does(f"{FEATURE}; echo '# x! ' >> src/f$n.sh")]))

    assert world.site.git("show", f"main:src/f{n}.sh").endswith("# x")
    assert world.roles(n) == ["develop", "review"] and f"The gates changed src/f{n}.sh" in world.events(n)


def test_a_gate_that_changes_files_and_never_passes_goes_to_the_agent(world):
    world.start(gates="[ ! -e src/bad ] || { echo more >> src/bad; false; }")
    world.lands(n := world.issue(develop=[does(f"{FEATURE}; touch src/bad"), does("rm src/bad")]))
    assert world.roles(n) == ["develop", "develop", "review"]


@pytest.mark.parametrize(
    ("aside", "place"),
    [
        ("git stash -u", "stash^3"),
        ("git stash -u; git gc -q", "stash^3"),
        ("git add -A; git commit -m wip; git switch main", "feat/1"),
    ],
)
def test_work_that_an_agent_left_aside_is_kept_and_the_owner_told(world, aside, place):
    world.lands(n := world.start().issue(develop=[does(f"echo idea > idea; {aside}; {FEATURE}")]))
    (kept,) = paths.folder("rescued").glob("app/*/*")
    assert git(kept, "show", f"{place}:idea") == "idea" and str(kept) in world.events(n)


def test_a_rebase_that_the_agent_left_at_a_conflict_goes_back_to_it(world):
    on = "git switch -c {0} main; echo {0} > c; git add c; git commit -m {0}"
    first = f"{on.format('a')}; {on.format('b')}; git rebase a; {FEATURE}"
    world.lands(n := world.start().issue(develop=[does(first), does("echo both > c")]))
    assert "Conflict markers are left in c" in world.prompts("develop", n)[1]


def test_a_stash_brings_no_generated_file_into_the_change(world):
    world.site.push("main", {"lock": "1\n"})
    world.start(setup="echo 2 > lock", gates="touch report.xml; test ! -e src/bad")
    stash = "git stash -u; git stash pop"
    world.lands(world.issue(develop=[does(f"{FEATURE}; touch src/bad; {stash}"), does(f"{stash}; rm src/bad")]))
    assert world.site.git("show", "main:lock") == "1" and "report.xml" not in world.site.files()


def test_a_folder_that_a_gate_made_is_whole_or_gone_at_its_next_run(world):
    world.site.push("main", {".gitignore": "*.so\n"})
    install = "[ -d {0} ] || {{ mkdir -p {0}/bin; touch {0}/bin/a {0}/{1}; }}; ls {0}/bin/a {0}/{1}"
    world.start(gates=f"{install.format('one', 'b')}\n{install.format('two', 'b.so')}\ntest ! -e src/bad", gate_fixes=1)
    world.lands(n := world.issue(develop=[does(f"{FEATURE}; touch src/bad"), does("rm src/bad")]))
    assert world.roles(n) == ["develop", "develop", "review"]


@pytest.mark.sandboxed
def test_a_setup_that_updates_the_submodules_works(world, tmp_path):
    sample_checkout(tmp_path / "library")
    git(world.site.folder, "-c", "protocol.file.allow=always", "submodule", "add", "-q", tmp_path / "library", "lib")
    commit(world.site.folder, {})
    world.start(
        setup="git submodule update --init --recursive", gates=f"git submodule status | grep '^ ' && {IS_CLEAN}"
    )
    world.lands(world.issue())


def test_a_base_that_is_merged_in_does_not_look_like_the_agents_edit(world):
    n = world.start(merge="ask").issue(develop=[does(), does(f"git status -s > {world.folder}/status; {FEATURE}")])
    world.settles(n, "awaiting_approval")
    world.site.push(f"feat/{n}", {"by-a-person": ""})
    world.site.push("main", {f"src/f{n}.sh": "echo other\n", "from-the-base": ""})
    world.until(lambda: world.ticket(n).pulls.get().files.filter(path="by-a-person").exists())
    world.until(lambda: world.ticket(n).pulls.get().is_reviewed)
    world.settles(n, "awaiting_approval")
    world.owner(actions.approve, n)
    world.until((world.folder / "status").exists)
    assert "from-the-base" not in (world.folder / "status").read_text()


def test_after_a_crash_without_a_sandbox_the_worktree_is_the_owners_again(world):
    world.until_due("check", n := world.start().issue())
    (world.worktree(n) / ".git").write_text("gitdir: /the/agents\n")
    world.restart()
    assert git(world.worktree(n), "branch", "--show-current") == f"feat/{n}"


def test_the_owner_who_takes_over_does_not_meet_the_agents_git_settings(world):
    n = world.start(merge="ask").issue(develop=[does(f"{FEATURE}; git config my.mark 1")])
    world.settles(n, "awaiting_approval")
    world.owner(actions.take_over, n)
    world.until(lambda: (world.worktree(n) / f"src/f{n}.sh").exists())
    assert "my.mark" not in git(world.worktree(n), "config", "--list")
