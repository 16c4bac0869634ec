"""A host's webhook only makes the next poll due. Its body is never parsed, so polling alone stays correct."""

from http import HTTPStatus

from django.contrib.auth.decorators import login_not_required
from django.db.models.functions import Least
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from tickets.hosts.base import PullState
from tickets.hosts.registry import host_of
from tickets.models import Project, locked
from tickets.runtime import task_queue

LARGEST_BODY = 2_000_000


@login_not_required
@csrf_exempt
@require_POST
def webhook(request: HttpRequest, name: str) -> HttpResponse:
    if int(request.headers.get("Content-Length") or 0) > LARGEST_BODY:
        return _reply(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The body is over {LARGEST_BODY:,} bytes.")
    project = Project.objects.filter(name__iexact=name).first()
    secret = project.webhook_secret if project else ""
    if not (project and secret and host_of(project).is_signed(secret, request.headers, request.body)):
        # An unknown project, a missing secret and a wrong signature get one answer, so that a stranger learns no
        # project's name.
        return _reply(HTTPStatus.FORBIDDEN, "Check the project's name in the URL, and its webhook_secret.")
    with locked():
        now = timezone.now()
        Project.objects.filter(pk=project.pk).update(sync_at=now, pulls_at=now)
        project.pulls.filter(state=PullState.OPEN).update(poll_at=Least("poll_at", now), read_all_at=now)
        task_queue.ask_for_tick()
    return _reply(HTTPStatus.ACCEPTED, "Forge will look.")


def _reply(status: HTTPStatus, text: str) -> HttpResponse:
    return HttpResponse(f"{text}\n", status=status, content_type="text/plain")
