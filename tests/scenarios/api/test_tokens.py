"""Who may call the API, and for what."""

import re
import subprocess
import sys

import pytest
from django.test import Client

from forgeweb.api.urls import api
from forgeweb.models import ApiToken
from tests.forgeweb.pages.forms import form_on
from tests.forgeweb.pages.rows import a_project, an_approval
from tests.scenarios.api.conftest import Caller
from tests.scenarios.test_recipes import forge
from tickets.models import Event, Pause
from tickets.owner import overrides

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]


def routes():
    for path, methods in api.get_openapi_schema(path_prefix="/api/v1/")["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path.format(project="app", number=1, plan_id=1), operation["tags"][0]


def test_each_route_takes_a_token_with_its_scope_and_no_cookie(world, owner, caller):
    world.start()
    without = {scope: caller(scope, " ".join({"read", "write", "approve"} - {scope})) for scope in ApiToken.Scope}
    for method, path, scope in routes():
        assert [client.generic(method, path).status_code for client in (Client(), owner, Caller("wrong"))] == [401] * 3
        refused = without[scope].generic(method, path)
        assert refused.status_code == 403 and f"may not {scope}" in refused.json()["detail"]
    assert {scope for _, path, scope in routes() if re.search("approve|revert", path)} == {"approve"}


@pytest.mark.postgresql
def test_a_token_for_one_project_sees_and_pauses_no_other(world, caller):
    world.start()
    an_approval(project=(other := a_project("other"))).events.create(project=other, text="About other.")
    api = caller("script", "read write", "--project", "APP")
    assert all("other" not in api.read(path).text for path in ("/projects", "/inbox", "/events"))
    assert {api.read(f"/projects/{name}/tickets").status_code for name in ("other", "none")} == {403}
    assert api.send("/pause", project="other").status_code == 403
    assert api.send("/pause").json() == {"paused": True} and Pause.objects.get().project == world.project
    assert api.send("/resume").json() == {"paused": False}
    overrides.remove_project(world.project, "owner")
    assert api.read("/projects").status_code == 401


def test_a_token_is_shown_once_and_ends_when_it_is_removed(world, owner):
    page = form_on(owner, "/settings/tokens/", "Make the token")(name="Téléphone")
    api = Caller(secret := re.search(r"forge_[0-9a-f]{48}", page.text)[0])
    assert "no-store" in page["Cache-Control"] and api.read("/projects").status_code == 200
    kept = [
        owner.get("/settings/tokens/").text,
        forge("token", "list")[0],
        *ApiToken.objects.values(),
        *Event.objects.all(),
    ]
    assert secret not in str(kept) and "may read in all projects  last used" in kept[1]
    assert "already" in forge("token", "add", "TÉLÉPHONE")[1] and "no token" in forge("token", "remove", "tele")[1]
    assert "no scope 'wrote'" in forge("token", "add", "other", "--scope=wrote")[1]

    stale = form_on(owner, "/settings/tokens/", "Remove Téléphone")
    assert not forge("token", "remove", "téléphone")[1] and api.read("/projects").status_code == 401
    assert not forge("token", "add", "Téléphone")[1] and stale().status_code == 200 and ApiToken.objects.exists()


def test_the_optional_parts_load_only_when_they_are_used(tmp_path):
    script = """import django, sys; django.setup(); import tickets.tasks, forgeweb.management.commands.serve
from django.urls import reverse; reverse("home"); print({"ninja", "mcp", "playwright", "PIL"} & set(sys.modules))"""
    env = {"DJANGO_SETTINGS_MODULE": "forgeweb.settings", "FORGE_HOME": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True).stdout == "set()\n"
