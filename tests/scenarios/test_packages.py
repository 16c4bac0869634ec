import pytest

from tests.support.world import does
from tickets.errors import Refused

pytestmark = pytest.mark.hosts("local")

FILES = {"packages/api/a": "a\n", "packages/web/w": "w\n", "apps/shop/s": "s\n"}


@pytest.mark.parametrize(
    ("stray", "mend", "named"),
    [
        ("echo x >> packages/web/w", "echo w > packages/web/w", "packages/web/w"),
        ("mv packages/web/w packages/api/w", "mv packages/api/w packages/web/w", "packages/web/w"),
        ("echo x > apps/shop/é", "rm apps/shop/é", "apps/shop/é"),
    ],
)
def test_a_change_to_another_package_goes_to_a_fix_run_before_any_push(world, stray, mend, named):
    world.site.push("main", FILES)
    world.start(packages="Shop: ./apps/shop/")
    runs = [does(f"echo b >> packages/api/a; echo r > ROOT; echo n > packages/NOTE; {stray}"), does(mend)]
    n = world.issue(labels=["pkg:API"], develop=runs)
    world.lands(n)
    assert f"leaves its package: {named}. " in world.prompts("develop", n)[1]
    assert world.site.git("diff", "--name-only", "main^", "main").split() == ["ROOT", "packages/NOTE", "packages/api/a"]


def test_a_packages_gate_runs_in_its_folder_and_only_when_it_changes(world):
    world.site.push("main", FILES)
    world.start(package_gates="api=test ! -e bad\nweb=test ! -e ../api/other\nnew=test -e n")
    runs = [does("touch packages/api/bad packages/api/other; mkdir packages/new; touch packages/new/m")]
    n = world.issue(develop=[*runs, does("rm packages/api/bad"), does("touch packages/new/n")])
    world.lands(n)
    _, first, second = world.prompts("develop", n)
    assert "test ! -e bad` failed" in first and "test -e n` failed" in second


def test_the_docs_pass_may_write_any_documentation_and_nothing_else(world):
    world.site.push("main", FILES)
    world.start(docs_pass="on", gates="sh check.sh\ntest ! -e packages/api/b || test -e packages/web/README.md")
    docs = does("echo New > packages/web/README.md; echo x >> packages/web/w; echo x > CLAUDE.md", "docs: more")
    n = world.issue(labels=["pkg:api"], develop=[does("touch packages/api/b")], docs=[docs])
    world.lands(n)
    assert world.roles(n) == ["develop", "docs", "review"]
    changed = world.site.git("diff", "--name-only", "main^", "main").split()
    assert changed == ["packages/api/b", "packages/web/README.md"]
    assert world.site.git("log", "-1", "--format=%s", "main") == f"feat: add f{n}"
    assert "was undone: CLAUDE.md, packages/web/w" in world.events(n)


def test_a_docs_pass_that_fails_is_left_out(world):
    n = world.start(docs_pass="on").issue(docs=["echo half > NOTES.md; exit 1"])
    world.lands(n)
    assert "NOTES.md" not in world.site.files()


@pytest.mark.parametrize("written", ["api", "api=../elsewhere", "api=/srv"])
def test_a_map_that_names_no_folder_inside_is_refused(world, written):
    with pytest.raises(Refused, match="packages="):
        world.start(packages=written)


def test_a_change_outside_every_package_runs_all_their_gates(world):
    world.site.push("main", FILES)
    n = world.start(package_gates="web=test ! -e ../../LOCK").issue(develop=[does("touch LOCK"), does("mv LOCK b")])
    world.lands(n)
    assert "LOCK` failed" in world.prompts("develop", n)[1]


@pytest.mark.postgresql
def test_the_preflight_runs_the_packages_gates(world):
    world.site.push("main", FILES)
    n = world.start(package_gates="web=false").issue()
    assert "packages/web && false" in world.until(world.project.pauses.first).reason
    assert world.roles(n) == []
