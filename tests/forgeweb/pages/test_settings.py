import json
import os
import re

import httpx
import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils.http import urlsafe_base64_encode

from forgeweb import health_checks, signin
from tests.forgeweb.pages.server import running
from tests.forgeweb.pages.test_signin import is_signed_in
from tickets.models import Notification, Preferences, PushSubscription
from tickets.notify.channels import webpush

NOTIFICATIONS, DEVICES = "/settings/notifications/", "/settings/devices/"
PASSWORD = "correct horse é battery"
CHOICES = {"form": "choices", "quiet_start": "23:00", "quiet_end": "06:30"}


def subscribe(client, name):
    keys = {"p256dh": webpush.public_key(), "auth": urlsafe_base64_encode(os.urandom(16))}
    subscription = json.dumps({"endpoint": f"https://push.example.invalid/{name}", "keys": keys})
    client.post(f"{NOTIFICATIONS}push/", {"subscription": subscription}, headers={"User-Agent": "(Linux; Android 15)"})


def test_findings_are_made_by_a_post_and_then_only_read(owner):
    assert "Not checked yet" in owner.get("/settings/").text
    owner.post("/settings/health/check/")
    page = owner.get("/settings/health/").text
    assert "no-claude" in page and "loopback address" in page


@pytest.mark.parametrize(
    ("url", "warns"),
    [("", True), ("http://localhost:8000", True), ("http://[::1]:1", True), ("https://forge.example.com", False)],
)
def test_doctor_warns_of_links_to_loopback(db, settings, capsys, url, warns):
    settings.FORGE_PUBLIC_URL = url
    with pytest.raises(CommandError):  # there is no claude
        call_command("doctor")
    assert ("warning links" in capsys.readouterr().out) == bool(health_checks.link_problem()) == warns


def test_a_channel_is_added_masked_tested_and_removed(owner):
    page = owner.post(NOTIFICATIONS, {"form": "channel", "url": "ntfys://ntfy.example.com/secret-topic"}, follow=True)
    assert "ntfy.example.com" in page.text and "secret-topic" not in page.text
    owner.post(f"{NOTIFICATIONS}test/")
    owner.post(f"{NOTIFICATIONS}remove/", {"key": Notification.objects.get().destination})
    assert "nowhere to send it" in owner.post(f"{NOTIFICATIONS}test/", follow=True).text


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"form": "channel", "url": "nonsense"}, "Apprise cannot use"),
        ({"form": "heartbeat", "heartbeat_url": "ftp://example.com"}, "Give an http"),
        (CHOICES | {"time_zone": "Mars/Olympus"}, "no such time zone"),
        (CHOICES | {"quiet_hours": "on", "quiet_end": "23:00"}, "at the same time"),
    ],
)
def test_a_wrong_preference_names_the_cause_and_no_update_wipes_it(owner, form, cause):
    page = owner.post(NOTIFICATIONS, form).text
    assert cause in page and "poller" not in page and not Preferences.objects.exists()


def test_each_form_saves_its_own_preferences(owner):
    owner.post(NOTIFICATIONS, {"form": "heartbeat", "heartbeat_url": "https://ping.example.com/secret-uuid"})
    owner.post(NOTIFICATIONS, CHOICES | {"notify_blocked": "on", "quiet_hours": "on", "time_zone": "europe/paris"})
    saved = Preferences.load()
    assert (saved.notify_blocked, saved.notify_merged, saved.time_zone) == (True, False, "Europe/Paris")
    assert saved.heartbeat_url and "secret-uuid" not in owner.get(NOTIFICATIONS).text
    owner.post(NOTIFICATIONS, {"form": "heartbeat"})
    assert not Preferences.load().heartbeat_url and Preferences.load().quiet_hours


def test_a_broken_subscription_is_refused(owner):
    assert "no push subscription" in owner.post(f"{NOTIFICATIONS}push/", {"subscription": "{"}, follow=True).text


@pytest.mark.parametrize("button", ["sign-out-others", "remove-password"])
def test_signing_others_out_ends_their_sessions_links_and_pushes(owner, button):
    page = owner.post(f"{DEVICES}invite/").text
    assert "<svg" in page.partition('class="qr"')[2][:10]
    (lost := Client()).get(re.search(r"http\S+key=\w+", page)[0])
    subscribe(lost, "lost"), subscribe(owner, "mine")
    unused = signin.new_link()
    assert is_signed_in(lost)

    owner.post(f"{DEVICES}{button}/")
    lost.get(unused)
    assert is_signed_in(owner) and not is_signed_in(lost)
    assert [(row.endpoint[-4:], row.device) for row in PushSubscription.objects.all()] == [("mine", "Android")]


@pytest.fixture
def with_password(owner, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    assert "too short" in owner.post(DEVICES, {"password": "short"}).text
    owner.post(DEVICES, {"password": PASSWORD})


def test_a_password_signs_in_until_it_is_removed(owner, with_password):
    assert Client().post("/sign-in/?next=/board/", {"password": PASSWORD}).url == "/board/"
    owner.post(f"{DEVICES}remove-password/")
    assert Client().post("/sign-in/", {"password": PASSWORD}).status_code == 403
    assert is_signed_in(owner) and 'type="password"' not in Client().get("/sign-in/").text


def test_five_wrong_passwords_from_anywhere_lock_the_password_and_not_the_links(owner, with_password):
    for count in range(5):
        Client(REMOTE_ADDR=f"192.0.2.{count}").post("/sign-in/", {"password": "wrong", "username": f"user{count}"})
    phone = Client()
    assert phone.post("/sign-in/", {"password": PASSWORD}).status_code == 429
    assert not is_signed_in(phone)
    phone.get(signin.new_link())
    assert is_signed_in(phone) and is_signed_in(owner)


@pytest.mark.slow
def test_behind_an_https_proxy_cookies_are_secure_and_forms_work(tmp_path):
    public = "https://forge.example.com"
    with running("serve", tmp_path, FORGE_PUBLIC_URL=public) as forge:
        cookies = {}

        def through_proxy(method, path, origin=public, **data):
            headers = {"Host": "forge.example.com", "X-Forwarded-Proto": "https", "Origin": origin}
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
            response = httpx.request(method, forge.url + path, headers=headers, data=data, trust_env=False)
            for cookie in response.headers.get_list("set-cookie"):
                assert "Secure" in cookie or "Max-Age=0" in cookie
                cookies.update([cookie.partition(";")[0].split("=", 1)])
            return response

        assert through_proxy("GET", forge.link.removeprefix(public)).headers["location"] == "/"
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', through_proxy("GET", "/").text)[1]
        assert through_proxy("POST", "/pause/", "https://example.com", csrfmiddlewaretoken=token).status_code == 403
        assert through_proxy("POST", "/pause/", csrfmiddlewaretoken=token).status_code == 302
    assert "loopback address" not in forge.output
