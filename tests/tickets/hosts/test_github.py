"""What is particular to GitHub, against the fake. tests/support/github_site.py checks each exchange's schema."""

from datetime import timedelta

import pytest

from tests.support import github_schemas
from tests.support.loopback import Response, json_response
from tests.support.sites import READY
from tickets.hosts.base import HostError, Impossible, Merged, NeedsPerson, NotFound, NotYet, Unavailable
from tickets.hosts.github import GitHub
from tickets.hosts.github.client import endpoints
from tickets.owner.projects import infer_host

pytestmark = pytest.mark.hosts("github")


def required_checks(*names, strict=False):
    checks = [{"context": name} for name in names]
    parameters = {"required_status_checks": checks, "strict_required_status_checks_policy": strict}
    return {"type": "required_status_checks", "parameters": parameters}


def merges_asked(site):
    return [path for method, path in site.proxy.requests if path.endswith("/merge")]


@pytest.mark.parametrize(
    "pasted",
    [
        "https://github.com/Owner/repo.git",
        "http://www.GitHub.com/Owner/repo/",
        "github.com/Owner/repo/issues?q=is%3Aopen",
        "https://github.com/Owner/repo/pull/3/files#diff-1",
        "https://github.com/Owner/repo/blob/main/a%20file.md",
        "git@github.com:Owner/repo.git",
        "ssh://git@ssh.github.com:443/Owner/repo.git",
    ],
)
def test_every_pasted_form_names_the_host_and_the_repository(pasted):
    assert (infer_host(pasted), GitHub.normalise(pasted)) == ("github", "https://github.com/Owner/repo")


def test_a_boards_page_is_no_repository():
    with pytest.raises(HostError, match="not a repository's address"):
        GitHub.normalise("https://github.com/orgs/acme/projects/1")


def test_each_edition_has_its_own_endpoints():
    assert endpoints("https://github.com") == ("https://api.github.com", "https://api.github.com/graphql")
    assert endpoints("https://acme.ghe.com") == ("https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql")
    assert endpoints("https://git.example") == ("https://git.example/api/v3", "https://git.example/api/graphql")


@pytest.mark.skipif(not github_schemas.are_installed(), reason=github_schemas.ABSENT)
@pytest.mark.parametrize(
    ("check", "arguments", "words"),
    [
        (github_schemas.check_rest, ("GET", "/repos/a/b/pull/1", "{}", b""), "GitHub has no"),
        (github_schemas.check_rest, ("GET", "/repos/a/b/issues", '{"limit": "5"}', b""), "takes no"),
        (github_schemas.check_rest, ("GET", "/repos/a/b/issues", '{"state": "opened"}', b""), "state"),
        (github_schemas.check_rest, ("PUT", "/repos/a/b/pulls/1/merge", "{}", b'{"shaa": ""}'), r"no .*\.shaa"),
        (github_schemas.check_rest, ("PUT", "/repos/a/b/pulls/1/merge", "{}", b'{"merge_method": "ff"}'), "body"),
        (github_schemas.check_rest, ("GET", "/user", "{}", b"", 200, '{"username": ""}'), r"no .*\.username"),
        (github_schemas.check_graphql, ("{ viewer { username } }", {}, None), "username"),
        (github_schemas.check_graphql, ("{ viewer { login } }", {}, {"viewer": {"name": ""}}), None),
    ],
)
def test_the_schemas_catch_what_github_would_refuse_or_ignore(check, arguments, words):
    with pytest.raises(Exception, match=words):
        check(*arguments)


# The repository and its people


def test_roles_decide_who_writes_and_no_app_does(site, host):
    site.fake.roles |= {"maintainer": "maintain", "triager": "triage", "helper[bot]": "write"}
    assert [login for login in ("maintainer", "triager", "helper[bot]") if host.can_write(login)] == ["maintainer"]


def test_a_label_from_a_template_or_an_app_is_in_an_untrusted_name(site, host):
    for actor in ("outsider", "github-actions[bot]"):
        n = site.issue(user="outsider")
        site.label(n, user=actor)
        assert not host.can_write(host.labelling(n, READY).actor)


def test_an_app_cannot_pass_for_the_person_of_its_name(site, host):
    comment = {"id": 1, "body": "Do it", "user": {"login": "colleague", "type": "Bot"}}
    site.proxy.answer("GET", "/comments$", json_response([comment | {"created_at": "2026-01-02T03:04:05Z"}]))
    assert not host.can_write(host.comments(1)[0].author)


def test_a_classic_token_without_the_repo_scope_cannot_push(site, host):
    assert host.repository().commit_author == "bot <7+bot@users.noreply.127.0.0.1>"
    site.fake.scopes = "read:org"
    assert not site.host().repository().can_push


def test_merge_methods_heed_the_settings_and_the_rulesets(site, host):
    site.fake.settings["allow_rebase_merge"] = False
    assert host.repository().merge_methods == {"squash", "merge"}
    site.fake.rules = [{"type": "required_linear_history"}]
    assert host.repository().merge_methods == {"squash"}
    site.fake.rules = [{"type": "pull_request", "parameters": {"allowed_merge_methods": ["merge", "rebase"]}}]
    assert host.repository().merge_methods == {"merge"}


def test_required_checks_join_protection_and_every_page_of_rulesets(site, host):
    site.protect(checks=["lint"])
    site.fake.rules = [{"type": "deletion"}] * site.page_size + [required_checks("lint", "test", strict=True)]
    protection = host.protection("main")
    assert (protection.required_checks, protection.up_to_date) == (("lint", "test"), True)
    assert protection.token_can_bypass


def test_a_writer_on_a_plan_without_rulesets_sees_the_checks_but_not_strictness(site):
    site.protect(checks=["lint"], up_to_date=True)
    site.fake.forbidden = ["/rules/"]
    protection = site.host(site.fake.tokens["colleague"]).protection("main")
    assert (protection.required_checks, protection.up_to_date, protection.token_can_bypass) == (("lint",), None, False)


def test_a_ruleset_says_who_can_bypass_it(site, host):
    site.fake.rules = [required_checks("test")]
    assert not host.protection("main").token_can_bypass
    assert site.host(site.fake.tokens["owner"]).protection("main").token_can_bypass


# Issues


def test_a_deleted_or_transferred_issue_is_gone_but_a_hidden_one_is_not(site, host):
    site.fake.gone[7] = json_response({"message": "This issue was deleted"}, 410)
    for act in (lambda: host.issue(7), lambda: host.comment(7, "Hello"), lambda: host.set_issue_open(7, False)):
        with pytest.raises(NotFound):
            act()

    moved = site.fake.show_issue(site.fake.issues[site.issue()]) | {"repository_url": "https://x.invalid/repos/a/b"}
    site.fake.gone[9] = Response(301, headers={"Location": "/api/v3/repositories/2/issues/1"})
    site.proxy.answer("GET", "/repositories/2/", json_response(moved))
    with pytest.raises(NotFound, match="transferred"):
        host.issue(9)

    site.fake.settings["has_issues"] = False
    with pytest.raises(HostError, match="Turn both on"):
        host.issue(7)


def test_polls_that_find_nothing_new_cost_no_quota(site, host, pull):
    site.run_job(pull.head, "test", passes=True)

    def poll(minutes):
        host.issues(start + timedelta(minutes=minutes))
        return host.pull(pull.number), host.checks(pull.head, pull.number), host.change_requests(pull.number)

    start = host.issues(None).as_of
    poll(1)
    seen, quota = poll(2), site.fake.quota
    assert (poll(3), site.fake.quota) == (seen, quota)


def test_changes_are_paged_only_as_far_back_as_asked(site, host):
    numbers = [site.issue() for _ in range(3 * site.page_size)]
    since = host.issues(None).as_of
    old, new = numbers[site.page_size + 1 :], numbers[: site.page_size + 1]
    for n in old:
        site.fake.issues[n].updated_at -= timedelta(hours=1)
    site.proxy.requests.clear()
    assert [issue.number for issue in host.issues(since - timedelta(minutes=1)).issues] == new
    assert len(site.proxy.requests) == 2


def test_both_rate_limits_say_how_long_to_wait_in_both_apis(site, host):
    secondary = json_response({"message": "You have exceeded a secondary rate limit"}, 403, {"Retry-After": 90})
    site.proxy.answer("GET", "/permission$", secondary)
    with pytest.raises(Unavailable) as failure:
        host.can_write("owner")
    assert failure.value.retry_after == 90

    site.fake.quota = 0
    for ask in (lambda: host.checks("a" * 40), host.board("1").todo):
        with pytest.raises(Unavailable) as failure:
            ask()
        assert 3500 < failure.value.retry_after < 3700


# Pull requests


def test_a_forks_pull_request_is_never_adopted_and_a_duplicate_is(site, host, pull):
    assert host.open_pull("feat/1", "main", "feat: again", "") == pull
    site.fake.pulls[pull.number].more["head"] = {"ref": "feat/1", "sha": pull.head, "repo": {"id": 2}}
    assert host.find_pull("feat/1", "main") is None


def test_nothing_is_concluded_while_mergeable_is_null(site, host, pull):
    site.push("main", {"src/one.sh": "echo other\n"})
    assert [host.pull(pull.number).conflicted for _ in range(2)] == [False, True]
    site.push("main", {"src/one.sh": None})
    assert host.merge(pull.number, pull.head, "rebase", "feat: add one") == NotYet(
        "GitHub is still checking the pull request"
    )
    assert merges_asked(site) == []


def test_an_admins_token_never_asks_to_merge_past_a_rule(site, pull, merge):
    site.protect(up_to_date=True)
    site.push("main", {"other": "text"})
    assert merge() == NotYet("the branch is behind its base")

    site.protect()
    site.fake.rules = [required_checks("test")]
    assert isinstance(merge(), NotYet)
    site.request_changes(pull.number, "", line_comments=[("src/one.sh", 1, "Why?")])
    assert "unresolved" in merge().reason
    site.fake.rules.append({"type": "pull_request", "parameters": {"require_code_owner_review": True}})
    assert merge() == NeedsPerson("GitHub requires an approving review")

    site.fake.rules = []
    site.fake.pulls[pull.number].more["draft"] = True
    assert merge() == NeedsPerson("the pull request is a draft")
    assert merges_asked(site) == []


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (405, "Base branch was modified. Review and try the merge again.", NotYet),
        (409, "Head branch was modified. Review and try the merge again.", NotYet),
        (405, 'Required status check "review" is expected.', NotYet),
        (405, "At least 1 approving review is required by reviewers with write access.", NeedsPerson),
        (405, "Something new", NeedsPerson),
        (405, "This branch can't be rebased", Impossible),
        (405, "Rebase merges are not allowed on this repository.", Impossible),
        (403, "Resource not accessible by personal access token", Impossible),
    ],
)
def test_a_refused_merge_is_sorted_by_who_can_mend_it(site, merge, status, message, kind):
    site.proxy.answer("PUT", "/merge$", json_response({"message": message}, status))
    assert isinstance(merge(), kind)


def test_a_refusal_that_hides_a_merge_is_a_merge(site, merge):
    site.proxy.once("PUT", "/merge$", lambda forward: forward() and forward())
    assert merge() == Merged(site.git("rev-parse", "main"))


def test_a_dismissal_clears_a_request_and_a_comment_does_not(site, host, pull):
    site.request_changes(pull.number, "No.", line_comments=[("README", None, "Drop this file.")])
    site.fake.note(site.fake.pulls[pull.number], "review", "colleague", "Also...", state="COMMENTED")
    assert [request.body for request in host.change_requests(pull.number)] == ["No.\nREADME: Drop this file."]
    site.fake.note(site.fake.pulls[pull.number], "review", "colleague", state="DISMISSED")
    assert host.change_requests(pull.number) == []


@pytest.mark.parametrize("token", ["classic", "github_pat_0123456789"])
def test_a_workflow_that_the_token_may_not_merge_is_named_as_the_cause(site, pull, token):
    site.token, site.fake.tokens["bot"], site.fake.scopes = token, token, "repo"
    site.push("feat/1", {".github/workflows/ci.yml": "on: push\n"})
    host = site.host()
    result = host.merge(pull.number, host.pull(pull.number).head, "squash", "ci: add")
    assert isinstance(result, NeedsPerson) and "`workflow` scope" in result.reason


def test_a_merge_queue_rule_is_trusted_where_graphql_does_not_flag_it(site, pull, merge):
    site.require_queue()
    site.fake.flags_the_queue = False
    merge()
    assert site.queued() == [pull.number] and "src/one.sh" not in site.files()


@pytest.mark.parametrize("is_classic", [True, False])
def test_required_signatures_need_a_key_and_no_rebase(site, host, is_classic):
    assert host.signature_problem("main", "rebase", has_key=False) == ""
    site.fake.requires_signatures = is_classic
    site.fake.rules += [] if is_classic else [{"type": "required_signatures"}]
    assert "signing_key" in host.signature_problem("main", "squash", has_key=False)
    assert "merge_method=squash" in host.signature_problem("main", "rebase", has_key=True)
    assert host.signature_problem("main", "squash", has_key=True) == ""
