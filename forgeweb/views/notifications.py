"""Settings for channels, Web Push, events, quiet hours and the heartbeat."""

import json
import re

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from forgeweb import health_checks
from forgeweb.forms.preferences import ChannelForm, HeartbeatForm, PreferencesForm
from forgeweb.views.common import flashing_outcome, live_page
from tickets.channel_urls.text import masked
from tickets.errors import Refused
from tickets.models import Preferences, PushSubscription, locked
from tickets.notify import outbox
from tickets.notify.channels import apprise, webpush

THIS_DEVICE = "push_subscription"  # the session key that holds this device's subscription
DEVICES = re.compile(r"iPhone|iPad|Android|Mac|Windows|CrOS|Linux(?!; Android)")


def notifications(request: HttpRequest) -> HttpResponse:
    def posted(name: str) -> QueryDict | None:
        return request.POST if request.POST.get("form") == name else None

    channel, heartbeat = ChannelForm(posted("channel")), HeartbeatForm(posted("heartbeat"))
    choices = PreferencesForm(posted("choices"), instance=Preferences.load())
    if channel.is_valid():
        try:
            apprise.add_urls(channel.cleaned_data["url"])
            return _done(request, "Added. Send a test to try it.")
        except Refused as refusal:
            channel.add_error("url", str(refusal))
    for form in (heartbeat, choices):
        if form.is_valid():
            _save(choices.changes() if form is choices else form.cleaned_data)
            return _done(request, "Saved.")

    preferences = Preferences.load()
    context = {
        "channels": outbox.health(),
        "channel_form": channel,
        "heartbeat_form": heartbeat,
        "choices": choices,
        "refused": next((form for form in (channel, heartbeat, choices) if form.errors), None),
        "heartbeat": preferences.heartbeat_url and masked(preferences.heartbeat_url),
        "heartbeat_error": preferences.heartbeat_error,
        "push_key": webpush.public_key(),
        "is_subscribed": PushSubscription.objects.filter(pk=request.session.get(THIS_DEVICE, 0)).exists(),
        "link_problem": health_checks.link_problem(),
    }
    return live_page(request, "settings/notifications.html", context)


def _save(values: dict[str, object]) -> None:
    with locked():
        preferences = Preferences.load()
        for name, value in values.items():
            setattr(preferences, name, value)
        preferences.save()


def _done(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("notifications")


@require_POST
def send_test(request: HttpRequest) -> HttpResponse:
    with flashing_outcome(request, "A test is on its way."):
        outbox.queue_test(request.POST.get("key", ""))
    return redirect("notifications")


@require_POST
def remove_channel(request: HttpRequest) -> HttpResponse:
    with flashing_outcome(request, "Removed."):
        outbox.remove_destination(request.POST.get("key", ""))
    return redirect("notifications")


@require_POST
def subscribe(request: HttpRequest) -> HttpResponse:
    device = DEVICES.search(request.headers.get("User-Agent", ""))
    try:
        subscription = json.loads(request.POST.get("subscription", ""))
    except ValueError:
        subscription = None
    with flashing_outcome(request, "Push is on for this device."):
        request.session[THIS_DEVICE] = webpush.subscribe(subscription, device[0] if device else "").pk
    return redirect("notifications")
