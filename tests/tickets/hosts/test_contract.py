"""What every host adapter promises. Each test runs on each host that has the features it needs."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.git import commit, git
from tests.support.sites import READY
from tests.support.waiting import until
from tickets.core.checks import CI
from tickets.hosts.base import (
    BadToken,
    HostError,
    Merged,
    NeedsPerson,
    NotFound,
    NotYet,
    PullState,
    Unavailable,
)

needs = pytest.mark.needs


def merge_when_checked(host, pull, method="merge"):
    """Asks again while the host says "not yet", as Forge does."""

    def attempt():
        result = host.merge(pull.number, pull.head, method, "feat: add one\n\nBecause.")
        return None if isinstance(result, NotYet) else result

    return until("the host has checked the pull request", attempt)


def numbers(changes):
    return sorted(issue.number for issue in changes.issues)


# The repository


def test_the_repository_is_described(site, host):
    repository = host.repository()
    assert repository.default_branch == "main"
    assert repository.can_push
    assert site.merge_method in repository.merge_methods
    assert repository.commit_author.endswith(">")
    assert host.normalise(f"{site.source}/") == host.normalise(site.source)
    assert host.protection("main").protected is (site.kind == "gitlab")
    assert host.token_problem() == "" and host.issues(None).issues == []


def test_a_missing_repository_is_refused_in_one_line(site, host):
    with pytest.raises(HostError) as refusal:
        type(host)(host.normalise(f"{site.source}-missing"), site.token).repository()
    assert "\n" not in str(refusal.value)
    assert not isinstance(refusal.value, Unavailable)


@needs("http")
def test_git_pushes_with_the_header_and_no_token_in_the_url(site, host):
    assert site.proxy.requests == [], "making a host sends nothing"
    sha = commit(site.scratch, {"new": "new"})
    header = f"http.extraHeader=Authorization: {host.git_authorization}"
    git(site.scratch, "-c", header, "push", host.git_url, "HEAD:refs/heads/pushed")
    assert site.git("rev-parse", "pushed") == sha
    assert site.token not in host.git_url


@needs("http")
def test_a_bad_token_and_an_outage_are_told_apart(site, host):
    with pytest.raises(BadToken) as refusal:
        site.host("not-a-real-token").repository()
    assert "not-a-real-token" not in str(refusal.value)
    site.proxy.down = True
    with pytest.raises(Unavailable):
        host.issues(None)
    site.proxy.down = False
    assert host.issues(None).issues == []


@needs("users")
def test_only_writers_can_write(host):
    assert host.repository().login == "bot"
    assert host.repository().can_read_rights
    logins = ["owner", "bot", "Colleague", "outsider", "nobody-at-all", ""]
    assert [login for login in logins if host.can_write(login)] == ["owner", "bot", "Colleague"]


@needs("protection")
def test_protection_names_the_required_checks(site, host):
    site.protect("main", checks=["ci/build"], up_to_date=True)
    protection = host.protection("main")
    assert (protection.protected, protection.required_checks, protection.up_to_date) == (True, ("ci/build",), True)


# Issues


def test_an_issue_is_created_closed_and_reopened(site, host):
    created = host.create_issue("Größe ✓", "Line one\n\nLine two")
    assert (created.title, created.body, created.is_open) == ("Größe ✓", "Line one\n\nLine two", True)
    assert host.issue(created.number) == created
    for is_open in (False, False, True, True):
        host.set_issue_open(created.number, is_open)
        assert host.issue(created.number).is_open is is_open
        assert site.is_closed(created.number) is not is_open
    with pytest.raises(NotFound):
        host.issue(999)


def test_a_full_pass_lists_every_open_issue_and_no_pull_request(site, host, pull):
    closed, *still_open = [site.issue(f"Issue {i}") for i in range(site.page_size + 2)]
    site.close(closed)
    assert numbers(host.issues(None)) == still_open


def test_every_kind_of_change_is_listed_and_nothing_else(site, host):
    if site.kind == "gitlab":  # test_gitlab.py has what it leaves out for a minute
        site.fake.touch_interval = timedelta()
    untouched, labelled, commented, edited, closed, reopened = (site.issue() for _ in range(6))
    unlabelled = site.issue(labels=[READY])
    site.close(reopened)
    time.sleep(1.1)  # hosts keep whole seconds
    since = datetime.now(UTC)
    assert host.issues(since).issues == []

    site.label(labelled)
    site.unlabel(unlabelled)
    site.comment(commented, "An answer")
    site.edit(edited, "New text")
    site.close(closed)
    site.reopen(reopened)
    opened = site.issue()

    found = {issue.number: issue for issue in host.issues(since).issues}
    assert set(found) == {labelled, unlabelled, commented, edited, closed, reopened, opened}
    assert untouched not in found
    assert (found[labelled].labels, found[unlabelled].labels) == ((READY,), ())
    assert (found[edited].body, found[closed].is_open) == ("New text", False)


def test_a_change_right_after_a_listing_is_in_the_next_one(site, host):
    as_of = host.issues(None).as_of
    assert as_of <= datetime.now(UTC)
    n = site.issue()
    assert numbers(host.issues(as_of)) == [n]


@needs("http")
def test_a_poll_that_finds_nothing_costs_one_request(site, host):
    site.issue()
    since = host.issues(None).as_of + timedelta(minutes=2)
    site.proxy.requests.clear()
    assert host.issues(since).issues == []
    assert len(site.proxy.requests) == 1


def test_labels_are_created_swapped_and_safe_to_change_twice(site, host):
    n = site.issue(labels=[READY, "bug"])
    for _ in range(2):
        host.change_labels(n, add=["forge/in progress"], remove=[READY, "never-existed"])
        assert site.labels(n) == {"bug", "forge/in progress"}
    assert {"bug", "forge/in progress"} <= host.labels()


@needs("http")
def test_a_label_is_ensured_once_whatever_its_case(host):
    for name in ("à faire", "à faire", READY.upper()):
        host.ensure_label(name)
    assert host.labels() == {"à faire", READY}


def test_labels_compare_without_case(site, host):
    n = site.issue(labels=["Bug", "Urgent"])
    host.change_labels(n, add=["bug"], remove=["URGENT"])
    assert site.labels(n) == {"Bug"}


@needs("users")
def test_the_last_labelling_names_its_actor_and_differs_each_time(site, host):
    n = site.issue(user="outsider")
    assert host.issue(n).author == "outsider"
    assert host.labelling(n, READY) is None
    site.label(n)
    first = host.labelling(n, READY.upper())
    site.unlabel(n)
    for i in range(site.page_size):
        site.label(n, f"noise-{i}")
    site.label(n, user="colleague")
    site.label(n, "later")
    second = host.labelling(n, READY)
    assert (first.actor, second.actor) == ("owner", "colleague")
    assert first.id != second.id
    assert {f"noise-{i}" for i in range(site.page_size)} | {"later"} <= host.labels()


def test_comments_come_whole_and_oldest_first_without_the_hosts_notes(site, host):
    n = site.issue(labels=[READY])
    texts = [f"Comment {i}" for i in range(site.page_size + 1)]
    for text in texts:
        site.comment(n, text)
    host.comment(n, "From Forge")
    comments = host.comments(n)
    assert [comment.body for comment in comments] == [*texts, "From Forge"]
    assert len({comment.id for comment in comments}) == len(comments)
    assert host.can_write(comments[0].author)
    assert site.bot_comments(n) == ["From Forge"]


# Pull requests


def test_a_pull_request_is_found_described_commented_on_and_follows_its_branch(site, host, pull):
    assert (pull.state, pull.branch, pull.base) == (PullState.OPEN, "feat/1", "main")
    assert (pull.head, pull.merge_sha) == (site.git("rev-parse", "feat/1"), "")
    assert host.find_pull("feat/1", "main") == pull == host.pull(pull.number)
    assert host.find_pull("feat/2", "main") is None
    assert host.change_requests(pull.number) == []

    host.describe_pull(pull.number, "Better words.")
    host.comment(pull.number, "A finding", on_pull=True)
    assert [(found.title, found.body) for found in site.pulls()] == [("feat: add one", "Better words.")]
    assert [comment.body for comment in host.comments(pull.number, on_pull=True)] == ["A finding"]
    assert site.bot_comments(pull.number, on_pull=True) == ["A finding"]

    head = site.push("feat/1", {"more": "more"})
    until("the pull request has the new head", lambda: host.pull(pull.number).head == head)


def test_a_closed_pull_request_neither_merges_nor_hides_its_successor(site, host, pull):
    for _ in range(2):
        host.close_pull(pull.number)
    assert host.pull(pull.number).state is PullState.CLOSED
    assert host.find_pull("feat/1", "main") is None
    assert not isinstance(host.merge(pull.number, pull.head, site.merge_method, "feat: add one"), Merged)
    successor = host.open_pull("feat/1", "main", "feat: again", "")
    assert host.find_pull("feat/1", "main").number == successor.number != pull.number


@pytest.mark.parametrize(("method", "parents"), [("rebase", 1), ("squash", 1), ("merge", 2)])
def test_a_merge_lands_and_reports_the_new_tip(site, host, pull, method, parents):
    if method != "merge":
        site.allow_rebase()
    result = merge_when_checked(host, pull, method)
    assert result == Merged(site.git("rev-parse", "main"))
    assert "src/one.sh" in site.files()
    assert len(site.git("log", "-1", "--format=%P", "main").split()) == parents
    assert site.git("log", "-1", "--format=%s", "main") == "feat: add one"

    host.merge(pull.number, pull.head, method, "feat: add one")
    host.close_pull(pull.number)
    merged = host.pull(pull.number)
    assert (merged.state, merged.merge_sha, merged.head) == (PullState.MERGED, result.sha, pull.head)
    assert site.git("rev-parse", "main") == result.sha
    assert host.find_pull("feat/1", "main") is None


def test_a_head_that_moved_is_not_merged(site, host, pull):
    head = site.push("feat/1", {"unjudged": "text"})
    until("the pull request has the new head", lambda: host.pull(pull.number).head == head)
    assert isinstance(host.merge(pull.number, pull.head, site.merge_method, "feat: add one"), NotYet)
    assert "src/one.sh" not in site.files()


def test_a_conflict_is_left_for_forge_to_mend(site, host, pull):
    tip = site.push("main", {"src/one.sh": "echo other\n"})
    assert isinstance(host.merge(pull.number, pull.head, site.merge_method, "feat: add one"), NotYet)
    assert site.git("rev-parse", "main") == tip


def test_a_merge_by_hand_is_seen(site, host, pull):
    site.merge_by_hand(pull.number)
    merged = host.pull(pull.number)
    assert (merged.state, merged.merge_sha) == (PullState.MERGED, site.git("rev-parse", "main"))


@needs("http")
def test_lost_replies_are_not_retried_and_are_resolved_by_looking(site, host):
    site.push("feat/1", {"src/one.sh": "echo 1\n"})
    site.proxy.lose_reply("POST", r"/(pulls|merge_requests)$")
    with pytest.raises(Unavailable):
        host.open_pull("feat/1", "main", "feat: add one", "")
    pull = host.find_pull("feat/1", "main")

    for method in ("POST", "PUT"):
        site.proxy.lose_reply(method, r"/merge$")
    with pytest.raises(Unavailable):
        merge_when_checked(host, pull)
    until("the merge shows", lambda: host.pull(pull.number).state is PullState.MERGED)
    assert [found.state for found in site.pulls()] == ["merged"]


@needs("protection", "ci", "reviews")
def test_protection_is_never_overridden(site, host, pull):
    site.protect("main", checks=["ci/build"], approvals=1)
    assert not isinstance(host.merge(pull.number, pull.head, site.merge_method, "feat: add one"), Merged)
    site.set_status(pull.head, "ci/build", "success")
    assert isinstance(merge_when_checked(host, pull), NeedsPerson)
    site.approve(pull.number)
    assert isinstance(merge_when_checked(host, pull), Merged)


@needs("reviews")
def test_a_change_request_stands_until_its_author_approves(site, host, pull):
    site.request_changes(pull.number, "Not like this.", line_comments=[("src/one.sh", 1, "Use printf.")])
    site.approve(pull.number, user="owner")
    [request] = host.change_requests(pull.number)
    assert request.author == "colleague"
    assert "Not like this." in request.body
    assert "src/one.sh:1: Use printf." in request.body
    site.approve(pull.number)
    assert host.change_requests(pull.number) == []


# CI


@needs("ci")
def test_checks_hold_the_latest_run_of_each_on_every_page(site, host):
    sha = site.git("rev-parse", "main")
    assert host.checks(sha) == []
    site.set_status(sha, "first", "failure", "2 tests failed")
    site.set_status(sha, "flaky", "failure")
    passing = [f"job-{i}" for i in range(site.page_size)]
    for name in [*passing, "flaky"]:
        site.set_status(sha, name, "success")
    site.set_status(sha, "slow", "pending")

    checks = {check.name: check for check in host.checks(sha)}
    expected = {"first": CI.RED, "slow": CI.PENDING} | dict.fromkeys([*passing, "flaky"], CI.GREEN)
    assert {name: check.state for name, check in checks.items()} == expected
    assert "2 tests failed" in checks["first"].description + host.job_log(checks["first"])


def test_merged_pull_requests_are_listed_for_their_base(site, host, pull):
    assert host.merged_pulls("main") == []
    site.merge_by_hand(pull.number)
    merged = [(found.branch, found.head) for found in host.merged_pulls("main")]
    assert merged == ([] if site.kind == "local" else [("feat/1", pull.head)])
    assert host.merged_pulls("other") == []


@needs("protection", "reviews")
def test_an_approval_stands_until_a_push_dismisses_it_or_its_author_thinks_again(site, host, pull):
    site.protect(approvals=1, dismisses=True)
    site.approve(pull.number)
    assert host.approvals(pull.number) == {"colleague": True}
    site.push("feat/1", {"more": "more"})
    until("it is dismissed", lambda: host.approvals(pull.number) == {"colleague": False})
    site.request_changes(pull.number, "No")
    assert host.approvals(pull.number) == {}


@needs("reviews")
def test_a_pull_requests_revision_changes_with_a_comment(site, host, pull):
    before = host.pull(pull.number).revision
    site.comment_on_pull(pull.number, "Wait")
    assert host.pull(pull.number).revision != before
