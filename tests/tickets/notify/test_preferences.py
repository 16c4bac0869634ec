"""What the owner types, in Settings and in the environment."""

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.forms import modelform_factory

from agents.secrets.redaction import redact
from forgeweb.environment import read_environment
from tickets.channel_urls.text import masked, remember_secrets
from tickets.models import Preferences
from tickets.notify.channels import webpush


def form(**typed):
    data = {"quiet_start": "22:00", "quiet_end": "07:00", **typed}
    return modelform_factory(Preferences, fields="__all__")(data, instance=Preferences.load())


def test_a_form_tidies_what_is_typed_and_stores_secrets_encrypted():
    urls = " json://127.0.0.1/s3cr3t,\r\n\r\nntfy://127.0.0.1/s3cr3t?tags=a,b\r\njson://127.0.0.1/s3cr3t"
    for _ in range(2):
        form(apprise_urls=urls, time_zone=" america/new york", heartbeat_url="http://127.0.0.1/s3cr3t ").save()
    stored = Preferences.objects.get()
    assert stored.urls == ["json://127.0.0.1/s3cr3t", "ntfy://127.0.0.1/s3cr3t?tags=a,b"]
    assert stored.time_zone == "America/New_York"
    webpush.public_key()
    with connection.cursor() as cursor:
        cursor.execute("SELECT apprise_urls, heartbeat_url, private_key FROM tickets_preferences, tickets_pushkey")
        assert [value[:5] for value in cursor.fetchone()] == ["gAAAA"] * 3  # Fernet tokens


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ({"apprise_urls": "s3cr3t-token"}, "Apprise cannot use"),
        ({"apprise_urls": "tgram://s3cr3t-token"}, "Apprise cannot use tgram://"),
        ({"apprise_urls": "json://[s3cr3t%s"}, "Apprise cannot use json://"),
        ({"apprise_urls": "ntfy://localhost:8080"}, "names no valid topic"),
        ({"time_zone": "../s3cr3t"}, "no such time zone"),
        ({"heartbeat_url": "ftp://127.0.0.1/s3cr3t"}, "Give an http"),
        ({"quiet_hours": "on", "quiet_end": "22:00"}, "at the same time"),
    ],
)
def test_bad_input_gets_an_error_that_repeats_no_secret(typed, error, log):
    errors = form(**typed).errors.as_text()
    assert error in errors
    assert "s3cr3t" not in errors + log.getvalue()


def test_the_environment_lists_urls_and_names_the_entry_that_is_none(monkeypatch):
    monkeypatch.setenv("FORGE_NOTIFY_URLS", "ntfy://127.0.0.1/a, json://127.0.0.1")
    assert read_environment().FORGE_NOTIFY_URLS == ["ntfy://127.0.0.1/a", "json://127.0.0.1"]
    monkeypatch.setenv("FORGE_NOTIFY_URLS", "ntfy://127.0.0.1/a s3cr3t")
    with pytest.raises(ImproperlyConfigured, match="FORGE_NOTIFY_URLS is not valid: entry 2 is no URL") as raised:
        read_environment()
    assert "s3cr3t" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "label", "secret"),
    [
        ("ntfys://ntfy.example/forge-8f3k2a", "ntfys://ntfy.example/…2a", "forge-8f3k2a"),
        ("mailtos://me:p%40ssword@mail.example", "mailtos://mail.example/…", "p@ssword"),
        ("tgram://123456789:AAbb_cc11dd/4242", "tgram://…", "AAbb_cc11dd"),
        ("pbul://o.gn5kj6nfhv736i7jc3", "pbul://…c3", "o.gn5kj6nfhv736i7jc3"),
        ("ntfy://127.0.0.1:81/releases?token=tk_abc123def", "ntfy://127.0.0.1:81/…es", "tk_abc123def"),
    ],
)
def test_a_urls_secrets_are_masked_and_ordinary_words_are_not(url, label, secret):
    remember_secrets(url)
    assert masked(url) == label
    assert redact(f"{secret} in releases at 127.0.0.1:81") == "[redacted] in releases at 127.0.0.1:81"
