"""What `project add` and `doctor` find out by trying the token, and by reading the repository's history."""

import pytest

from tests.support.git import commit, ssh_key
from tickets.models import Project
from tickets.owner.doctor import Level, examine

SCOPES = {"push": ["read:repository", "write:issue"], "issues": ["write:repository", "read:issue"]}


@pytest.fixture
def add(forge, site, monkeypatch):
    monkeypatch.setenv("TOKEN", site.token)
    return ("project", "add", "app", site.source, "--host", site.kind, "--token-env", "TOKEN", "--gate", "true")


def token_without(site, right):
    if site.kind == "gitea":
        return site.server.new_token("bot", ["read:user", *SCOPES[right]])
    site.fake.token_rights.discard(right)
    return site.token


@pytest.mark.needs("http")
@pytest.mark.parametrize(("right", "cause"), [("push", "may not push"), ("issues", "may not write issues")])
def test_a_token_is_tried_when_it_is_added_or_replaced_and_by_doctor(forge, site, add, monkeypatch, right, cause):
    forge(*add)
    assert site.branches() == ["main"] and not site.host().issues(None).issues

    monkeypatch.setenv("TOKEN", weak := token_without(site, right))
    assert cause in forge.refuses("project", "set", "app", "--token-env", "TOKEN").lower()
    Project.objects.update(token=weak)
    [finding] = [finding for finding in examine() if finding.subject == "app token"]
    assert finding.level is Level.ERROR and cause in finding.text.lower()
    Project.objects.all().delete()
    assert cause in forge.refuses(*add).lower()


def merge_a_pull(site, branch, *, has_ci):
    head = site.push(branch, {branch.replace("/", "-"): "text"})
    if has_ci:
        site.set_status(head, "build", "success")
    site.merge_by_hand(site.open_pull(branch, "feat: work"))


@pytest.mark.needs("ci")
@pytest.mark.parametrize("has_ci", [True, False])
def test_merged_pull_requests_tell_whether_there_is_ci_and_how_branches_are_named(forge, site, add, has_ci):
    for number in range(3):
        merge_a_pull(site, f"feature/{number}", has_ci=has_ci)
    site.set_status(site.git("rev-parse", "main"), "deploy", "success")
    output = forge(*add)
    assert ("ci=gates" in output) is not has_ci and "branch_prefix=feature/" in output
    assert (Project.objects.get().ci, Project.objects.get().branch_prefix) == ("host", "feat/")


@pytest.mark.hosts("github")
@pytest.mark.parametrize(
    ("trigger", "is_ci"),
    [("{push: {tags: [v*]}}", False), ("{push: {branches: [main]}}", False), ("push", True), ("[pull_request]", True)],
)
def test_without_pull_requests_the_workflows_tell(forge, site, add, trigger, is_ci):
    site.push("main", {".github/workflows/a.yml": f"on: {trigger}\n"})
    assert ("ci=gates" in forge(*add)) is not is_ci


@pytest.mark.hosts("github")
def test_a_check_on_an_earlier_commit_of_the_base_shows_that_there_is_ci(forge, site, add):
    site.set_status(site.git("rev-parse", "main"), "build", "success")
    site.push("main", {"docs": "text"})
    assert "ci=gates" not in forge(*add)


def test_conventions_are_proposed_from_the_history_and_not_set(forge, folder):
    for number in range(3):
        commit(folder, {"a": str(number)}, f"SHOP-{number}: Work\n\nSigned-off-by: A <a@example.invalid>")
    (folder / ".git/refs/heads/feat").write_text((folder / ".git/refs/heads/main").read_text())
    output = forge("project", "add", "app", folder)
    assert all(
        f"set app {setting}" in output for setting in ("commit_style=plain", "sign_off=on", "branch_prefix=forge/")
    )
    assert (Project.objects.get().commit_style, Project.objects.get().sign_off) == ("conventional", False)
    assert "named main" in forge.refuses("project", "set", "app", "branch_prefix=main/")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("branch_prefix=a b/", "such as bot/"), ("branch_prefix=revert/", "undo"), ("signing_key=/no/key", "no file")],
)
def test_a_convention_that_cannot_work_is_refused(forge, app, setting, cause):
    assert cause in forge.refuses("project", "set", "app", setting)


def test_a_key_that_is_pasted_in_place_of_its_path_is_not_repeated(forge, app, tmp_path):
    text = ssh_key(tmp_path / "key").read_text()
    refusal = forge.refuses("project", "set", "app", f"signing_key={text}")
    assert "Give the path" in refusal and text.split("\n")[1] not in refusal


def test_the_key_cannot_be_among_the_files_that_agents_get(forge, app, tmp_path):
    forge("project", "set", "app", f"signing_key={(key := ssh_key(tmp_path / 'key'))}")
    assert "give the signing_key to agents" in forge.refuses("project", "set", "app", f"copy_files={key}")


def test_a_matrix_jobs_name_keeps_its_commas(forge, app):
    forge("project", "set", "app", "advisory_checks=style/*, test (3.14, windows),lint")
    assert Project.objects.get().advisory_checks == "style/*\ntest (3.14, windows)\nlint"
