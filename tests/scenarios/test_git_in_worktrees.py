"""Agents use git as people do, and gates see what CI will see."""

import pytest

from tests.support.git import git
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
    verbs += ("commit -m wip", "diff origin/main", "tag mine", "switch -c elsewhere", "config core.hooksPath /x")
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


def test_work_that_an_agent_left_in_a_stash_is_kept_and_the_owner_told(world):
    world.lands(n := world.start().issue(develop=[does(f"echo idea > idea; git stash -u; {FEATURE}")]))
    (kept,) = paths.folder("rescued").glob("app/*/*/.git/refs/stash")
    assert git(None, f"--git-dir={kept.parents[1]}", "show", "stash^3:idea") == "idea"
    assert "a stash" in world.events(n)


def test_the_owner_who_takes_over_does_not_meet_the_agents_git_settings(world):
    n = world.start(merge="ask").issue(develop=[does(f"{FEATURE}; git config my.mark 1")])
    world.settles(n, "awaiting_approval")
    world.owner(actions.take_over, n)
    world.until(lambda: (world.worktree(n) / f"src/f{n}.sh").exists())
    assert "my.mark" not in git(world.worktree(n), "config", "--list")
