import pytest

from tests.support.claude_cli import DUMMY_KEY, bundled_claude
from tickets.doctor import Level, examine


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
