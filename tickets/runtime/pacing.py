"""Spaces out the polls of all projects that share a rate limit, by what their requests have cost."""

from datetime import timedelta

from django.utils import timezone

from tickets.core.polling import paced_until
from tickets.hosts.address import hostname
from tickets.hosts.registry import host_of
from tickets.models import Project, locked


def account_of(project: Project) -> str:
    """A host counts the requests of a user, whichever of their tokens makes them."""
    return f"{project.login.casefold()}@{hostname(project.source)}"


def charge(project: Project) -> None:
    """Call it after each step."""
    if not (seconds := host_of(project).meter.take()):
        return
    with locked():
        candidates = Project.objects.filter(host=project.host).only("login", "source", "paced_until")
        sharing = [other for other in candidates if account_of(other) == account_of(project)]
        before = max(filter(None, (other.paced_until for other in sharing)), default=None)
        until = paced_until(before, timedelta(seconds=seconds), timezone.now())
        Project.objects.filter(pk__in=[other.pk for other in sharing]).update(paced_until=until)
