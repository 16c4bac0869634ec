"""What is particular to GitLab, against the fake."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.fake_gitlab import QUICK_ACTION, REQUESTED
from tests.support.loopback import Response, json_response
from tickets.core.text import visible
from tickets.hosts.base import BadToken, HostError, Impossible, Merged, NeedsPerson, NotFound, NotYet, Unavailable
from tickets.hosts.gitlab import GitLab
from tickets.hosts.gitlab.client import without_quick_actions
from tickets.owner.projects import infer_host

pytestmark = pytest.mark.hosts("gitlab")


@pytest.mark.parametrize(
    "pasted",
    [
        "https://gitlab.com/group/team/app.git",
        "www.gitlab.com/group/team/app/",
        "https://gitlab.com/group/team/app/-/work_items/3",
        "https://gitlab.com/group/team/app/issues?state=opened",
        "git@gitlab.com:group/team/app.git",
        "ssh://git@altssh.gitlab.com:443/group/team/app.git",
    ],
)
def test_every_pasted_form_names_the_host_and_the_project(pasted):
    assert (infer_host(pasted), GitLab.normalise(pasted)) == ("gitlab", "https://gitlab.com/group/team/app")


def test_a_project_may_be_named_like_a_page():
    source = GitLab.normalise("https://git.example/group/team/issues/-/issues")
    assert GitLab.normalise(source) == GitLab(source, "").git_url == "https://git.example/group/team/issues.git"


def test_gitlab_is_found_under_a_sub_path(site):
    site.fake.api_root = "/tools/api/v4"
    host = GitLab(f"{site.fake.url}/tools/{site.path}", site.token)
    assert host.repository().can_push
    assert host.git_url == f"{site.fake.url}/tools/{site.path}.git"


def test_only_active_human_developers_and_forge_itself_can_write(site, host):
    site.fake.levels |= {"guest": 10, "planner": 15, "reporter": 20, "dev": 30, "gone": 40, "project_1_bot_a": 40}
    site.fake.bots.add("project_1_bot_a")
    site.fake.blocked_users.add("gone")
    writers = [login for login in site.fake.levels if host.can_write(login)]
    assert writers == ["owner", "bot", "colleague", "renovate", "dev"]
    site.fake.levels["bot"] = 20
    assert not host.repository().can_push


def test_an_import_borrows_no_trust_and_an_incident_is_no_work(site, host):
    imported, incident = site.issue(), site.issue()
    site.fake.issues[imported].more["imported"] = True
    site.fake.issues[incident].more["issue_type"] = "incident"
    [issue] = host.issues(None).issues
    assert (issue.number, host.can_write(issue.author)) == (imported, False)
    with pytest.raises(NotFound):
        host.issue(incident)


def test_a_comment_that_does_not_move_updated_at_is_still_seen(site, host):
    issue = site.fake.issues[site.issue()]
    issue.updated_at = before = issue.updated_at - timedelta(seconds=40)
    as_of = host.issues(None).as_of
    site.comment(issue.number, "A quick answer")
    assert issue.updated_at == before
    assert [found.number for found in host.issues(as_of).issues] == [issue.number]


def test_a_rate_limit_and_a_lock_are_passing_faults(site, host):
    n = site.issue()
    site.proxy.answer("GET", "app$", Response(429, b"Retry later\n", {"Retry-After": 30}))
    with pytest.raises(Unavailable) as failure:
        host.issues(None)
    assert (failure.value.retry_after, len(site.proxy.requests)) == (30, 1)
    site.proxy.answer("PUT", "/issues/", json_response({"message": "409 Conflict: Resource lock"}, 409))
    with pytest.raises(Unavailable):
        host.set_issue_open(n, False)


def test_lost_access_is_no_deletion(site, host):
    n = host.create_issue("Title", "").number
    site.fake.path = "group/elsewhere"
    with pytest.raises(HostError, match="no project") as failure:
        host.issue(n)
    assert not isinstance(failure.value, NotFound)


# Quick actions


def test_no_text_that_forge_posts_runs_a_quick_action(site, host):
    text = " /close\n/MERGE\r\n```\n/approve\n\r/label ~x\n/usr/bin stays"
    site.fake.interpret(text)
    assert len(site.fake.quick_actions) == 4
    site.fake.quick_actions.clear()

    site.push("feat/1", {"one": "1"})
    issue, pull = host.create_issue("/close", text), host.open_pull("feat/1", "main", "/merge", text)
    host.describe_pull(pull.number, text)
    host.comment(issue.number, text)
    host.comment(pull.number, "/merge", on_pull=True)
    assert site.fake.quick_actions == []
    assert (visible(issue.body), issue.body.splitlines()[-1]) == (visible(text).strip(), "/usr/bin stays")
    assert [visible(comment) for comment in site.bot_comments(pull.number, on_pull=True)] == ["/merge"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(["/", "/merge", "mer", "ge", "\r", "\n", " ", "\t", "\0", "\v", "`", "x"])))
def test_no_arrangement_of_characters_leaves_a_command(pieces):
    as_gitlab_reads_it = without_quick_actions("".join(pieces)).replace("\r", "").strip("\0\t\n\v\f ")
    assert not QUICK_ACTION.search(as_gitlab_reads_it)


# Merging


@pytest.mark.parametrize(
    ("merge_method", "squash_option", "methods"),
    [
        ("merge", "default_off", {"merge", "squash"}),
        ("rebase_merge", "never", {"merge"}),
        ("ff", "default_on", {"rebase", "squash"}),
        ("ff", "always", {"squash"}),
    ],
)
def test_the_projects_method_decides_how_forge_may_merge(site, host, merge, merge_method, squash_option, methods):
    site.fake.settings |= {"merge_method": merge_method, "squash_option": squash_option}
    assert host.repository().merge_methods == methods
    if "rebase" not in methods:  # a fast-forward stands in for either of the others
        assert isinstance(merge(min({"rebase", "squash", "merge"} - methods)), Impossible)
    assert merge(min(methods)) == Merged(site.git("rev-parse", "main"))
    assert "src/one.sh" in site.files()


def test_a_squash_that_only_spares_a_rebase_is_left_out_where_it_is_forbidden(site, pull, merge):
    site.fake.settings |= {"merge_method": "ff", "squash_option": "never"}
    assert merge("squash") == Merged(pull.head)


def test_every_merge_status_is_sorted_by_who_can_mend_it(site, pull, merge):
    kinds = {
        NotYet: "unchecked checking preparing approvals_syncing ci_still_running ci_must_pass need_rebase conflict"
        " commits_status not_open security_policy_pipeline_check",
        NeedsPerson: "not_approved requested_changes discussions_not_resolved merge_request_blocked merge_time"
        " status_checks_must_pass security_policy_violations jira_association_missing locked_paths locked_lfs_files"
        " title_regex draft_status a_novel_status",
    }
    for kind, statuses in kinds.items():
        for status in statuses.split():
            site.fake.pulls[pull.number].more["detailed_merge_status"] = status
            assert isinstance(merge(), kind), status
    assert "a_novel_status" in merge().reason
    assert not [path for _, path in site.proxy.requests if path.endswith("/merge")]


@pytest.mark.parametrize(("status", "kind"), [(401, Impossible), (405, NotYet), (409, NotYet), (422, NotYet)])
def test_a_refusal_is_read_against_the_merge_request(site, merge, status, kind):
    site.proxy.answer("PUT", "/merge$", json_response({"message": "No"}, status))
    assert isinstance(merge(), kind)


def test_a_refusal_that_hides_a_merge_is_a_merge(site, merge):
    site.proxy.once("PUT", "/merge$", lambda forward: forward() and forward())
    assert merge() == Merged(site.git("rev-parse", "main"))


def test_a_developer_may_not_merge_to_a_protected_branch_and_its_token_is_still_good(site, host, pull, merge):
    site.protect(checks=["audit"])
    site.set_status(pull.head, "audit", "success")
    site.fake.levels["bot"] = 30
    assert isinstance(merge(), Impossible)
    assert host.protection("main").required_checks == ()
    del site.fake.tokens["bot"]
    with pytest.raises(BadToken):
        merge()


def test_a_conflict_shows_once_gitlab_has_checked(site, host, pull):
    site.push("main", {"src/one.sh": "echo other\n"})
    assert [host.pull(pull.number).conflicted for _ in range(2)] == [False, True]


def test_a_request_holds_its_authors_unresolved_words_since_their_last_verdict(site, host, pull):
    note, merge_request = site.fake.note, site.fake.pulls[pull.number]
    note(merge_request, "comment", "outsider", REQUESTED)
    note(merge_request, "comment", "owner", "Settled", resolved=True)
    note(merge_request, "comment", "owner", "<!-- forge:1 -->\n\nPosted with the owner's token")
    site.request_changes(pull.number, "First", user="owner")
    site.request_changes(pull.number, "Second", user="owner")
    note(merge_request, "system", "colleague", REQUESTED)
    note(merge_request, "comment", "colleague", "Explained afterwards")
    found = [(request.author, request.body) for request in host.change_requests(pull.number)]
    assert found == [("owner", "First"), ("owner", "Second"), ("colleague", "Explained afterwards")]


def test_a_branch_that_gitlab_does_not_see_yet_is_an_outage(site, host):
    site.push("feat/2", {"two": "2"})
    site.fake.unseen_branches.add("feat/2")
    with pytest.raises(Unavailable, match="does not see the branch feat/2 yet"):
        host.open_pull("feat/2", "main", "feat: add two", "")


def test_push_rules_are_read_where_the_tier_has_them(site, host):
    site.fake.push_rule = {"reject_unsigned_commits": True, "reject_non_dco_commits": True}
    assert host.repository().requires_sign_off and "signing_key" in host.signature_problem(
        "main", "merge", has_key=False
    )
    assert host.signature_problem("main", "merge", has_key=True) == ""
    site.fake.is_paid = False
    assert not host.repository().requires_sign_off
