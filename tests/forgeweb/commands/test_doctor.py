import pytest

from tests.forgeweb.pages.rows import a_ticket
from tests.support.claude_cli import DUMMY_KEY, bundled_claude
from tickets.owner.doctor import Level, examine
from tickets.runtime import paths


def findings():
    return {finding.subject: finding for finding in examine()}


def test_a_missing_cli_is_an_error_with_its_remedy(forge):
    assert "FORGE_CLAUDE_BIN" in findings()["claude"].text
    assert "1 error" in forge.refuses("doctor")


def test_a_healthy_machine_says_which_credential_pays(forge, app, settings, monkeypatch):
    settings.FORGE_CLAUDE_BIN, settings.FORGE_MIN_FREE_GB = str(bundled_claude()), 0
    monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
    output = forge("doctor")
    assert "ANTHROPIC_API_KEY" in output and DUMMY_KEY not in output
    assert "forgeweb serve" in output


@pytest.mark.hosts("gitea")
def test_a_hosted_project_is_checked_for_ci_and_protection(forge, site, monkeypatch):
    monkeypatch.setenv("TOKEN", site.token)
    forge("project", "add", "app", site.source, "--host", "gitea", "--token-env", "TOKEN", "--gate", "true")
    assert "not protected" in findings()["app protection"].text and "ci=gates" in findings()["app CI"].text

    site.protect(checks=["ci/build"], up_to_date=True)
    assert "bypass" in findings()["app protection"].text
    site.proxy.down = True
    assert findings()["app"].level is Level.ERROR


def test_it_names_steps_that_keep_failing_and_folders_that_hold_a_slot(forge):
    a_ticket("closed", failed_step="release", failures=3, error="Will try again. Device busy")
    a_ticket("in_progress", failed_step="develop", failures=1)
    paths.folder("worktrees/app/77").mkdir(parents=True)
    found = findings()
    assert "Device busy" in found["app #1"].text and "worktrees/app/1" in found["app #1"].text
    assert "app #2" not in found and "app/77" in found["worktrees"].text
