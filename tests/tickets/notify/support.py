import json
from datetime import timedelta

from django.db.models import F

from tests.support.loopback import LoopbackServer, Response
from tickets.core.lifecycle import Status
from tickets.models import Notification, Preferences, Project, Ticket, locked
from tickets.notify.sender import Sender
from tickets.state import transitions

SITE = "https://forge.example.com"


class Receiver(LoopbackServer):
    """Takes any request. `status` is its answer, or a function of the request."""

    def __init__(self):
        super().__init__(self.receive)
        self.status, self.requests, self.accepted = 200, [], []
        self.apprise_url = f"json://127.0.0.1:{self.server_port}/s3cr3t-path"

    def receive(self, request):
        self.requests.append(request)
        status = self.status(request) if callable(self.status) else self.status
        if status < 300:
            self.accepted.append(request)
        return Response(status)

    @property
    def messages(self):
        return [json.loads(request.body) for request in self.accepted]

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


def prefer(**choices):
    preferences = Preferences.load()
    for name, value in choices.items():
        setattr(preferences, name, value)
    preferences.full_clean()
    preferences.save()


def a_ticket(title="Add search"):
    project, _ = Project.objects.get_or_create(name="app", host="local", base="main")
    number = project.tickets.count() + 1
    return Ticket.objects.create(project=project, number=number, title=title, status=Status.IN_REVIEW)


def move(status, title="Add search", reason="Because.", cause=None):
    with locked():
        transitions.move(a_ticket(title), status, reason, cause=cause)


def send():
    Sender().run(lambda: False)


def send_later():
    """As if every back-off had run out."""
    Notification.objects.waiting().update(due_at=F("due_at") - timedelta(hours=1))
    send()
