"""Gitea's own traps, against a real server."""

from dataclasses import replace

import pytest

from tests.support.git import commit, git
from tests.support.gitea_runner import Runner
from tests.support.gitea_site import GiteaSite
from tests.support.loopback import json_response
from tests.support.sites import READY
from tests.support.waiting import until
from tickets.core.checks import CI, combine
from tickets.hosts.base import HostError, Impossible, Merged, NeedsPerson, NotFound, NotYet, PullState
from tickets.hosts.gitea import Gitea

pytestmark = pytest.mark.hosts("gitea")

WORKFLOW = """\
name: CI
on: push
jobs:
  lint: {runs-on: test, steps: [run: lint]}
  unit: {runs-on: test, steps: [run: unit]}
"""


def open_pull(site, branch="feat/1", base="main"):
    site.push(branch, {"src/one.sh": "echo 1\n"})
    return site.host().open_pull(branch, base, "feat: add one", "")


def merge(site, pull, method="rebase"):
    """The first answer after Gitea's own check of the pull request."""

    def attempt():
        result = site.host().merge(pull.number, pull.head, method, "feat: add one")
        return None if "still checking" in getattr(result, "reason", "") else result

    return until("Gitea has checked the pull request", attempt)


def test_a_bot_that_is_no_admin_knows_only_the_owner_and_itself_as_writers(site):
    site.protect("main", checks=["ci/*"], up_to_date=True)
    site.api("PUT", "/collaborators/bot", {"permission": "write"})
    host = site.host()
    assert not host.repository().can_read_rights
    assert [login for login in ("Owner", "bot", "colleague", "outsider") if host.can_write(login)] == ["Owner", "bot"]
    protection = host.protection("main")
    assert (protection.required_checks, protection.up_to_date, protection.token_can_bypass) == (("ci/*",), None, False)


def test_a_token_with_only_the_two_write_scopes_works(site):
    host = site.host(site.server.new_token("bot", ["write:repository", "write:issue"]))
    repository = host.repository()
    assert (repository.can_push, repository.login) == (True, "")
    assert repository.commit_author.startswith("Forge <")
    assert host.can_write("bot")
    host.change_labels(n := site.issue(), add=["new"], remove=[])
    assert site.labels(n) == {"new"}


def test_a_missing_scope_branch_or_tracker_is_named(site):
    with pytest.raises(HostError, match="read:issue"):
        site.host(site.server.new_token("bot", ["write:repository"])).issues(None)
    with pytest.raises(NotFound, match="has no branch release/1"):
        site.host().protection("release/1")
    site.api("PATCH", "", {"has_issues": False})
    with pytest.raises(HostError, match="Turn both on"):
        site.host().repository()


def test_an_admin_can_bypass_protection_unless_the_rule_forbids_it(site):
    site.protect("ma*", checks=["ci/{build,test}"])
    protection = site.host().protection("main")
    assert protection.token_can_bypass
    site.set_status(sha := site.git("rev-parse", "main"), "ci/build", "success")
    assert combine(site.host().checks(sha), protection.required_checks) is CI.GREEN
    site.api("PATCH", "/branch_protections/ma*", {"block_admin_merge_override": True})
    assert not site.host().protection("main").token_can_bypass


def test_an_organisations_label_is_used_and_not_duplicated(site, tmp_path):
    site.server.call("POST", "/orgs", {"username": "acme"})
    site.server.call("POST", "/orgs/acme/labels", {"name": "Shared", "color": "#00aa00"})
    acme = GiteaSite(site.server, tmp_path / "acme", organisation="acme")
    host, n = acme.host(), acme.issue()
    host.change_labels(n, add=["shared"], remove=[])
    assert acme.labels(n) == {"Shared"}
    assert host.labels() == {READY, "Shared"}
    assert host.can_write("owner")
    host.change_labels(n, add=[], remove=["Shared"])
    assert acme.labels(n) == set()


def test_duplicate_labels_are_all_removed_and_a_deleted_label_is_made_again(site):
    host = site.host()
    site.create_label(READY)
    n = site.issue(labels=[READY, "working"])
    assert len(site.api("GET", f"/issues/{n}/labels")) == 3
    site.proxy.requests.clear()
    host.change_labels(n, add=["working"], remove=[READY])
    assert [method for method, _ in site.proxy.requests] == ["POST", "DELETE", "DELETE"]

    [working] = site.api("GET", f"/issues/{n}/labels")
    site.api("DELETE", f"/labels/{working['id']}")
    assert host.labelling(n, "working") is None
    host.change_labels(n, add=["working"], remove=[])
    assert site.labels(n) == {"working"}


def test_an_issue_with_open_dependencies_says_why_it_stays_open(site):
    n, blocker = site.issue(), site.issue()
    site.api("POST", f"/issues/{n}/dependencies", {"owner": "owner", "repo": site.name, "index": blocker})
    with pytest.raises(HostError, match="depends on open issues"):
        site.host().set_issue_open(n, False)


def test_lost_access_is_not_taken_for_a_deleted_issue(site):
    n = site.issue()
    site.api("PATCH", "", {"private": True})
    site.api("DELETE", "/collaborators/bot")
    with pytest.raises(HostError, match="token's access") as refusal:
        site.host().issue(n)
    assert not isinstance(refusal.value, NotFound)


def test_a_migrated_issue_does_not_borrow_the_trust_of_who_migrated_it(site):
    n, host = site.issue(), site.host()
    migrated = site.api("GET", f"/issues/{n}") | {"original_author": "colleague"}
    site.proxy.answer("GET", f"/issues/{n}$", json_response(migrated))
    assert not host.can_write(host.issue(n).author)


def test_a_renamed_repository_is_read_but_a_write_asks_for_the_new_address(site):
    n = site.issue()
    site.api("PATCH", "", {"name": f"{site.name}-renamed"})
    assert site.host().issue(n).number == n
    with pytest.raises(HostError, match=f"{site.name}-renamed"):
        site.host().comment(n, "Hello")


def test_paging_works_at_an_address_other_than_giteas_public_one(site):
    opened = [site.issue() for _ in range(site.page_size + 1)]
    direct = Gitea(f"{site.server.url}/{site.path}", site.token)
    assert [issue.number for issue in direct.issues(None).issues] == opened
    assert site.proxy.requests == []


def test_a_strangers_pull_request_with_the_same_branch_name_is_not_ours(site):
    site.api("POST", "/forks", {}, user="outsider")
    commit(site.scratch, {"theirs": "text"})
    git(site.scratch, "push", site.remote("outsider").replace("/owner/", "/outsider/"), "HEAD:refs/heads/feat/1")
    site.api("POST", "/pulls", {"head": "outsider:feat/1", "base": "main", "title": "Theirs"}, user="outsider")
    host = site.host()
    assert host.find_pull("feat/1", "main") is None
    site.host().close_pull(open_pull(site).number)
    assert host.find_pull("feat/1", "main") is None


def test_a_pull_request_to_a_base_with_a_slash_is_opened_once_and_keeps_its_branch_name(site):
    site.api("POST", "/branches", {"new_branch_name": "release/1"})
    host, pull = site.host(), open_pull(site, base="release/1")
    assert host.find_pull("feat/1", "release/1") == pull == host.open_pull("feat/1", "release/1", "Again", "")
    assert not host.protection("release/1").protected
    with pytest.raises(NotFound):
        host.issue(pull.number)
    assert isinstance(merge(site, pull), Merged)
    site.api("DELETE", "/branches/feat/1")
    merged = host.pull(pull.number)
    assert (merged.state, merged.branch, merged.head) == (PullState.MERGED, "feat/1", pull.head)


def test_each_refusal_to_merge_has_its_meaning(site):
    pull = open_pull(site)
    site.api("PATCH", "", {"has_pull_requests": True, "allow_squash_merge": False})
    assert site.host().repository().merge_methods == {"rebase", "merge"}
    assert "merge_method" in merge(site, pull, "squash").reason
    stale = merge(site, replace(pull, head="0" * 40))
    assert stale == NotYet("the pull request's head has moved")

    site.api("PATCH", f"/pulls/{pull.number}", {"title": "WIP: add one"})
    assert merge(site, pull) == NeedsPerson("the pull request's title marks it as work in progress")
    site.api("PATCH", f"/pulls/{pull.number}", {"title": "feat: add one"})

    site.push("main", {"other": "text"})
    site.protect("main", checks=["ci"], up_to_date=True, block_on_rejected_reviews=True)
    assert merge(site, pull) == NotYet("a required check has not passed")
    site.set_status(pull.head, "ci", "success")
    assert merge(site, pull) == NotYet("the branch is behind its base")
    site.request_changes(pull.number, "No.")
    assert merge(site, pull) == NeedsPerson("a reviewer on Gitea has requested changes")

    site.api("PATCH", "/branch_protections/main", {"enable_merge_whitelist": True})
    assert isinstance(merge(site, pull), Impossible)
    assert "src/one.sh" not in site.files()


def test_a_dismissed_review_asks_for_nothing(site):
    pull, host = open_pull(site), site.host()
    site.request_changes(pull.number, "No.")
    [request] = host.change_requests(pull.number)
    site.api("POST", f"/pulls/{pull.number}/reviews/{request.id}/dismissals", {"message": "Outdated"})
    assert host.change_requests(pull.number) == []


def test_every_status_state_has_a_colour_at_the_cost_of_one_request(site):
    sha = site.git("rev-parse", "main")
    for state in ("error", "skipped", "warning"):
        site.set_status(sha, state, state)
    checks = site.host().checks(sha)
    assert {check.name: check.state for check in checks} == {"error": CI.RED, "skipped": CI.GREEN, "warning": CI.GREEN}
    assert site.host().job_log(checks[0]) == ""
    assert len(site.proxy.requests) == 1


def test_each_failed_actions_job_gives_its_own_log(site, tmp_path):
    # In a server's second repository with Actions, a run's number is not its id.
    for repo in (site, GiteaSite(site.server, tmp_path / "second")):
        sha = repo.push("main", {".gitea/workflows/ci.yml": WORKFLOW})
        runner = Runner(repo)
        for _ in range(2):
            runner.fail_next_job(lambda job, repo=repo: [f"\x1b[31m{job} broke in {repo.name}\x1b[0m"])
        for user in ("owner", "bot"):
            host = repo.host(repo.server.tokens[user])
            checks = host.checks(sha)
            assert [check.state for check in checks] == [CI.RED, CI.RED]
            assert checks[0].url.startswith(f"{repo.source}/actions/runs/")
            logs = [host.job_log(check) for check in checks]
            assert logs == [f"lint broke in {repo.name}", f"unit broke in {repo.name}"], user

    repo.api("PATCH", "", {"private": True})
    assert "lint broke" in repo.host(repo.server.tokens["owner"]).job_log(checks[0])
    assert repo.host().job_log(checks[0]) == "", "only the owner may look up a private repository's runs"


def test_required_signatures_need_a_key_of_giteas_own(site, host, pull):
    assert host.signature_problem("main", "rebase", has_key=False) == ""
    site.protect(require_signed_commits=True)
    assert "Give Gitea one" in host.signature_problem("main", "squash", has_key=True)

    def refusal():
        result = host.merge(pull.number, pull.head, "squash", "feat: add one")
        return getattr(result, "reason", "")

    until("Gitea refuses indeed", lambda: "no key to sign" in refusal())
