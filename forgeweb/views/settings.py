"""The first page of Settings, and `doctor`'s findings."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from forgeweb import health_checks
from forgeweb.display.notices import Notices
from forgeweb.models import Finding
from forgeweb.views.common import ignore_double_submit, live_page, redirect_back
from tickets.models import Preferences, Project
from tickets.notify import outbox
from tickets.owner import confinement
from tickets.owner.doctor import Level

PAYER_SUBJECT_SUFFIX = " is paid by"


def _findings() -> dict[str, object]:
    findings = list(Finding.objects.all())
    return {
        "checked_at": findings[0].checked_at if findings else None,
        "problems": sorted((f for f in findings if f.level != Level.OK), key=lambda f: f.level != Level.ERROR),
        "fine": [finding for finding in findings if finding.level == Level.OK],
        "payers": [finding for finding in findings if finding.subject.endswith(PAYER_SUBJECT_SUFFIX)],
    }


def index(request: HttpRequest) -> HttpResponse:
    channels, projects = outbox.health(), list(Project.objects.prefetch_related("pauses"))
    context = {
        "projects": projects,
        "confinement": confinement.table(projects),
        "notices": Notices(),
        "channels": channels,
        "failing": [channel for channel in channels if channel.error],
        "preferences": Preferences.load(),
    }
    return live_page(request, "settings/index.html", context | _findings(), seconds=10)


def health(request: HttpRequest) -> HttpResponse:
    return live_page(request, "settings/health.html", _findings(), seconds=10)


@require_POST
@ignore_double_submit
def check(request: HttpRequest) -> HttpResponse:
    health_checks.run_checks_and_save()
    messages.success(request, "Checked.")
    return redirect_back(request, reverse("health"))
