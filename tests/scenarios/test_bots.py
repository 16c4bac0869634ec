import pytest

from tickets.errors import Refused
from tickets.owner import actions

pytestmark = pytest.mark.needs("users")

BRANCH = "renovate/left-pad"


def update(world, to="1.0.1", files=(), body="", user="renovate", branch=BRANCH):
    files = {"requirements.txt": f"left-pad=={to}\n", **dict(files)}
    world.site.push(branch, files, "chore(deps): bump left-pad", start="main", user=user)
    return world.site.open_pull(branch, f"chore(deps): bump left-pad from 1.0.0 to {to}", body, user=user)


def reaches(world, number, status):
    return world.until(lambda: world.project.tickets.exclude(kind="issue").filter(number=number, status=status).first())


def rebase(world, to="1.0.1"):
    files = {"requirements.txt": f"left-pad=={to}\n"}
    return world.site.push(BRANCH, files, "chore(deps): bump left-pad", start="main", user="renovate", force=True)


@pytest.fixture(autouse=True)
def pinned(world):
    world.site.push("main", {"requirements.txt": "left-pad==1.0.0\n"})


@pytest.mark.postgresql
def test_a_patch_update_merges_with_no_agent_and_a_lookalike_is_left_alone(world):
    update(world, user="owner", branch="renovate/lookalike")
    number = update(world)
    ticket = reaches(world.start(dependency_bots="@Renovate"), number, "merged")
    world.idle(10)
    assert [pull.state for pull in world.site.pulls()] == ["open", "merged"]
    assert not ticket.runs.exists() and not ticket.writes.exists()
    assert world.project.tickets.count() == 1


@pytest.mark.hosts("gitlab")
def test_an_update_and_an_issue_may_share_a_number(world):
    number, n = update(world, "2.0.0"), world.issue()
    world.start(dependency_bots="renovate").reaches(n, "merged")
    assert number == n
    assert reaches(world, number, "awaiting_approval").get_absolute_url() == "/t/app/pr1/"


@pytest.mark.hosts("github")
@pytest.mark.parametrize(
    ("policy", "change", "why"),
    [
        ({}, {"to": "2.0.0"}, "major update"),
        ({}, {"files": {"src/extra.sh": "true\n"}}, "src/extra.sh"),
        ({"protected_paths": "requirements.txt"}, {}, "protected path"),
        ({"merge": "ask"}, {}, "Approve it"),
    ],
)
def test_what_is_not_routine_waits_for_the_owner(world, policy, change, why):
    ticket = reaches(world.start(dependency_bots="renovate", **policy), update(world, **change), "awaiting_approval")
    assert why in ticket.reason
    with pytest.raises(Refused, match="no issue"):
        actions.reject(ticket, "No", "owner")
    actions.approve(ticket, "owner")
    reaches(world, ticket.number, "merged")


@pytest.mark.hosts("github")
def test_a_red_update_goes_to_the_inbox_until_its_bot_mends_it(world):
    number = update(world, files={"src/ci-only-fault": ""})
    ticket = reaches(world.start(dependency_bots="renovate", triage_delay_seconds=1), number, "blocked")
    world.idle(5)
    assert "CI is red" in ticket.reason and not ticket.runs.exists()
    rebase(world)
    reaches(world, number, "merged")


def test_a_bot_is_asked_once_to_rebase_and_gets_no_commit(world):
    number = update(world)
    head = world.site.git("rev-parse", BRANCH)
    world.site.push("main", {"NEWS": "Moved on.\n"})
    n = world.start(dependency_bots="renovate").issue()
    world.reaches(n, "merged")  # the wait holds up nobody
    (comment,) = world.site.bot_comments(number, on_pull=True)
    assert comment.startswith("@renovate rebase\n")
    assert world.site.git("rev-parse", BRANCH) == head

    rebase(world)
    reaches(world, number, "merged")


@pytest.mark.hosts("github")
def test_renovates_box_is_ticked_and_a_rebase_that_turns_major_is_judged_again(world):
    number = update(world, body="- [ ] <!-- rebase-check -->Rebase this")
    world.site.push("main", {"NEWS": "Moved on.\n"})
    world.start(dependency_bots="renovate").until(lambda: "- [x]" in world.site.pull_body(number))
    rebase(world, "2.0.0")
    assert "major" in reaches(world, number, "awaiting_approval").reason


@pytest.mark.hosts("github")
def test_a_bot_that_does_not_rebase_is_reported(world):
    number = update(world)
    world.site.push("main", {"NEWS": "Moved on.\n"})
    ticket = reaches(world.start(dependency_bots="renovate", stall_seconds=10), number, "blocked")
    assert "renovate to rebase" in ticket.reason
    actions.cancel(ticket, "owner")
    world.idle(30)
    assert world.site.pulls(BRANCH)[0].state == "closed"
    reaches(world, number, "closed")


@pytest.mark.hosts("github")
def test_a_release_please_pull_request_follows_the_merge_policy(world):
    branch = "release-please--branches--main"
    world.site.push(branch, {"CHANGELOG.md": "## 1.0.0\n"}, "chore(main): release 1.0.0", user="colleague")
    number = world.site.open_pull(branch, "chore(main): release 1.0.0", user="colleague")
    world.site.push("main", {"NEWS": "No change to the notes.\n"})
    actions.approve(reaches(world.start(merge="ask", poll_seconds=1), number, "awaiting_approval"), "owner")
    assert not reaches(world, number, "merged").runs.exists()
    assert world.site.git("log", "-1", "--format=%s", "main").startswith("chore(main): release 1.0.0")


@pytest.mark.hosts("github")
@pytest.mark.postgresql
def test_a_request_for_changes_outlasts_the_bots_rebase(world):
    number = update(world)
    world.site.request_changes(number, "1.0.1 is compromised.")
    reaches(world.start(dependency_bots="renovate"), number, "blocked")
    world.site.push("main", {"NEWS": "Moved on.\n"})
    rebase(world)
    assert "requested changes" in reaches(world, number, "awaiting_approval").reason


@pytest.mark.hosts("github")
def test_an_update_is_judged_by_the_settings_at_its_merge(world):
    world.ci_runs = lambda branch: False
    number = reaches(world.start(dependency_bots="renovate"), update(world), "in_review").number
    world.set(dependency_bots="")
    world.ci_runs = lambda branch: True
    assert "no longer in dependency_bots" in reaches(world, number, "awaiting_approval").reason


@pytest.mark.hosts("github")
@pytest.mark.postgresql
def test_a_pull_request_that_cannot_be_read_holds_up_no_other(world):
    orphan = world.site.git("-c", "user.name=a", "-c", "user.email=a@b", "commit-tree", "-mx", "main^{tree}")
    world.site.git("update-ref", "refs/heads/renovate/orphan", orphan)
    world.site.open_pull("renovate/orphan", "Bump a", user="renovate")
    reaches(world.start(dependency_bots="renovate"), update(world), "merged")
    world.set(poll_seconds=2)  # which brings a full look, on a base that has moved
    world.idle(1)
    assert "cannot be followed" in world.project.events.get(kind="trouble").text


@pytest.mark.hosts("github")
def test_a_bot_on_forges_own_account_takes_no_ticket_and_its_bump_is_no_feature(world):
    world.site.push(BRANCH, {"requirements.txt": "left-pad==1.0.1\n"}, user="bot")
    number = world.site.open_pull(BRANCH, "Bump left-pad from 1.0.0 to 1.0.1", user="bot")
    world.site.push("feat/9", {"requirements.txt": "left-pad==1.0.2\n"}, user="bot")
    world.site.open_pull("feat/9", "Bump left-pad from 1.0.0 to 1.0.2", user="bot")
    reaches(world.start(dependency_bots="bot", merge_method="squash"), number, "merged")
    assert world.project.tickets.count() == 1
    assert world.site.git("log", "-1", "--format=%s", "main").startswith("chore(deps): bump left-pad")
