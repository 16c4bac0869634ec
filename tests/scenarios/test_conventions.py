"""A repository's own rules for branches, commits, descriptions and merges."""

import pytest

from tests.support.git import git, ssh_key
from tests.support.waiting import until
from tests.support.world import FEATURE, does
from tickets.models import Event, Pause
from tickets.owner import actions, reverts

pytestmark = pytest.mark.django_db(transaction=True)
hosts = pytest.mark.hosts
TEMPLATES = {
    "local": "docs/pull_request_template.md",
    "gitea": ".gitea/PULL_REQUEST_TEMPLATE.md",
    "github": ".github/Pull_Request_Template.md",
    "gitlab": ".gitlab/merge_request_templates/Default.md",
}


@pytest.fixture
def key(tmp_path):
    return ssh_key(tmp_path / "key")


def assert_signed(world, key, commit):
    signers = key.with_name("signers")
    signers.write_text(f"* {key.with_suffix('.pub').read_text()}")
    world.site.git("-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", commit)
    trailers = world.site.git("log", "-1", "--format=%(trailers:key=Signed-off-by)", commit).strip()
    assert trailers == f"Signed-off-by: {world.project.commit_author}"


@hosts("local", "gitea")
@pytest.mark.postgresql
def test_a_branch_in_the_way_is_found_before_an_agent_is_paid(world):
    world.site.push("feat", {"x": "x"})
    n = world.start().issue()
    world.until(lambda: (ticket := world.ticket(n)) and "branch_prefix" in ticket.reason and not ticket.slot)
    world.idle(5)
    assert world.roles(n) == [] and "named feat" in Pause.objects.get().reason

    world.set(branch_prefix="bot/")
    assert world.settles(n, "merged").pulls.get().branch == f"bot/{n}"


@hosts("local")
@pytest.mark.prepared("awaiting_approval")
def test_a_ticket_keeps_the_branch_that_it_began_on(world, n):
    world.set(branch_prefix="forge-")
    world.script(n, develop=[does(f"{FEATURE}; echo more > more")])
    world.owner(actions.reject, n, "More, please")
    later = world.issue()
    world.until(lambda: "more" in world.site.files(f"feat/{n}"))
    assert world.reaches(later, "awaiting_approval").pulls.get().branch == f"forge-{later}"
    assert world.ticket(n).pulls.count() == 1


@hosts("local")
def test_work_that_was_never_pushed_moves_to_the_new_prefix_when_its_branch_cannot_be_made(world):
    n = world.start().issue(develop=[f"{FEATURE}; echo 'NEEDS-HUMAN: Go on?'", does("true")])
    world.settles(n, "blocked")
    world.site.push("feat", {"x": "x"})
    world.set(branch_prefix="bot/")
    world.owner(actions.answer, n, "Yes")
    assert world.settles(n, "merged").pulls.get().branch == f"bot/{n}" and f"src/f{n}.sh" in world.site.files()


@hosts("local", "github")
def test_plain_keeps_the_agents_subject_and_shows_it_the_bases(world):
    world.site.push("main", {"a": "a"}, "SHOP-7: Show the basket")
    n = world.start(commit_style="plain", merge_method="squash").issue(
        develop=[does(commit="WIP: SHOP-12: Add it [skip ci]")]
    )
    world.lands(n)
    assert world.site.git("log", "-1", "--format=%s", "main") == world.pull(n).title == "SHOP-12: Add it"
    [prompt] = world.prompts("develop", n)
    assert "SHOP-7: Show the basket" in prompt and "Conventional" not in prompt

    world.owner(reverts.revert, n, "No")
    world.settles(n, "backlog")
    assert world.site.git("log", "-1", "--format=%s", "main") == 'Revert "SHOP-12: Add it"'


@hosts("local")
@pytest.mark.parametrize("method", ["rebase", "squash", "merge"])
def test_every_commit_is_signed_through_an_update_a_merge_and_an_undo(world, key, method):
    start = world.site.git("rev-parse", "main")
    n = world.start(merge="ask", merge_method=method, sign_off="on", signing_key=f"{key}.pub").issue()
    world.reaches(n, "awaiting_approval")
    by_hand = world.site.push("main", {"other": "text"})
    world.owner(actions.approve, n)
    world.settles(n, "merged")
    world.owner(reverts.revert, n, "No")
    world.settles(n, "backlog")
    made = set(world.site.git("rev-list", f"{start}..main").split()) - {by_hand}
    assert len(made) == (4 if method == "merge" else 2)
    for commit in made:
        assert_signed(world, key, commit)


@hosts("local")
@pytest.mark.prepared("awaiting_approval")
@pytest.mark.parametrize(("method", "is_shared"), [("rebase", False), ("rebase", True), ("merge", True)])
def test_a_commit_from_before_the_key_is_signed_before_it_lands(world, n, key, method, is_shared):
    if is_shared:
        world.site.push(f"feat/{n}", {"theirs": "text"})
    world.set(sign_off="on", signing_key=key, merge="auto", merge_method=method)
    world.lands(n)
    assert_signed(world, key, world.site.git("log", "-1", "--format=%H", "main", "--", f"src/f{n}.sh"))


@hosts("github")
def test_a_check_that_wants_a_sign_off_is_mended_by_the_setting(world):
    world.ci_runs = lambda branch: False
    n = world.start().issue()
    world.reaches(n, "in_review")
    world.set(sign_off="on")
    world.site.set_status(world.pull(n).head, "DCO", "failure")
    world.until(lambda: "Signed-off-by" in world.site.git("log", "-1", f"feat/{n}"))
    assert world.roles(n) == ["develop", "develop"]


@hosts("local")
@pytest.mark.sandboxed
def test_the_key_is_hidden_even_in_a_folder_that_the_sandbox_shows(world):
    key = ssh_key(world.folder / "key")
    n = world.start(signing_key=key).issue(develop=[does(f"{FEATURE}; wc -c < {key} > seen")])
    world.lands(n)
    assert world.site.git("show", "main:seen") == "0"


@hosts("github")
def test_signatures_that_forge_cannot_give_stop_it_before_it_spends(world, key):
    world.site.fake.requires_signatures = True
    n = world.start(merge_method="squash").issue()
    assert "signing_key" in world.until(Pause.objects.first).reason
    world.set(signing_key=key)
    key.rename(moved := key.with_name("moved"))
    assert "There is no file" in world.until(Pause.objects.first).reason and world.roles(n) == []
    moved.rename(key)
    actions.resume(world.project, "owner")
    world.lands(n)


def test_the_developer_gets_the_bases_template_and_its_hints_stay_out_of_the_description(world):
    world.site.push("main", {TEMPLATES[world.site.kind]: "## Why\r\n<!-- Be brief -->\r\n\r\n## Tested\r\n"})
    n = world.start(merge="ask").issue(develop=[does(body="## Why\n<!-- Be brief -->\nIt lacked.\n\n## Tested\nYes")])
    world.reaches(n, "in_review")
    assert "## Why\n<!-- Be brief -->\n\n## Tested" in world.prompts("develop", n)[0]
    assert world.pull(n).body.endswith("## Why\nIt lacked.\n\n## Tested\nYes")


@hosts("local", "github")
def test_a_changelog_that_git_can_merge_costs_no_repair(world):
    world.site.push("main", {"docs/.gitattributes": "NEWS merge=union\r\n", "docs/NEWS": "# News\n"})
    world.start()
    tickets = [world.issue(develop=[does(f"{FEATURE}; echo f$n >> docs/NEWS")]) for _ in range(2)]
    for n in tickets:
        world.settles(n, "merged")
        assert world.roles(n) == ["develop", "review"]
    assert sorted(world.site.git("show", "main:docs/NEWS").splitlines()) == ["# News", "f1", "f2"]

    first = world.project.pulls.earliest("merged_at").ticket.number
    world.owner(reverts.revert, first, "No")
    assert "Its lines may stay in docs/NEWS" in world.settles(first, "backlog").reason


@hosts("local")
@pytest.mark.parametrize("whose", ["the base's driver", "the change's own rule"])
def test_no_other_merge_rule_applies(world, tmp_path, whose):
    rule = "NEWS merge=mine conflict-marker-size=3\n" if "driver" in whose else ""
    world.site.push("main", {".gitattributes": rule, "NEWS": "# News\n"})
    git(world.site.folder, "config", "merge.mine.driver", f"touch {tmp_path}/ran")
    own_rule = "" if rule else "; echo 'NEWS merge=union' > .gitattributes"
    n = world.start(merge="ask").issue(develop=[does(f"{FEATURE}; echo ours >> NEWS{own_rule}"), "cp NEWS ../seen"])
    world.reaches(n, "awaiting_approval")
    world.site.push("main", {"NEWS": "# News\ntheirs\n"})
    world.owner(actions.approve, n)
    world.until(lambda: len(world.roles(n)) > 2)
    assert "<<<<<<< " in world.worktree(n).with_name("seen").read_text() and not (tmp_path / "ran").exists()


@pytest.mark.needs("protection", "reviews")
def test_an_approval_that_forges_update_dismissed_is_asked_for_once_by_name(world):
    world.site.protect(approvals=1, dismisses=True)
    n = world.start(merge="ask").issue()
    world.reaches(n, "awaiting_approval")
    number = world.pull(n).number
    world.site.approve(number)
    world.site.push("main", {f"src/f{n}.txt": "text"})
    world.owner(actions.approve, n)
    world.until(lambda: world.site.git("rev-parse", f"feat/{n}^") == world.site.git("rev-parse", "main"))
    if world.site.kind == "gitea":  # it dismisses by itself only when the diff has changed
        review = until("it has the review", lambda: world.site.api("GET", f"/pulls/{number}/reviews"))[0]
        world.site.api("POST", f"/pulls/{number}/reviews/{review['id']}/dismissals", {"message": "Stale"})
    world.until(lambda: "colleague, who must approve again" in world.ticket(n).reason)
    world.idle(10)
    [told] = Event.objects.filter(kind=Event.Kind.TROUBLE)
    assert "colleague" in told.text
    assert sum("must approve again" in text for text in world.site.bot_comments(number, on_pull=True)) == 1

    world.site.approve(number)
    world.settles(n, "merged")


@hosts("local")
def test_a_branch_in_the_way_of_one_ticket_holds_up_no_other(world):
    world.site.push("feat/1/wip", {"x": "x"})
    first, second = world.start().issue(), world.issue()
    world.lands(second)
    assert "named feat/1/wip" in world.reaches(first, "blocked").reason and world.roles(first) == []


@hosts("local")
def test_a_branch_that_comes_in_the_way_during_the_work_costs_no_second_run(world):
    n = world.start().issue(develop=[does(f"{FEATURE}; git --git-dir={world.site.git_dir} branch feat main")])
    assert "branch_prefix" in world.until(Pause.objects.first).reason
    world.set(branch_prefix="bot/")
    assert world.settles(n, "merged").pulls.get().branch == f"bot/{n}" and world.roles(n) == ["develop", "review"]


@hosts("gitea")
def test_a_rule_on_signatures_that_the_token_cannot_read_stops_new_work_at_the_first_refusal(world):
    world.site.api("PUT", "/collaborators/bot", {"permission": "write"})
    world.site.protect(require_signed_commits=True)
    n = world.start(trusted_users="owner").issue()
    assert "signed commits" in world.reaches(n, "blocked").reason and "signed commits" in Pause.objects.get().reason
