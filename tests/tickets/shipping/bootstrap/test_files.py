"""The files that bootstrap writes, run as a runner would run them."""

import json
import os
import shutil
import subprocess

import pytest
import yaml

from tickets.core.text import conventional
from tickets.shipping.bootstrap import catalogue, workflows
from tickets.shipping.bootstrap.content import FileTexts

HOSTS = ("github", "gitea", "gitlab")
# Each gate, and what it prints.
AWKWARD = {
    "echo 'a: b # c'": "a: b # c",
    'echo "it\'s" \\"so\\"': 'it\'s "so"',
    "echo '${{ secrets.TOKEN }}' '${{'": "${{ secrets.TOKEN }} ${{",
    "! false && echo '%%steps é 🙂 * &a {b} [c]'": "%%steps é 🙂 * &a {b} [c]",
    "cd / && echo moved; exit 0": "moved",
    "echo one\n# a comment\nls marker": "one\nmarker",
    "true": "",
}


def content(host, commands=("make test",), paths=(), branches=("develop", "main")):
    return FileTexts(host, "main", branches, tuple(commands), 1800, paths)


def files(host, *args, **options):
    return {file.path: file.text for file in catalogue.files_for(content(host, *args, **options), ())}


def sh(script, cwd=None, **env):
    env |= {"PATH": os.environ["PATH"]}
    return subprocess.run(["sh", "-c", script], cwd=cwd, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("host", HOSTS)
def test_gates_stay_text_and_run_as_they_do_in_forge(host, tmp_path):
    (tmp_path / "marker").touch()
    if host == "gitlab":
        scripts = ["\n".join(yaml.safe_load(text := content(host, AWKWARD).gitlab_ci())["build"]["script"])]
    else:
        steps = yaml.safe_load(text := content(host, AWKWARD).build())["jobs"]["build"]["steps"]
        scripts = [step["run"] for step in steps[1:]]
    assert "${{" not in text
    assert "".join(sh(script, tmp_path).stdout for script in scripts).strip() == "\n".join(AWKWARD.values()).strip()


@pytest.mark.parametrize("branches", [("main",), ("2.0", "release/é")])
def test_githubs_workflows_pass_actionlint(tmp_path, branches):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH (conda-forge has it)")
    written = files("github", ["uv sync", *AWKWARD], ["pyproject.toml"], branches)
    names = [path.rpartition("/")[2] for path in written if catalogue.is_ci(path)]
    for name in names:
        (tmp_path / name).write_text(written[f".github/workflows/{name}"])
    done = subprocess.run(["actionlint", "-shellcheck=", *names], cwd=tmp_path, capture_output=True, text=True)
    assert (len(names), done.returncode, done.stdout + done.stderr) == (4, 0, "")


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize(
    ("title", "passes"),
    [
        (conventional("Add a café", ""), True),
        (conventional("feat(api, ui)!: drop v1", ""), True),
        ("revert: feat: add one", True),
        ("chore(deps-dev): bump @types/node from 1.0.0 to 1.0.1", True),
        ("Chore(deps): Bump actions/checkout from 5 to 6", True),
        ("chore(release/1.x): release 1.2.0", True),
        ("Draft: fix: `touch pwned` $(touch pwned)", True),
        ('"; touch pwned; echo "fix: x', False),
        ("Add a feature", False),
        ("feat:", False),
    ],
)
def test_the_title_check_takes_conventional_titles_as_text(host, title, passes, tmp_path):
    if host == "gitlab":
        (script,) = yaml.safe_load(content(host).gitlab_ci())["title"]["script"]
    else:
        script = yaml.safe_load(content(host).title())["jobs"]["title"]["steps"][0]["run"]
    assert "${{" not in script
    done = sh(f"set -e\n{script}", tmp_path, TITLE=title, CI_MERGE_REQUEST_TITLE=title, AUTHOR="owner")
    assert (done.returncode == 0, list(tmp_path.iterdir())) == (passes, [])


@pytest.mark.parametrize("author", ["dependabot[bot]", ""])
def test_an_app_and_a_merge_queue_pass_the_title_check(author):
    script = yaml.safe_load(content("github").title())["jobs"]["title"]["steps"][0]["run"]
    assert sh(script, TITLE="Bump x from 1 to 2", AUTHOR=author).returncode == 0


@pytest.mark.parametrize("host", ["github", "gitea"])
def test_actions_are_pinned_by_content(host):
    read = [yaml.safe_load(text) for path, text in files(host).items() if catalogue.is_ci(path)]
    used = [step["uses"] for file in read for job in file["jobs"].values() for step in job["steps"] if "uses" in step]
    assert {len(name.partition("@")[2].removeprefix("sha256:")) for name in used} == {40, 64}


def test_updates_go_to_the_base_and_releases_come_from_the_branch_it_is_promoted_to():
    written = files("github", paths=["pyproject.toml", "uv.lock", "package.json", "docs/Gemfile"])
    updates = yaml.safe_load(written[".github/dependabot.yml"])["updates"]
    assert [(update["package-ecosystem"], update["target-branch"]) for update in updates] == [
        (name, "develop") for name in ("github-actions", "npm", "uv")
    ]
    release = yaml.safe_load(written[".github/workflows/release-please.yml"])["jobs"]["release-please"]["steps"][0]
    token = "${{ secrets.RELEASE_PLEASE_TOKEN }}"
    assert release["with"] == {"token": token, "target-branch": "main", "release-type": "python"}
    assert json.loads(files("gitea")["renovate.json"])["baseBranches"] == ["develop"]


def test_a_package_manager_that_the_gates_use_is_installed_first():
    job = yaml.safe_load(content("gitlab", ["cd api && uv run pytest"], ["pyproject.toml"]).gitlab_ci())["build"]
    assert (job["image"], job["script"][0], len(job["script"])) == ("python:3", "pip install uv", 2)


@pytest.mark.parametrize(
    ("host", "theirs", "text", "ours"),
    [
        ("github", ".github/workflows/CI.yaml", "", ".github/workflows/ci.yml"),
        ("github", ".github/workflows/tests.yml", "\ufeffname: 'CI'\r\n", ".github/workflows/ci.yml"),
        ("github", ".github/workflows/x.yml", "  - uses: aquasecurity/trivy-action@x", ".github/workflows/trivy.yml"),
        ("github", ".github/dependabot.yaml", "", ".github/dependabot.yml"),
        ("github", "renovate.json5", "", ".github/dependabot.yml"),
        ("github", "release-please-config.json", "", ".github/workflows/release-please.yml"),
        ("github", ".github/issue_template.md", "", ".github/ISSUE_TEMPLATE/ticket.md"),
        ("github", ".github/ISSUE_TEMPLATE", "a link or a file", ".github/ISSUE_TEMPLATE/ticket.md"),
        ("gitea", ".github/ISSUE_TEMPLATE/Ticket.yaml", "", ".gitea/ISSUE_TEMPLATE/ticket.md"),
        ("gitea", ".github/dependabot.yml", "", "renovate.json"),
        ("gitlab", ".renovaterc", "", "renovate.json"),
        ("gitlab", ".gitlab-ci.yaml", "", ".gitlab-ci.yml"),
    ],
)
def test_a_file_under_another_spelling_stands_in_for_ours_and_for_no_other(host, theirs, text, ours):
    paths = [theirs, "README.md", ".github/ISSUE_TEMPLATE/bug.md", "web/renovate.json"]
    existing = {
        file.path: file.existing_equivalent(paths, lambda path: text)
        for file in catalogue.files_for(content(host), paths)
    }
    assert {path: found for path, found in existing.items() if found} == {ours: theirs}


def test_giteas_workflows_join_the_folder_in_use_since_a_new_one_would_turn_it_off():
    paths = [file.path for file in catalogue.files_for(content("gitea"), [".github/workflows/deploy.yml"])]
    assert {path.rpartition("/")[0] for path in paths if catalogue.is_ci(path)} == {".github/workflows"}


@pytest.mark.parametrize(
    ("workflow", "checks"),
    [
        ("{on: [push, pull_request], jobs: {build: {name: Build it}, deploy: {steps: []}}}", ["Build it"]),
        ("{on: {pull_request: {branches: [main]}}, jobs: {build: {steps: []}}}", ["build"]),
        ("{on: {pull_request: {branches: [other]}}, jobs: {build: {steps: []}}}", []),
        ("{on: {pull_request: {paths: [src]}}, jobs: {build: {steps: []}}}", []),
        ("{on: {pull_request: {types: [opened]}}, jobs: {build: {steps: []}}}", []),
        ("{on: push, jobs: {build: {steps: []}}}", []),
        ("{on: pull_request, jobs: {build: {strategy: {matrix: {}}}}}", []),
        ("{on: pull_request, jobs: {build: {name: '${{ vars.X }}'}}}", []),
        ("{not yaml", []),
    ],
)
def test_only_checks_that_are_sure_to_report_are_required(workflow, checks):
    assert workflows.checks("github", [workflow], "main") == checks


def test_a_gitlab_pipeline_is_required_only_if_it_is_sure_to_run():
    assert workflows.checks("gitlab", [content("gitlab", []).gitlab_ci()], "main") == ["pipeline"]
    for text in ("build: {only: [tags]}", "{workflow: {rules: [if: $CI_COMMIT_TAG]}, build: {script: [make]}}"):
        assert workflows.checks("gitlab", [text], "main") == []
