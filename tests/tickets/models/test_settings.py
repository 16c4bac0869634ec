import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.git import sample_checkout
from tickets.core.lifecycle import Budget
from tickets.models import Project
from tickets.models.project import SETTINGS
from tickets.models.settings import groups
from tickets.owner.project_form import apply_settings

ROOT = Path(__file__).parents[3]
NEW_SETTINGS = """
    reviewers = ListSetting(blank=True, parser=parsers.logins, help_text="Who is asked to review")
    deploy_key = SecretSetting(blank=True, help_text="Signs deployments")
"""
USE_NEW_SETTINGS = """
import sys, django
django.setup()
from django.core.management import call_command, load_command_class
from django.test import Client
from forgeweb import signin
from forgeweb.views.signin import BACKEND
from tickets.models import Project

call_command("makemigrations", "tickets", name="new_settings", verbosity=0)
call_command("project", "add", "app", sys.argv[1], "--set", "reviewers=@ann, bob")
call_command("project", "set", "app", "deploy-key=first-secret")
call_command("project", "show", "app")
client = Client(SERVER_NAME="localhost")
client.force_login(signin.owner(), BACKEND)
print(client.get("/settings/projects/app/").text, client.get("/admin/tickets/project/1/change/").text)
print("stored:", Project.objects.get().deploy_key[::-1])
load_command_class("forgeweb", "project").run_from_argv(["forgeweb", "project", "set", "--help"])
"""


def test_every_setting_is_in_a_table_in_the_docs():
    rows = [row for page in ROOT.glob("docs/**/*.md") for row in page.read_text().splitlines() if row.startswith("|")]
    # A setting's row has its name, alone or in a list of names, in one of the first two columns.
    cells = [cell for row in rows for cell in row.split("|")[1:3] if re.fullmatch(r"( `\w+`,?)+ ", cell)]
    missing = SETTINGS.keys() - set(re.findall(r"\w+", " ".join(cells)))
    assert not missing, "Add a row for each to docs/settings.md."


def test_every_field_that_the_owner_may_edit_is_a_setting_or_the_connection():
    editable = {field.name for field in Project._meta.fields if field.editable}
    assert editable - SETTINGS.keys() == {"id", "name", "host", "source", "token", "login"}


def test_every_group_is_a_base_of_project():
    declared = [group for group in vars(groups).values() if hasattr(group, "settings_section")]
    assert declared and all(issubclass(Project, group) for group in declared)


def test_every_budget_setting_is_one_that_tickets_copy_and_count():
    assert {field.name for field in groups.Budgets._meta.fields} == set(Budget)


def test_every_setting_has_a_section_and_help():
    assert [name for name, setting in SETTINGS.items() if not (setting.section and setting.cli_help)] == []


def test_every_default_is_valid_and_is_stored_as_it_is():
    project = Project(host="gitea")
    defaults = {name: setting.get_default() for name, setting in SETTINGS.items() if setting.has_default()}
    apply_settings(project, {name: str(value) for name, value in defaults.items()})
    assert {name: getattr(project, name) for name in defaults} == defaults


@pytest.mark.slow
def test_a_new_field_reaches_the_page_the_admin_the_command_and_its_help(tmp_path):
    for package in ("tickets", "forgeweb", "templates"):
        shutil.copytree(ROOT / package, tmp_path / package)
    source, section = tmp_path / "tickets/models/settings/groups.py", 'settings_section = "Packages"\n'
    source.write_text(source.read_text().replace(section, section + NEW_SETTINGS))
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "FORGE_HOME": str(tmp_path / "data")}
    environment |= {"PYTHONPATH": str(ROOT), "DJANGO_SETTINGS_MODULE": "forgeweb.settings", "PYTHONUTF8": "1"}

    command = [sys.executable, "-c", USE_NEW_SETTINGS, sample_checkout(tmp_path / "app")]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr

    shown = result.stdout
    assert "reviewers=ann\n    bob\n" in shown and "deploy_key=…\n" in shown
    assert f"stored: {'first-secret'[::-1]}" in shown and "first-secret" not in shown
    on_page = shown.partition("<summary>Packages</summary>")[2].partition("</details>")[0]
    assert ">Reviewers</label>" in on_page and "Who is asked to review" in on_page and "new_deploy_key" in on_page
    assert "field-reviewers" in shown and "field-deploy_key" not in shown
    assert re.search(r"Packages:\n +reviewers +Who is asked to review\n +deploy_key +Signs deployments\n", shown)
    [migration] = tmp_path.glob("tickets/migrations/*_new_settings.py")
    assert "tickets.models.settings" not in migration.read_text()
