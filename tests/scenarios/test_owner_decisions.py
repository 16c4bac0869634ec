"""What the owner is shown and offered when a ticket comes back, and what moving or removing a project does."""

import shutil

import pytest

from forgeweb.display import charts
from tests.forgeweb.pages.forms import form_on
from tests.support.git import commit, git, sample_checkout
from tests.support.sites import READY
from tests.support.world import FEATURE, asks, does
from tickets.changes.rework import read_rework
from tickets.core.steps import Step
from tickets.engine import runner, scheduler
from tickets.errors import Refused
from tickets.models import Job, Project, Ticket
from tickets.owner import actions, overrides, overview, projects, reverts
from tickets.runtime import paths

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
SHIP = "/settings/projects/app/ship/"


def section(page, name):
    return page.partition(f'<section id="{name}">')[2].partition("</section>")[0]


@pytest.mark.hosts("local", "gitea")
@pytest.mark.postgresql
def test_a_reworked_change_shows_the_note_the_reply_and_only_what_is_new(world, owner):
    n = world.start(merge="ask").issue(develop=[does(), does("echo polished > src/polish", body="It is polished now.")])
    url = world.settles(n, "awaiting_approval").get_absolute_url()
    assert "Reworked" not in owner.get(url).text
    form_on(owner, url, "Send back")(text="Polish it")
    world.site.push("main", {"elsewhere": "on the base\n"})
    world.settles(n, "awaiting_approval")

    for page in (owner.get("/").text, owner.get(url).text):
        assert "Reworked" in page and "Polish it" in page and "It is polished now." in page
    new = section(page, "reworked")
    assert "polished" in new and f"src/f{n}.sh" not in new and "elsewhere" not in new


def test_a_change_that_returns_after_a_conflict_says_so_and_shows_the_resolution(world, owner):
    n = world.start(merge="ask").issue(develop=[does(f"{FEATURE}; echo mine > notes"), does("echo both > notes")])
    url = world.settles(n, "awaiting_approval").get_absolute_url()
    world.site.push("main", {"notes": "theirs\n"})
    world.owner(actions.approve, n)
    world.until(lambda: world.roles(n).count("review") == 2)
    world.settles(n, "awaiting_approval")

    assert "It conflicts with its base: notes" in (page := owner.get(url).text).partition("<section")[0]
    assert "both" in section(page, "reworked") and f"src/f{n}.sh" not in section(page, "reworked")


@pytest.mark.hosts("local", "gitea")
@pytest.mark.parametrize(("choice", "is_merged"), [("Build on its commits", True), ("Use a new branch", False)])
def test_somebody_elses_branch_is_built_on_only_if_the_owner_chooses_that(world, owner, choice, is_merged):
    theirs = world.site.push("feat/1", {"theirs": ""})
    n = world.start().issue()
    url = world.settles(n, "blocked").get_absolute_url()
    with pytest.raises(Refused, match="No agent can settle"):
        world.owner(actions.answer, n, "No")
    world.owner(overrides.send_to_development, n)
    world.settles(n, "blocked")

    form_on(owner, url, choice)()
    world.settles(n, "merged")
    assert ("theirs" in world.site.files()) == is_merged
    assert is_merged or world.site.git("rev-parse", "feat/1") == theirs


@pytest.mark.hosts("local", "gitea")
def test_a_cancelled_undo_leaves_no_trace_but_its_timeline(world, owner):
    world.lands(n := world.start().issue())
    own_pull = overview.as_json()["tickets"][0]["pull_request"]
    world.owner(reverts.revert, n, "")
    page = form_on(owner, world.ticket(n).get_absolute_url(), "Cancel the undo")().text
    world.settles(n, "merged")

    assert "stays merged" in page and "<ins>+2</ins>" in section(page, "changes")
    assert world.site.branches() == ["main"] and overview.as_json()["tickets"][0]["pull_request"] == own_pull


@pytest.mark.postgresql
def test_a_failed_undo_is_a_card_until_the_owner_keeps_the_merge(world, owner):
    world.lands(n := world.start().issue())
    world.site.push("main", {"tests/test_user.sh": f"sh src/f{n}.sh\n"})
    world.owner(reverts.revert, n, "")
    world.settles(n, "merged")
    assert "Undo failed" in (inbox := owner.get("/").text) and "What failed" in inbox and not section(inbox, "merged")
    assert "Checks passed" in owner.get(world.ticket(n).get_absolute_url()).text

    assert "Nothing needs you" in form_on(owner, "/", "Keep it merged")().text
    world.until(lambda: world.site.branches() == ["main"])


@pytest.mark.postgresql
def test_each_merge_of_a_ticket_keeps_its_own_figures(world, owner):
    world.lands(n := world.start().issue())
    world.ticket(n).runs.update(cost_usd=1)
    world.owner(reverts.revert, n, "")
    world.settles(n, "backlog")
    world.owner(actions.start, n)
    world.settles(n, "merged")
    world.ticket(n).runs.filter(cost_usd=None).update(cost_usd=2)

    again, first = owner.get("/activity/").text.split('<li id="merge-')[1:]
    assert "$4.00" in again and "Undone" not in again and "?undo" in again
    assert "$2.00" in first and "Undone" in first and "?undo" not in first
    assert [chart.headline for chart in charts.figures(7).charts][::3] == ["2", "100%"]


@pytest.mark.hosts("github")
def test_a_new_ticket_that_its_label_starts_first_is_not_refused(world, monkeypatch):
    world.start()
    actions.pause(None, "owner")
    change_labels = type(world.site.host()).change_labels

    def label_and_sync(*arguments):
        monkeypatch.setattr(type(arguments[0]), "change_labels", change_labels)
        change_labels(*arguments)
        world.until(Ticket.objects.filter(status="ready").exists)

    monkeypatch.setattr(type(world.site.host()), "change_labels", label_and_sync)
    ticket = actions.add_ticket(world.project, "Tidy up", "", "owner", [READY], plan_first=True)
    assert ticket.status == "ready" and ticket.plan_first


def test_a_ticket_at_the_top_keeps_a_slot_through_its_projects_preflight(world, settings, tmp_path):
    world.start().lands(world.issue())
    second, _ = projects.add("second", str(sample_checkout(tmp_path / "second")), "local", "", {"gates": "true"})
    urgent = actions.add_ticket(second, "Urgent", "", "owner")
    actions.set_priority(urgent, 5, "owner")
    for _ in range(settings.FORGE_WORKTREES):
        world.issue()
    Ticket.objects.update(order_is_read=True)
    scheduler.tick()
    assert Ticket.objects.exclude(slot=None).count() == settings.FORGE_WORKTREES - 1


def test_a_moved_branch_gets_a_new_version_and_a_refused_one_keeps_the_draft(world, owner):
    world.site.git("tag", "v0.1.0", "main")
    world.start().site.push("main", {"a": ""}, "fix: a")
    tag = form_on(owner, form_on(owner, SHIP, "Draft a release")(), "Tag and publish")
    world.site.push("main", {"b": ""}, "feat!: b")
    moved = tag()
    assert 'name="version" value="v1.0.0"' in moved.text

    refused = form_on(owner, moved, "Tag and publish")(version="0.0.1")
    assert "above 0.1.0" in refused.text and 'value="0.0.1"' in refused.text
    unchecked = form_on(owner, moved, "Tag and publish")()
    assert "Wait for CI" not in unchecked.text
    assert "Released v1.0.0" in form_on(owner, unchecked, "Publish it unchecked")().text


def test_commits_that_are_not_conventional_still_get_a_draft(world, owner):
    world.site.git("tag", "v0.1.0", "main")
    world.start().site.push("main", {"a": ""}, "Make it faster")
    page = form_on(owner, SHIP, "Draft a release")().text
    assert 'value="v0.1.1"' in page and "Make it faster" in page and "check the version" in page


@pytest.mark.postgresql
def test_a_moved_folder_keeps_its_tickets_and_another_repository_is_refused(world, owner, tmp_path):
    n = world.start(merge="ask").issue()
    world.settles(n, "awaiting_approval")
    (other := tmp_path / "other").mkdir()
    git(other, "init", "-qb", "main")
    commit(other, {"unrelated": ""})
    clone, save = paths.clone_of(world.project), form_on(owner, "/settings/projects/app/", "Save")
    assert "only follow its own repository" in save(source=str(other)).text
    assert clone.tip("main") == world.site.git("rev-parse", "main")

    moved = world.site.folder.rename(tmp_path / "moved")
    assert "Saved app" in save(source=f"{moved}/").text
    world.owner(actions.approve, n)
    world.reaches(n, "merged")
    assert (moved / f"src/f{n}.sh").exists()


@pytest.mark.hosts("gitea")
def test_a_copy_with_the_same_history_and_other_issues_is_refused(world, request, tmp_path):
    world.lands(world.start().issue())
    copy = type(world.site).create(request, tmp_path / "copy")
    git(None, f"--git-dir={world.site.git_dir}", "push", "-qf", copy.remote("owner"), "main")
    copy.issue("Something else")
    with pytest.raises(Refused, match="does not have the issues"):
        projects.change(world.project, {}, "owner", source=copy.source, token=copy.token)


def test_a_project_is_removed_while_its_host_hangs_and_its_tickets_do_not_return(world, monkeypatch):
    world.start().site.issue("An old idea")
    world.until(Ticket.objects.exists)

    def hangs_until_it_is_removed(context):
        overrides.remove_project(context.project, "owner")
        context.host.issues(None)

    with monkeypatch.context() as patch:
        patch.setitem(runner.STEPS, Step.SYNC, hangs_until_it_is_removed)
        world.until(lambda: not Project.objects.exists())
    world.start().idle(5)
    assert not Ticket.objects.exists() and not Job.objects.exists()


@pytest.mark.parametrize(("choice", "is_merged"), [("Build on its commits", True), ("Use a new branch", False)])
def test_a_branch_that_appears_while_saved_work_waits_is_asked_about_too(world, owner, choice, is_merged):
    n = world.start().issue(develop=[asks("Which?", FEATURE), does("true")])
    url = world.settles(n, "blocked").get_absolute_url()
    world.site.push("feat/1", {"theirs": ""})
    world.site.push("main", {"later": ""})
    world.owner(actions.answer, n, "That one")
    assert world.settles(n, "blocked").cause == "branch"

    form_on(owner, url, choice)()
    world.settles(n, "merged")
    assert {f"src/f{n}.sh", "later"} <= set(world.site.files()) and ("theirs" in world.site.files()) == is_merged


def test_a_second_failed_undo_is_not_decided_from_the_page_of_the_first(world, owner):
    world.lands(n := world.start().issue())
    world.site.push("main", {"tests/test_user.sh": f"sh src/f{n}.sh\n"})
    forms = []
    for _ in range(2):
        world.owner(reverts.revert, n, "It broke")
        assert "It broke</textarea>" in owner.get(world.settles(n, "merged").get_absolute_url()).text
        forms.append(form_on(owner, "/", "Keep it merged"))
    assert "has changed since" in forms[0]().text and "stays merged" in forms[1]().text
    world.until(lambda: world.site.branches() == ["main"])


@pytest.mark.parametrize("has_clone", [True, False])
def test_a_folder_without_forges_last_merge_is_another_repository(world, tmp_path, has_clone):
    world.start()
    git(None, "clone", "-q", str(world.site.folder), str(copy := tmp_path / "copy"))
    world.lands(world.issue())
    if not has_clone:
        shutil.rmtree(paths.clone_of(world.project).path)
    with pytest.raises(Refused, match="only follow its own"):
        projects.change(world.project, {}, "owner", source=str(copy))

    git(moved := world.site.folder.rename(tmp_path / "moved"), "branch", "-m", "main", "trunk")
    projects.change(world.project, {"base": "trunk"}, "owner", source=str(moved))
    assert Project.objects.get().base == "trunk"


def test_a_rework_that_cannot_be_compared_shows_no_older_one(world):
    n = world.start(merge="ask").issue(develop=[does(), does("echo polished > src/polish")])
    world.settles(n, "awaiting_approval")
    world.owner(actions.reject, n, "Polish it")
    pull = world.settles(n, "awaiting_approval").open_pull()
    assert pull.reworked_files.exists()
    pull.owner_saw = "1" * 40
    read_rework(paths.clone_of(world.project), pull, pull.fork, pull.head).keep_on(pull)
    assert not pull.reworked_files.exists()


def test_a_change_that_follows_an_undo_says_so(world, owner):
    world.lands(n := world.start().issue())
    world.owner(reverts.revert, n, "It broke")
    world.settles(n, "backlog")
    world.set(merge="ask")
    world.owner(actions.start, n)
    world.settles(n, "awaiting_approval")
    assert "You undid its last merge. It broke" in owner.get("/").text
