"""The checks behind `doctor` and the Health page: those of tickets.owner.doctor, plus links and notifications."""

from collections.abc import Iterator
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.db import transaction
from django.utils import timezone

from forgeweb import models
from tickets.models import Installation, Preferences
from tickets.notify import outbox
from tickets.owner import doctor
from tickets.owner.doctor import Finding, Level


def link_problem() -> str:
    """Why a phone could not open Forge's links, with the remedy. Empty if it could."""
    url = Installation.public_url()
    if not _is_loopback(urlsplit(url).hostname or ""):
        return ""
    remedy = "Set FORGE_PUBLIC_URL to an address that it can reach: see docs/phone.md."
    return f"Links point to {url}, a loopback address that a phone cannot open. {remedy}"


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"


def run_checks() -> Iterator[Finding]:
    yield from doctor.examine()
    problem = link_problem()
    yield Finding(
        Level.WARNING if problem else Level.OK, "links", problem or f"They go to {Installation.public_url()}."
    )
    if not (channels := outbox.health()):
        yield Finding(Level.WARNING, "notifications", "There is no channel. Add one in Settings, or FORGE_NOTIFY_URLS.")
    for channel in channels:
        text = f"{channel.label}: {channel.error or 'no send has failed.'}"
        yield Finding(Level.WARNING if channel.error else Level.OK, "notifications", text)
    if error := Preferences.load().heartbeat_error:
        yield Finding(Level.WARNING, "heartbeat", error)


def run_checks_and_save() -> None:
    found, now = list(run_checks()), timezone.now()
    with transaction.atomic():
        models.Finding.objects.all().delete()
        models.Finding.objects.bulk_create(models.Finding(**vars(finding), checked_at=now) for finding in found)
