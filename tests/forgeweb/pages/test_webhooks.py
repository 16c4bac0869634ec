import base64
import hmac
import time
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from forgeweb.webhooks import LARGEST_BODY
from tests.support.loopback import LoopbackServer, Response
from tests.support.waiting import until
from tickets.errors import Refused
from tickets.models import Project, PullRequest, Worker
from tickets.owner import projects

pytestmark = pytest.mark.django_db
KEY = b"a key of thirty-two bytes, or so"
SECRET = "whsec_" + base64.b64encode(KEY).decode()
BODY = b'{"action": "labeled"}'


def hub(body=BODY, secret=SECRET):
    return {"X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()}


def standard(body=BODY, age=0):
    timestamp = str(int(time.time()) - age)
    signature = base64.b64encode(hmac.digest(KEY, f"7.{timestamp}.".encode() + body, "sha256")).decode()
    return {"webhook-id": "7", "webhook-timestamp": timestamp, "webhook-signature": f"v1,old v1,{signature}"}


def add_project(host, secret=SECRET):
    later = timezone.now() + timedelta(hours=1)
    fields = {"source": "https://code.invalid/owner/app", "webhook_secret": secret, "sync_at": later}
    project = Project.objects.create(name="app", host=host, **fields)
    project.pulls.create(ticket=project.tickets.create(number=1), number=2, poll_at=later)
    Worker.objects.filter(pk=Worker.here().pk).update(serving=True)
    return project


def deliver(headers, body=BODY, name="app"):
    client = Client(enforce_csrf_checks=True)
    return client.post(f"/webhooks/{name}", body, content_type="application/json", headers=headers).status_code


def effects():
    now = timezone.now()
    return {
        Project.objects.get().sync_at <= now,
        PullRequest.objects.get().poll_at <= now,
        bool(Worker.here().tick_asked_at),
    }


@pytest.mark.parametrize(
    ("host", "sign"), [("github", hub), ("gitlab", standard), ("gitlab", lambda: {"X-Gitlab-Token": SECRET})]
)
def test_a_signed_delivery_makes_the_polls_due(host, sign):
    add_project(host)
    assert (deliver(sign()), effects()) == (202, {True})


@pytest.mark.hosts("gitea")
def test_a_delivery_from_the_real_gitea_is_accepted(site):
    add_project("gitea")
    received = []
    with LoopbackServer(lambda request: received.append(request) or Response()) as receiver:
        config = {"url": receiver.url, "content_type": "json", "secret": SECRET}
        site.api("POST", "/hooks", {"type": "gitea", "active": True, "events": ["issues"], "config": config})
        site.issue()
        request = until("Gitea delivers", lambda: received)[0]
    headers = {name: value for name, value in request.headers.items() if name.startswith("X-")}
    assert (deliver(headers, request.body), effects()) == (202, {True})


@pytest.mark.parametrize("host", ["github", "gitea", "gitlab"])
def test_a_bad_signature_is_refused_and_changes_nothing(host):
    add_project(host)
    forged = [{}, hub(b"another body"), hub(secret="another secret"), standard(b"another body"), standard(age=600)]
    odd = [{"X-Hub-Signature-256": "é"}, {"X-Gitlab-Token": "é"}, standard() | {"webhook-timestamp": "soon"}]
    for_another_host = hub() if host == "gitlab" else {"X-Gitlab-Token": SECRET}
    assert {deliver(headers) for headers in [*forged, *odd, for_another_host]} == {403}
    assert effects() == {False}


def test_a_project_without_a_secret_is_as_closed_as_one_that_does_not_exist():
    add_project("gitlab", secret="")
    assert deliver({"X-Gitlab-Token": ""}) == deliver({"X-Gitlab-Token": ""}, name="other") == 403
    assert effects() == {False}


def test_an_oversized_body_is_refused_though_signed():
    add_project("github")
    body = b" " * (LARGEST_BODY + 1)
    assert (deliver(hub(body), body), effects()) == (413, {False})
    assert deliver(hub(body[1:]), body[1:]) == 202


def test_the_secret_is_encrypted_and_never_shown(owner):
    project = add_project("github", secret="")
    with pytest.raises(Refused, match="16 or more") as refusal:
        projects.change(project, {"webhook_secret": "hunter2"}, "owner")
    assert "hunter2" not in str(refusal.value)

    projects.change(project, {"webhook_secret": f"{SECRET}\n"}, "owner")
    assert deliver(hub()) == 202
    call_command("project", "show", "app", stdout=(shown := StringIO()))
    with connection.cursor() as cursor:
        cursor.execute("SELECT webhook_secret FROM tickets_project")
        [stored] = cursor.fetchone()
    page = owner.get(f"/admin/tickets/project/{project.pk}/change/")
    assert "webhook_secret=…" in shown.getvalue()
    assert page.status_code == 200
    assert SECRET not in shown.getvalue() + stored + page.text
