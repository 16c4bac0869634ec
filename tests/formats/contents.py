"""What each dump beside this file holds."""

import json

from django.apps import apps
from django.test import Client

from forgeweb import signin
from forgeweb.management.schema import OWN_APPS
from forgeweb.views.signin import BACKEND
from tickets.models import Project, Ticket

KEY = "a-dummy-key-that-protects-nothing"  # its FORGE_HOME/secret_key
SECRET = "a-dummy-token"  # each project's token
PAGES = (
    "/",
    "/board/",
    "/activity/",
    "/sprints/",
    "/settings/",
    "/settings/projects/shop/",
    "/settings/notifications/",
)


def own_models():
    return [model for app in OWN_APPS for model in apps.get_app_config(app).get_models()]


def show():
    """Runs in the Forge that has opened the dump. It starts no worker, as the rows name made-up addresses."""
    browser = Client(headers={"Host": "localhost"})
    browser.force_login(signin.owner(), BACKEND)
    found = {
        "rows": [str(row) for model in own_models() for row in model.objects.all()],
        "tokens": sorted({project.token for project in Project.objects.all()}),
        "env": Project.objects.get(name="shop").env,
        "pages": {
            address: browser.get(address).status_code
            for address in (*PAGES, *(ticket.get_absolute_url() for ticket in Ticket.objects.all()))
        },
    }
    print(json.dumps(found))
