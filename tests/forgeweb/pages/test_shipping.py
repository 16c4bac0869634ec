import pytest

from tests.forgeweb.pages.forms import form_on
from tests.forgeweb.pages.rows import CONTENT, a_ticket, an_approval, fresh
from tests.support.git import commit, git, sample_checkout
from tickets.owner import projects

SHIP = "/settings/projects/app"


@pytest.fixture
def folder(db, tmp_path, settings):
    settings.FORGE_HOME = tmp_path
    checkout = sample_checkout(tmp_path / "app")
    git(checkout, "checkout", "-qb", "develop")
    projects.add("app", str(checkout), "local", "", {"gates": "true"})
    return checkout


def test_an_update_is_approved_from_the_inbox_though_an_issue_has_its_number(owner):
    issue = a_ticket("backlog")
    update = an_approval(kind="dependency", number=issue.number)
    inbox = owner.get("/").text
    assert "/t/app/pr1/do/approve/" in inbox and "do/reject/" not in inbox
    assert "Budgets" not in owner.get("/t/app/pr1/").text
    owner.post("/t/app/pr1/do/approve/", {"content": CONTENT})
    assert (fresh(update).status, fresh(issue).status) == ("in_review", "backlog")


def test_a_page_promotes_only_the_commits_that_it_listed(owner, folder):
    projects.change(projects.find("app"), {"promote_to": "main"}, "owner")
    commit(folder, {"a": ""}, "feat: add a")
    listed = form_on(owner, f"{SHIP}/ship/", "Promote…")()
    commit(folder, {"b": ""}, "feat!: add b")
    moved = form_on(owner, listed, "Promote 1 commit")()
    assert "feat!: add b" in moved.text and not projects.find("app").pulls.exists()
    assert "promote develop to main" in form_on(owner, moved, "Promote 2 commits")().text


def test_a_post_that_names_no_commit_promotes(owner, folder):
    assert "no branch to promote to" in owner.post(f"{SHIP}/promote/", follow=True).text
    projects.change(projects.find("app"), {"promote_to": "main"}, "owner")
    commit(folder, {"a": ""}, "feat: add a")
    assert "promote develop to main" in owner.post(f"{SHIP}/promote/", follow=True).text
    assert "PR 1" in owner.get(f"{SHIP}/ship/").text


def test_only_the_commit_that_the_owner_saw_is_released(owner, folder):
    seen = commit(folder, {"a": ""}, "feat: add <b>a</b>")
    draft = owner.post(f"{SHIP}/release/").text
    assert "v0.1.0" in draft and "<b>a" not in draft

    newer = commit(folder, {"b": ""}, "fix: add b")
    assert "has moved" in owner.post(f"{SHIP}/release/", {"sha": seen}).text
    assert "No check has run" in owner.post(f"{SHIP}/release/", {"sha": newer}).text
    assert git(folder, "tag") == ""
    form = {"sha": newer, "version": "1.0.0", "unchecked": ""}
    assert "Released v1.0.0" in owner.post(f"{SHIP}/release/", form, follow=True).text
    assert git(folder, "rev-parse", "v1.0.0^{commit}") == newer
