import pytest

from tests.support.world import APPROVE, does, rejects
from tickets.errors import Refused
from tickets.hosts.local import Local
from tickets.owner import actions
from tickets.shipping import promotions, releases


@pytest.fixture(autouse=True)
def develop(world):
    world.site.push("develop", {"DEVELOP": "yes\n"}, start="main")


def start(world, **settings):
    return world.start(base="develop", promote_to="main", **settings)


def reaches(world, ticket, status):
    return world.until(lambda: world.project.tickets.filter(pk=ticket.pk, status=status).first())


def is_promoted(world):
    return world.site.git("rev-list", "main..develop") == ""


def test_the_second_promotion_works_as_the_first_under_strict_protection(world):
    if "protection" in world.site.features:
        for branch in ("main", "develop"):
            world.site.protect(branch, checks=["ci/build"], up_to_date=True)
    start(world, merge_method="squash")
    for _ in range(2):
        world.reaches(world.issue(), "merged")
        before = world.site.git("rev-parse", "develop")
        promotion = reaches(world, promotions.promote(world.project, "owner"), "merged")
        world.until(lambda: not world.project.tickets.filter(writes__isnull=False).exists())
        assert is_promoted(world) and not promotion.runs.exists()
        assert world.site.git("rev-list", f"develop..{before}") == ""
    assert world.site.branches() == ["develop", "main"]
    with pytest.raises(Refused, match="nothing to promote"):
        promotions.promote(world.project, "owner")


@pytest.mark.hosts("github")
def test_a_promotion_holds_other_merges_and_a_push_takes_its_approval_away(world):
    start(world)
    world.ci_runs = lambda branch: branch != "develop"
    promotion = promotions.promote(world.project, "owner")
    assert promotions.promote(world.project, "owner") == promotion
    n = world.issue()
    world.until(lambda: world.ticket(n) and f"behind {promotion.name}" in world.ticket(n).reason)

    world.site.push("develop", {"UNSEEN": "by the owner\n"})
    world.ci_runs = lambda branch: True
    reaches(world, promotion, "awaiting_approval")
    world.reaches(n, "merged")
    assert "UNSEEN" not in world.site.files("main")
    promotions.promote(world.project, "owner")
    world.until(lambda: is_promoted(world))


@pytest.mark.hosts("github")
def test_a_red_promotion_is_not_merged_and_gets_no_commit(world):
    head = world.site.push("develop", {"src/ci-only-fault": ""})
    assert "CI is red" in reaches(world, promotions.promote(start(world).project, "owner"), "blocked").reason
    assert world.site.git("rev-parse", "develop") == head and not is_promoted(world)


@pytest.mark.hosts("local")
def test_a_hotfix_reaches_the_base_first_and_one_that_conflicts_blocks(world):
    world.site.push("main", {"HOTFIX": "urgent\n"})
    reaches(world, promotions.promote(start(world).project, "owner"), "merged")
    assert "HOTFIX" in world.site.files("develop")

    world.site.push("main", {"HOTFIX": "one way\n"})
    world.site.push("develop", {"HOTFIX": "another\n"})
    promotion = reaches(world, promotions.promote(world.project, "owner"), "blocked")
    assert "conflicts with main in HOTFIX" in promotion.reason
    actions.cancel(promotion, "owner")
    world.idle(10)
    assert "develop" in world.site.branches()


@pytest.mark.hosts("local", "gitlab")
def test_each_merge_can_be_promoted_and_released_with_nobody_there(world):
    start(world, promote_when="merge", release_when="promotion")
    world.issue()
    world.until(lambda: "v0.1.0" in world.site.releases())
    world.issue(develop=[does(commit="fix: greet @everyone")])
    notes = world.until(lambda: world.site.releases().get("v0.1.1"))
    assert "greet" in notes and "@everyone" not in notes and "add f" not in notes
    assert world.site.git("rev-parse", "v0.1.1^{commit}") == world.site.git("rev-parse", "main")


@pytest.mark.hosts("github")
def test_a_release_follows_the_last_tag_and_is_refused_when_it_should_be(world):
    project = world.start().project
    world.site.git("tag", "1.4.0", "main")
    world.site.push("main", {"a": ""}, "chore: tidy")
    with pytest.raises(Refused, match=r"since 1\.4\.0"):
        releases.draft(project)
    sha = world.site.push("main", {"b": ""}, "feat: add b")
    with pytest.raises(Refused, match=r"above 1\.4\.0"):
        releases.draft(project, "1.3.9")
    for state in ("pending", "failure"):
        world.site.set_status(sha, "ci/build", state)
        with pytest.raises(Refused, match="once CI is green"):
            releases.cut(project, releases.draft(project), "owner")
    world.site.set_status(sha, "ci/build", "success")
    releases.cut(project, releases.draft(project), "owner")
    assert list(world.site.releases()) == ["1.5.0"]

    world.site.push("main", {"release-please-config.json": "{}"}, "feat: hand releases over")
    with pytest.raises(Refused, match="Release Please"):
        releases.draft(project)


@pytest.mark.hosts("github")
def test_no_promotion_is_opened_whose_merge_would_delete_the_base(world):
    world.site.fake.settings["delete_branch_on_merge"] = True
    with pytest.raises(Refused, match="would delete develop"):
        promotions.promote(start(world).project, "owner")


@pytest.mark.hosts("github")
def test_a_later_ticket_does_not_ride_on_an_earlier_command(world):
    world.ci_runs = lambda branch: branch != "develop"
    promotion = promotions.promote(start(world, ci_timeout_seconds=5, ci_waits=1).project, "owner")
    reaches(world, promotion, "blocked")
    world.reaches(world.issue(), "merged")
    world.ci_runs = lambda branch: True
    assert "develop has moved" in reaches(world, promotion, "awaiting_approval").reason


@pytest.mark.hosts("github")
def test_a_request_for_changes_holds_an_automatic_promotion(world):
    promotion = promotions.promote(start(world, promote_when="merge").project, "owner")
    world.site.request_changes(promotion.number, "Do not ship.")
    reaches(world, promotion, "blocked")
    world.reaches(world.issue(), "merged")
    world.idle(10)
    assert "requested changes" in reaches(world, promotion, "awaiting_approval").reason


@pytest.mark.hosts("local")
@pytest.mark.postgresql
def test_a_cancelled_promotion_takes_its_catch_up_along(world):
    world.site.push("main", {"HOTFIX": ""})
    promotion = promotions.promote(start(world).project, "owner")
    catch_up = world.until(world.project.tickets.filter(kind="catch_up").first)
    actions.cancel(promotion, "owner")
    world.idle(5)
    assert reaches(world, catch_up, "closed") and "HOTFIX" not in world.site.files("develop")


@pytest.mark.hosts("local")
@pytest.mark.postgresql
def test_a_catch_up_that_lost_its_history_is_not_repeated(world, monkeypatch):
    merge = Local.merge
    monkeypatch.setattr(Local, "merge", lambda host, n, head, method, message: merge(host, n, head, "squash", message))
    world.site.push("main", {"HOTFIX": ""})
    promotion = promotions.promote(start(world, promote_when="merge").project, "owner")
    assert "without the history of main" in reaches(world, promotion, "blocked").reason
    assert world.project.tickets.filter(kind="catch_up").count() == 1


@pytest.mark.hosts("github")
@pytest.mark.postgresql
def test_an_automatic_release_gives_ci_time_to_start(world):
    world.site.push("develop", {"a": ""}, "feat: add a")
    start(world, release_when="promotion", poll_seconds=20)
    world.ci_runs = lambda branch: branch != "main"
    reaches(world, promotions.promote(world.project, "owner"), "merged")
    world.idle(3)
    assert not world.site.releases()
    world.wait(60)
    world.until(world.site.releases)


@pytest.mark.hosts("local")
def test_the_version_counts_a_squashed_breaking_repair_and_a_tag_off_the_branch(world):
    world.site.push("main", {"old": ""}, "feat: released long ago")
    world.site.git("tag", "v1.0.0", world.site.push("release", {"VERSION": "1"}))
    world.site.git("update-ref", "-d", "refs/heads/release")
    runs = [does(commit="fix: a"), does("touch b", "feat!: drop the old API")]
    world.lands(world.start(merge_method="squash").issue(develop=runs, review=[rejects("Drop it"), APPROVE]))
    release = releases.draft(world.project)
    assert release.tag == "v2.0.0" and "drop the old API" in release.notes and "long ago" not in release.notes
