import re
from datetime import timedelta

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from forgeweb import signin
from forgeweb.models import SignInLink

pytestmark = pytest.mark.django_db

PUBLIC = {"/healthz", "/metrics", "/metrics/", "/sign-in/", "/sign-in/link/", "/admin/login/"}


def is_signed_in(client):
    return client.get("/board/").status_code == 200


def addresses(patterns, prefix="/"):
    for pattern in patterns:
        address = prefix + re.sub(r"<[^>]+>", "1", str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from addresses(pattern.url_patterns, address)
        elif "(" not in address and not address.startswith("/webhook"):
            yield address


def test_every_page_asks_for_a_sign_in(client):
    for address in set(addresses(get_resolver().url_patterns)) - PUBLIC:
        for response in (client.get(address), client.post(address)):
            assert response.status_code == 302 and response.url.startswith("/sign-in/"), address


def test_a_link_works_once():
    link, first, second = signin.new_link(), Client(), Client()
    first.get(link)
    assert "has been used" in second.get(link).text
    assert is_signed_in(first) and not is_signed_in(second)


def test_using_one_link_leaves_another_valid():
    for link in reversed([signin.new_link(), signin.new_link()]):
        (phone := Client()).get(link)
        assert is_signed_in(phone)


def test_a_link_expires(client):
    link = signin.new_link()
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert client.get(link).status_code == 403
    assert not is_signed_in(client)


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("head", {}),
        ("get", {"Sec-Purpose": "prefetch"}),
        ("get", {"User-Agent": "TelegramBot (like TwitterBot)"}),
        ("get", {"User-Agent": "Slackbot-LinkExpanding 1.0"}),
        ("get", {"User-Agent": "WhatsApp/2.23"}),
    ],
)
def test_a_preview_neither_signs_in_nor_spends_the_link(client, method, headers):
    link, previewer = signin.new_link(), Client(headers=headers)
    assert getattr(previewer, method)(link).status_code == 200
    assert not is_signed_in(previewer)
    client.get(link)
    assert is_signed_in(client)


def test_a_phone_that_is_taken_for_a_previewer_signs_in_with_a_tap():
    phone = Client(headers={"User-Agent": "Mozilla/5.0 (Linux; Android 13; CUBOT P80)"})
    link = signin.new_link()
    assert "Sign in on this device" in phone.get(link).text
    phone.post(link)
    assert is_signed_in(phone)


def test_a_link_can_be_pasted(client):
    client.post("/sign-in/link/", {"link": f" {signin.new_link()}\r\n"})
    assert is_signed_in(client)


def test_a_link_leads_back_to_the_page_that_asked_for_it(client):
    client.get("/board/?q=tax", follow=True)
    assert client.get(signin.new_link()).url == "/board/?q=tax"


@pytest.mark.parametrize("elsewhere", ["https://example.invalid/", "//example.invalid/", "/\\example.invalid", "board"])
def test_signing_in_never_leads_off_the_site(client, elsewhere):
    client.get("/sign-in/", {"next": elsewhere})
    assert client.get(signin.new_link()).url == "/"


def test_an_update_without_a_session_sends_the_whole_page_to_sign_in(client):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/t/app/1/"}
    assert client.get("/t/app/1/file/", headers=headers)["HX-Redirect"] == "/sign-in/?next=/t/app/1/"


def test_a_form_without_a_session_returns_to_its_page(client):
    response = client.post("/t/app/1/do/retry/", headers={"Referer": "http://testserver/t/app/1/"})
    assert response.url == "/sign-in/?next=/t/app/1/"


def test_a_form_needs_its_csrf_token():
    (phone := Client(enforce_csrf_checks=True)).get(signin.new_link())
    assert phone.post("/pause/").status_code == 403


@pytest.mark.parametrize("address", ["/board/", "/admin/", "/missing/", "/static/forge/logo.svg"])
def test_every_response_has_a_strict_policy(owner, address):
    policy = owner.get(address)["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy
