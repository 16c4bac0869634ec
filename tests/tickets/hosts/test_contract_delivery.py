"""What every host adapter promises to sprints, dependency updates, promotions, releases and bootstrap."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.git import git
from tests.support.waiting import until
from tests.tickets.hosts.test_contract import merge_when_checked
from tickets.hosts.base import HostError, Merged, NotFound, NotYet, Unavailable

needs = pytest.mark.needs
NOTES = "## Features\n\n- café, with #1"


def bump(site, name):
    site.push(f"renovate/{name}", {name: "2"}, user="renovate")
    return site.open_pull(f"renovate/{name}", f"chore(deps): update {name}", "1 -> 2", user="renovate")


def one_line(kind, action):
    with pytest.raises(kind) as refusal:
        action()
    assert "\n" not in str(refusal.value)
    assert not isinstance(refusal.value, Unavailable)
    return str(refusal.value)


# Other people's pull requests


def test_a_pull_request_tells_its_text(site, host, pull):
    assert (pull.title, pull.body, pull.is_from_fork, pull.is_draft) == ("feat: add one", "Adds one.", False, False)
    assert pull.author == host.repository().login
    assert site.pull_body(pull.number) == "Adds one."


@needs("users")
def test_open_pull_requests_are_listed_with_their_authors(site, host, pull):
    site.issue()
    site.close_pull(bump(site, "closed"))
    n = bump(site, "left-pad")
    own, bots = host.open_pulls(None)
    assert own == pull
    assert bots == site.host().pull(n)
    assert (bots.author, bots.branch, bots.body) == ("renovate", "renovate/left-pad", "1 -> 2")
    assert (bots.head, bots.is_from_fork) == (site.git("rev-parse", "renovate/left-pad"), False)


@needs("users")
def test_a_push_counts_as_a_change_to_a_pull_request(site, host):
    _, pushed_to = bump(site, "still"), bump(site, "moving")
    time.sleep(1.1)  # hosts keep whole seconds
    since = datetime.now(UTC)
    assert host.open_pulls(since) == []
    head = site.push("renovate/moving", {"moving": "3"}, user="renovate")
    until("it is listed", lambda: [(p.number, p.head) for p in host.open_pulls(since)] == [(pushed_to, head)])


@pytest.mark.slow
@needs("http")
def test_unchanged_pull_requests_cost_one_request_however_many_are_open(site, host):
    site.push("work", {"work": "1"})
    names = [f"work-{i}" for i in range(site.page_size + 1)]
    git(site.scratch, "push", "-q", site.remote("owner"), *(f"HEAD:refs/heads/{name}" for name in names))
    opened = [site.open_pull(name, "feat: work") for name in names]
    for since in (None, datetime.now(UTC) - timedelta(hours=1)):
        assert [pull.number for pull in host.open_pulls(since)] == opened
    site.proxy.requests.clear()
    assert host.open_pulls(datetime.now(UTC) + timedelta(minutes=1)) == []
    assert len(site.proxy.requests) == 1


def test_a_long_lived_branch_keeps_its_commits_and_outlives_its_merge(site, host):
    if site.kind == "gitea":
        site.api("PATCH", "", {"has_pull_requests": True, "default_delete_branch_after_merge": True})
    if site.kind == "gitlab":
        site.fake.settings["squash_option"] = "default_on"
    site.push("develop", {"one": "1"})
    head = site.push("develop", {"two": "2"})
    pull = host.pull(site.open_pull("develop", "chore: promote"))
    assert merge_when_checked(host, pull, "merge") == Merged(site.git("rev-parse", "main"))
    assert site.git("merge-base", "main", "develop") == head


# Planning


def test_an_issue_without_links_has_no_blockers(site, host):
    assert host.blockers(site.issue()) == []


@needs("links")
def test_blockers_are_named_whether_open_or_closed(site, host):
    _, blocked, *blockers = [site.issue() for _ in range(site.page_size + 3)]
    for n in blockers:
        site.block(blocked, n)
    site.close(blockers[0])
    assert host.blockers(blocked) == blockers
    assert host.blockers(blockers[1]) == []


@needs("milestones")
def test_a_milestone_gives_its_open_issues_however_its_title_is_typed(site, host):
    first, second, closed, later, _ = [site.issue() for _ in range(5)]
    for n in (first, second, closed):
        site.set_milestone(n, "Été, 2")
    site.set_milestone(later, "Next")
    site.close(closed)
    assert host.milestone(" e\u0301TÉ,  2 ") == [first, second]
    assert "Next" in one_line(NotFound, lambda: host.milestone("Nxet"))


def test_an_unknown_milestone_is_refused_in_one_line(site, host):
    assert "milestone" in one_line(HostError, lambda: host.milestone("Sprint\n1"))


# Releases


def test_a_release_is_made_once_at_exactly_its_commit(site, host):
    sha = site.push("main", {"one": "1"})
    later = site.push("main", {"two": "2"})
    url = host.create_release("v1.0.0", sha, NOTES)
    assert url.endswith("/v1.0.0") if "http" in site.features else url == ""
    assert host.create_release("v1.0.0", sha, "Other notes") == url
    assert "v1.0.0" in one_line(HostError, lambda: host.create_release("v1.0.0", later, NOTES))
    assert site.git("rev-parse", "v1.0.0^{commit}") == sha
    assert site.releases() == {"v1.0.0": NOTES}


@needs("http")
def test_a_tag_that_exists_gets_its_release_only_if_it_is_at_the_commit(site, host):
    old = site.push("main", {"one": "1"})
    git(site.scratch, "tag", "-am", "By hand", "app/v1")
    git(site.scratch, "push", "-q", site.remote("owner"), "app/v1")
    new = site.push("main", {"two": "2"})
    one_line(HostError, lambda: host.create_release("app/v1", new, NOTES))
    assert site.releases() == {}
    host.create_release("app/v1", old, NOTES)
    assert site.releases() == {"app/v1": NOTES}


@needs("http")
def test_a_release_whose_replies_were_lost_is_finished_by_asking_again(site, host):
    sha = site.git("rev-parse", "main")
    for path in ("/(tags|refs)$", "/releases$"):
        site.proxy.lose_reply("POST", path)
        with pytest.raises(Unavailable):
            host.create_release("v1.0.0", sha, NOTES)
    assert host.create_release("v1.0.0", sha, NOTES).endswith("/v1.0.0")
    assert site.releases() == {"v1.0.0": NOTES}


# Protection


@needs("protection")
def test_strict_protection_holds_a_merge_until_it_is_green_and_up_to_date(site, host, pull):
    assert not host.is_strict("main", ["build"])
    host.protect("main", ["build"])
    protection = host.protection("main")
    assert (protection.protected, protection.up_to_date, protection.token_can_bypass) == (True, True, False)
    assert host.is_strict("main", ["build"])
    site.proxy.requests.clear()
    host.protect("main", ["build"])
    assert {method for method, _ in site.proxy.requests} == {"GET"}

    def refusal():
        result = host.merge(pull.number, host.pull(pull.number).head, site.merge_method, "feat: add one")
        assert isinstance(result, NotYet)
        return result.reason

    until("the host misses the check", lambda: "require" in refusal())
    site.set_status(pull.head, "build", "success")
    assert isinstance(merge_when_checked(host, pull), Merged)


@needs("protection")
def test_protecting_keeps_the_checks_and_approvals_that_were_there(site, host, pull):
    site.protect(checks=["lint"], approvals=1)
    host.protect("main", ["build"])
    host.protect("main", ["scan"])
    assert host.is_strict("main", ["build", "scan"])
    assert "lint" in host.protection("main").required_checks
    for name in ("lint", "build", "scan"):
        site.set_status(pull.head, name, "success")
    assert "approv" in merge_when_checked(host, pull).reason


@needs("protection")
def test_a_writer_is_told_what_protecting_takes(site):
    tokens = site.server.tokens if site.kind == "gitea" else site.fake.tokens
    writer = site.host(tokens["colleague"])
    for action in (writer.is_strict, writer.protect):
        assert "may not protect main" in one_line(HostError, lambda: action("main", ["build"]))  # noqa: B023
    assert not site.host().is_strict("main", ["build"])
