"""`bootstrap`, on every host."""

from types import SimpleNamespace

import pytest
from django.core.management import CommandError

from tests.support.git import SAMPLE_FILES, ssh_key
from tests.support.loopback import json_response
from tests.support.waiting import until
from tickets.models import Event
from tickets.owner import actions
from tickets.shipping.bootstrap.changes import BRANCH

needs, hosts = pytest.mark.needs, pytest.mark.hosts
CHECKS = {
    "github": ("build", "scan", "title"),
    "gitea": ("CI / build (pull_request)", "Trivy / scan (pull_request)", "PR / title (pull_request)"),
    "gitlab": (),  # it requires the whole pipeline
}
FILES = {
    "github": {".github/ISSUE_TEMPLATE/ticket.md", ".github/dependabot.yml"}
    | {f".github/workflows/{name}.yml" for name in ("ci", "trivy", "pr-title", "release-please")},
    "gitea": {".gitea/ISSUE_TEMPLATE/ticket.md", "renovate.json"}
    | {f".gitea/workflows/{name}.yml" for name in ("ci", "trivy", "pr-title")},
    "gitlab": {".gitlab/issue_templates/Ticket.md", ".gitlab-ci.yml", "renovate.json"},
}


def changes_nothing(site, action):
    """Returns what the action printed."""
    before = site.git("for-each-ref", "refs/heads"), Event.objects.count()
    if site.proxy:
        site.proxy.requests.clear()
    said = action()
    requests = site.proxy.requests if site.proxy else []
    assert [path for method, path in requests if method != "GET" and not path.endswith("upload-pack")] == []
    assert (site.git("for-each-ref", "refs/heads"), Event.objects.count()) == before
    return said


def awaiting_approval(world):
    return world.until(world.project.tickets.filter(kind="bootstrap", status="awaiting_approval").first)


def test_without_apply_the_plan_is_only_shown(site, world, bootstrap):
    world.start()
    said = changes_nothing(site, lambda: bootstrap("--develop"))
    assert "Create the branch develop from main" in said
    assert all(path in said for path in FILES.get(site.kind, ()))
    assert said.endswith("forgeweb bootstrap app --develop --apply\n")


@pytest.mark.slow
@needs("protection")
@pytest.mark.postgresql
def test_a_repository_is_set_up_once_and_its_pull_request_takes_the_usual_path(site, world, bootstrap):
    world.start()
    world.ci_runs = lambda branch: False
    planned = bootstrap("--develop").replace("to do    ", "done     ").splitlines()
    assert bootstrap("--develop", "--apply").splitlines()[:-1] == planned[:-1]

    host, (pull,) = site.host(), site.pulls()
    assert (world.project.base, world.project.promote_to) == ("develop", "main")
    assert {"ready-to-dev", "forge:in-progress", "docs", "chore", "refactor", "priority:high"} <= host.labels()
    assert set(site.files(BRANCH)) == set(SAMPLE_FILES) | FILES[site.kind]
    for branch in ("develop", "main"):
        protection = host.protection(branch)
        assert (protection.required_checks, protection.up_to_date) == (CHECKS[site.kind], True)
    for flags in (["--apply"], ["--apply", "--develop"]):
        assert "Nothing to change" in changes_nothing(site, lambda: bootstrap(*flags))  # noqa: B023

    if site.kind == "gitea":  # it has parsed the workflows, and waits for a runner under the required names
        until("Gitea queues them", lambda: {check.name for check in host.checks(pull.head)} == set(CHECKS["gitea"]))
    for name in CHECKS[site.kind] or ["build"]:
        site.set_status(pull.head, name, "success")
    actions.approve(awaiting_approval(world), "owner")
    world.until(lambda: BRANCH not in site.branches())
    assert FILES[site.kind] <= set(site.files("develop"))
    assert "Nothing to change" in changes_nothing(site, lambda: bootstrap("--apply", "--develop"))


@pytest.mark.slow
@hosts("gitea")
def test_gitea_reports_the_required_checks_for_awkward_gates_and_for_every_new_head(site, world, bootstrap):
    world.start(gates="echo '${{ x }}: \"y\" # z'")
    bootstrap("--apply")
    head = site.push(BRANCH, {"more": "1"})
    until("Gitea queues them", lambda: {check.name for check in site.host().checks(head)} == set(CHECKS["gitea"]))


@hosts("local")
def test_a_folder_gets_its_develop_branch_and_is_told_what_is_skipped(site, world, bootstrap):
    world.start()
    assert "a folder has none" in changes_nothing(site, lambda: bootstrap("--apply"))
    bootstrap("--apply", "--develop")
    assert (site.branches(), world.project.base, world.project.promote_to) == (["develop", "main"], "develop", "main")
    assert "Nothing to change" in changes_nothing(site, lambda: bootstrap("--apply", "--develop"))


@hosts("github")
@pytest.mark.postgresql
def test_the_repositorys_own_files_are_kept_and_their_unsure_checks_not_required(site, world, bootstrap):
    theirs = {".github/workflows/ci.yaml": "on: push\njobs: {build: {steps: []}}\n", "renovate.json": "{}\n"}
    site.push("main", theirs)
    world.start()
    assert ".github/workflows/ci.yaml is kept" in bootstrap("--apply")
    changed = site.git("diff", "--name-status", "main", BRANCH).splitlines()
    added = FILES["github"] - {".github/workflows/ci.yml", ".github/dependabot.yml"}
    assert set(changed) == {f"A\t{path}" for path in added}
    assert site.host().protection("main").required_checks == ("scan", "title")
    assert world.project.dependency_bots == ""


@hosts("github")
def test_branches_that_are_set_already_are_both_covered(site, world, bootstrap):
    site.push("next", {"packages/api/file": "1"})
    site.push("main", {".github/dependabot.yml": "version: 2\n"})
    world.start(base="next", promote_to="main", setup="make deps\r\nmake more", package_gates="api=make api")
    bootstrap("--apply")
    ci = site.git("show", f"{BRANCH}:.github/workflows/ci.yml")
    assert 'branches: ["next", "main"]' in ci
    assert all(text in ci for text in ('"make deps\\nmake more"', "sh check.sh", "cd ./packages/api && make api"))
    assert ".github/dependabot.yml" not in site.files(BRANCH)  # it would conflict at the next promotion
    assert all(site.host().is_strict(branch, CHECKS["github"]) for branch in ("next", "main"))


@hosts("github")
def test_new_gates_update_the_open_pull_request_until_a_person_commits_on_it(site, world, bootstrap):
    world.start()
    bootstrap("--apply")
    assert world.project.dependency_bots == "dependabot[bot]"
    world.set(gates="make lint")
    assert "Update pull request" in bootstrap("--apply")
    assert "make lint" in site.git("show", f"{BRANCH}:.github/workflows/ci.yml")
    for name in CHECKS["github"]:
        site.set_status(head := site.git("rev-parse", BRANCH), name, "success")
    assert awaiting_approval(world).pulls.get().head == head
    site.push(BRANCH, {".github/workflows/ci.yml": "mine"})
    assert "Nothing to change" in changes_nothing(site, lambda: bootstrap("--apply"))
    (pull,) = site.pulls()
    site.close_pull(pull.number)
    with pytest.raises(CommandError, match="Somebody has committed"):
        bootstrap("--apply")


@hosts("github")
@pytest.mark.parametrize("path", ["/labels$", "/pulls$", "/rulesets$"])
def test_a_run_that_breaks_off_is_finished_by_the_next(site, world, bootstrap, path):
    world.start()
    site.proxy.lose_reply("POST", path)
    with pytest.raises(CommandError, match="failing"):
        bootstrap("--apply")
    bootstrap("--apply")
    assert (len(site.pulls()), world.project.pulls.count()) == (1, 1)
    assert "Nothing to change" in bootstrap()


@hosts("github")
def test_protection_that_the_plan_forbids_is_skipped_with_its_remedy(site, world, bootstrap):
    site.fake.has_rulesets = False
    world.start()
    assert "skipped   Protection of main: GitHub's plan cannot" in bootstrap("--apply")
    assert world.project.pulls.count() == 1


@hosts("github")
@pytest.mark.postgresql
def test_a_refused_protection_fails_the_command_and_still_hands_the_pull_request_over(site, world, bootstrap):
    world.start()
    site.proxy.answer("POST", "/rulesets$", json_response({"message": "Resource not accessible"}, 403))
    with pytest.raises(CommandError, match="may not protect main"):
        bootstrap("--apply")
    assert world.project.pulls.count() == 1


@needs("protection")
def test_the_owner_is_told_when_the_hosts_ci_is_off(site, world, bootstrap):
    if site.kind == "gitea":
        site.api("PATCH", "", {"has_actions": False})
    elif site.kind == "github":
        site.fake.actions["enabled"] = False
    else:
        site.fake.settings["builds_access_level"] = "disabled"
    world.start()
    assert "is off. Turn it on" in bootstrap()


@hosts("github")
def test_a_secret_in_a_gate_is_never_committed(site, world, bootstrap):
    world.start(gates=f"TOKEN={site.token} make test")
    with pytest.raises(CommandError, match="holds a secret"):
        changes_nothing(site, lambda: bootstrap("--apply"))
    assert site.branches() == ["main"]


@hosts("gitlab")
def test_it_waits_for_a_host_that_sees_its_branch_late(world, bootstrap, monkeypatch):
    unseen, waited = world.start().site.fake.unseen_branches, []

    def sleep(seconds):
        waited.append(seconds)
        if sum(waited) > 35:
            unseen.clear()

    unseen.add(BRANCH)
    monkeypatch.setattr("tickets.shipping.opening.time", SimpleNamespace(sleep=sleep))
    bootstrap("--apply")
    assert len(world.site.pulls(BRANCH)) == 1


@hosts("github", "gitlab")
def test_its_commit_follows_the_projects_conventions_and_plain_titles_get_no_check(world, bootstrap, tmp_path):
    world.start(commit_style="plain", sign_off="on", signing_key=ssh_key(tmp_path / "key"))
    bootstrap("--apply")
    raw = world.site.git("cat-file", "commit", BRANCH)
    assert "\n\nSet up checks" in raw and "\nSigned-off-by: " in raw and "BEGIN SSH SIGNATURE" in raw
    assert "TYPE: SUMMARY" not in (diff := world.site.git("diff", "main", BRANCH)) and "release-please" not in diff
