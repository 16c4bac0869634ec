"""Each host's own traps in links, other people's pull requests, protection and long-lived branches."""

import json

import pytest

from tests.support.git import commit, git
from tests.support.gitea_site import GiteaSite
from tests.support.loopback import json_response
from tests.tickets.hosts.test_contract import merge_when_checked
from tickets.hosts.base import HostError, Impossible, Merged, NotFound

gitea, github, gitlab = (pytest.mark.hosts(kind) for kind in ("gitea", "github", "gitlab"))


def promotion(site):
    site.push("develop", {"one": "1"})
    return site.host().pull(site.open_pull("develop", "chore: promote"))


@gitea
def test_agit_and_fork_pull_requests_are_not_this_repositorys_branches(site, host):
    commit(site.scratch, {"one": "1"})
    git(site.scratch, "push", "-q", site.remote("outsider"), "HEAD:refs/for/main", "-o", "topic=renovate/x")
    site.api("POST", "/forks", {}, user="outsider")
    git(site.scratch, "push", "-q", site.remote("outsider").replace("/owner/", "/outsider/"), "HEAD:refs/heads/x")
    site.open_pull("outsider:x", "WIP: from a fork", user="outsider")
    expected = [(True, False), (True, True)]
    assert [(pull.is_from_fork, pull.is_draft) for pull in host.open_pulls(None)] == expected
    assert [(pull.is_from_fork, pull.is_draft) for pull in map(host.pull, (1, 2))] == expected
    site.server.call("DELETE", f"/repos/outsider/{site.name}", user="outsider")
    assert host.pull(2).is_from_fork


@gitea
def test_a_pull_request_whose_branch_was_deleted_is_still_no_forks(site, host, pull):
    site.merge_by_hand(pull.number)
    git(site.scratch, "push", "-q", site.remote("owner"), ":feat/1")
    assert not host.pull(pull.number).is_from_fork


@gitea
def test_a_migrated_pull_request_does_not_borrow_the_migrators_name(site, pull):
    def as_migrated(forward):
        data, mark = json.loads(forward().body), {"original_author": "mallory"}
        return json_response([item | mark for item in data] if isinstance(data, list) else data | mark)

    for ask in (lambda host: host.pull(pull.number), lambda host: host.open_pulls(None)[0]):
        site.proxy.once("GET", "/issues", as_migrated)
        assert ask(site.host()).author == "mallory (migrated)"


@gitea
def test_blockers_leave_out_other_repositories_and_vanish_when_turned_off(site, host, pull, tmp_path):
    other = GiteaSite(site.server, tmp_path / "other")
    blocked, blocker = site.issue(), site.issue()
    site.block(blocked, other.issue(), elsewhere=other)
    site.block(blocked, pull.number)
    site.block(blocked, blocker)
    assert host.blockers(blocked) == [blocker]
    site.api("PATCH", "", {"has_issues": True, "internal_tracker": {"enable_issue_dependencies": False}})
    assert host.blockers(blocked) == []


@gitea
def test_a_patterns_rule_is_copied_for_the_branch_and_left_alone(site, host):
    site.protect("ma*", checks=["lint"], approvals=2)
    (before,) = site.api("GET", "/branch_protections")
    host.protect("main", ["build"])
    assert host.is_strict("main", ["lint", "build"])
    rules = {rule["rule_name"]: rule for rule in site.api("GET", "/branch_protections")}
    assert (rules["ma*"], rules["main"]["required_approvals"]) == (before, 2)
    with pytest.raises(AssertionError, match="protected branch"):
        site.push("main", {"direct": "1"})


@gitea
def test_a_draft_release_is_not_taken_for_the_release(site, host):
    site.api("POST", "/releases", {"tag_name": "v1.0.0", "name": "Soon", "draft": True})
    with pytest.raises(HostError, match="draft"):
        host.create_release("v1.0.0", site.git("rev-parse", "main"), "Notes")


@github
def test_a_pull_request_whose_repository_is_gone_is_a_forks(site, host, pull):
    more = {"head": {"ref": "feat/1", "sha": pull.head, "repo": None}, "draft": True}
    site.fake.pulls[pull.number].more = more | {"user": {"login": "dependabot[bot]", "type": "Bot"}}
    (found,) = host.open_pulls(None)
    assert (found.author, found.is_from_fork, found.is_draft) == ("dependabot[bot]", True, True)


@github
def test_a_server_without_issue_dependencies_has_no_blockers(site, host):
    site.block(n := site.issue(), site.issue())
    site.proxy.answer("GET", "blocked_by", json_response({"message": "Not Found"}, 404))
    assert host.blockers(n) == []


@github
def test_a_plan_without_protection_is_named(site, host):
    site.fake.has_rulesets = False
    with pytest.raises(HostError, match="plan cannot protect main"):
        host.protect("main", ["build"])


@github
@pytest.mark.parametrize("is_protected", [True, False])
def test_only_protection_keeps_a_branch_where_github_deletes_merged_ones(site, host, is_protected):
    site.fake.settings["delete_branch_on_merge"] = True
    pull = promotion(site)
    if is_protected:
        host.protect("develop", [])
    assert host.repository().deletes_merged_branches
    assert isinstance(merge_when_checked(host, pull, "merge"), Merged)
    assert ("develop" in site.branches()) is is_protected


@github
def test_an_iteration_gives_its_open_issues(site, host):
    now = [site.issue() for _ in range(site.page_size + 2)]
    later, unplanned = site.issue(), site.issue()
    for n in now:
        site.fake.move_card(n, "In Progress" if n % 2 else "Todo", "owner")
    site.fake.move_card(later, "Todo", "owner").iteration = 1
    site.fake.move_card(unplanned, "Todo", "owner").iteration = None
    site.fake.move_card(99, "Todo", "owner").content = {"__typename": "DraftIssue"}
    site.close(now.pop())
    board = host.board("1")
    assert board.iteration("Current") == ("Sprint 2", now)
    assert board.iteration("sprint 3") == ("Sprint 3", [later])
    assert board.iteration("Sprint 1") == ("Sprint 1", [])
    with pytest.raises(NotFound, match="Sprint 2"):
        board.iteration("Sprint 9")
    site.fake.has_iterations = False
    with pytest.raises(NotFound, match="no iteration today"):
        board.iteration("current")


@gitlab
def test_a_merge_request_tells_an_import_a_lost_fork_and_a_draft(site, host, pull):
    site.fake.pulls[pull.number].more |= {"imported": True, "source_project_id": None, "draft": True}
    (found,) = host.open_pulls(None)
    assert (found.author, found.is_from_fork, found.is_draft) == ("bot (imported)", True, True)


@gitlab
def test_the_free_tier_has_no_blockers(site, host):
    site.block(n := site.issue(), site.issue())
    site.fake.is_paid = False
    assert host.blockers(n) == []


@gitlab
@pytest.mark.parametrize("is_paid", [True, False])
def test_gitlabs_default_rule_is_closed_on_every_tier_and_keeps_who_may_merge(site, host, is_paid):
    site.fake.is_paid, site.fake.settings["merge_method"] = is_paid, "merge"
    site.fake.protect("main", merge_level=30, force_push=True)
    host.protect("main", ["build"])
    assert site.fake.protected["main"] == {"merge_level": 30, "push_levels": [0], "force_push": False}
    assert site.fake.settings["merge_method"] == "rebase_merge"


@gitlab
def test_a_train_neither_squashes_nor_deletes_a_long_lived_branch(site, host):
    site.fake.settings |= {"merge_method": "merge", "squash_option": "default_on"}
    site.require_queue()
    pull = promotion(site)
    merge_when_checked(host, pull, "merge")
    site.merge_from_queue(pull.number)
    assert site.git("merge-base", "main", "develop") == pull.head


@gitlab
def test_required_squashing_refuses_a_merge_that_must_keep_history(site, host):
    pull = promotion(site)
    site.fake.pulls[pull.number].more["squash_on_merge"] = True  # as a rule of the branch makes it
    assert isinstance(merge_when_checked(host, pull, "merge"), Impossible)
    site.fake.settings["squash_option"] = "always"
    assert isinstance(merge_when_checked(host, pull, "merge"), Impossible)
