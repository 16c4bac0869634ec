import json

from tests.support.git import commit, git


def test_a_promotion_is_listed_apart_from_the_tickets_and_named_by_its_pull_request(forge, app, folder):
    git(folder, "branch", "stable")
    assert "to itself" in forge.refuses("project", "set", "app", "promote_to=main")
    forge("project", "set", "app", "promote_to=stable")
    assert "nothing to promote" in forge.refuses("promote", "app")
    commit(folder, {"a": ""}, "feat: add a")
    assert "app PR 1" in forge("promote", "app")

    status = json.loads(forge("status", "--json"))
    assert (status["tickets"], status["pull_requests"][0]["kind"]) == ([], "promotion")
    assert "no ticket 1" in forge.refuses("ticket", "cancel", "app", "1")
    assert "is closed" in forge("ticket", "cancel", "app", "PR1")


def test_a_release_can_be_looked_at_first_and_is_made_once(forge, app, folder):
    commit(folder, {"a": ""}, "feat: add é")
    assert forge("release", "app", "--dry-run").startswith("v0.1.0\n\n### Features\n\n- add é")
    assert git(folder, "tag") == ""
    assert "no check has run" in forge.refuses("release", "app")
    forge("release", "app", "--unchecked")
    assert "nothing to release" in forge.refuses("release", "app")
    assert git(folder, "tag") == "v0.1.0"
