import json
import os

import http_ece
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.utils.http import urlsafe_base64_encode
from py_vapid import Vapid02

from tests.tickets.notify.support import SITE, move, send, send_later
from tickets.core.lifecycle import Status
from tickets.errors import Refused
from tickets.models import Notification, PushSubscription
from tickets.notify import outbox
from tickets.notify.channels import webpush

KEY, AUTH = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
KEYS = {
    "p256dh": urlsafe_base64_encode(KEY.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)),
    "auth": urlsafe_base64_encode(AUTH),
}


@pytest.fixture
def push_service(receiver, monkeypatch):
    """It speaks plain HTTP, which `subscribe` would refuse."""
    server = receiver()
    server.status = 201
    monkeypatch.setattr(webpush, "URLValidator", lambda schemes: str)
    webpush.subscribe({"endpoint": f"{server.url}/push/abc", "keys": KEYS}, "Pixel")
    return server


def test_the_browser_decrypts_a_message_signed_with_the_public_key(push_service):
    move(Status.AWAITING_APPROVAL, "Été <b>", "🙂" * 4000)
    send()
    (request,) = push_service.requests
    message = json.loads(http_ece.decrypt(request.body, private_key=KEY, auth_secret=AUTH))
    assert set(message) == {"title", "body", "url", "tag"}
    assert (message["title"], message["url"]) == ("To approve: app #1 Été <b>", f"{SITE}/t/app/1/")
    assert message["body"].startswith("🙂🙂")
    assert len(request.body) <= 4096
    assert int(request.headers["ttl"]) > 0
    assert request.headers["authorization"].endswith(f"k={webpush.public_key()}")
    assert Vapid02.verify(request.headers["authorization"])


@pytest.mark.parametrize("status", [404, 410])
def test_an_expired_subscription_is_removed_with_its_backlog(push_service, status):
    push_service.status = status
    move(Status.MERGED)
    move(Status.MERGED)
    send()
    assert len(push_service.requests) == 1
    assert not PushSubscription.objects.all()
    assert not Notification.objects.all()


def test_a_push_service_that_is_down_is_tried_again(push_service):
    push_service.status = 503
    move(Status.MERGED)
    send()
    (found,) = outbox.health()
    assert (found.label, found.error) == ("Pixel (Web Push by 127.0.0.1)", "The push service answered 503.")
    push_service.status = 201
    send_later()
    assert len(push_service.accepted) == 1


def test_subscribing_twice_makes_one_subscription_and_unsubscribing_ends_it():
    subscription = {"endpoint": "https://127.0.0.1/push/abc", "expirationTime": None, "keys": KEYS}
    webpush.subscribe(subscription, "Pixel")
    webpush.subscribe(subscription)
    assert PushSubscription.objects.get().device == "Pixel"
    webpush.unsubscribe(subscription["endpoint"])
    assert not outbox.health()


@pytest.mark.parametrize(
    "subscription",
    [
        None,
        [],
        {"endpoint": "https://127.0.0.1/a"},
        {"endpoint": "http://127.0.0.1/a", "keys": KEYS},
        {"endpoint": 7, "keys": KEYS},
        {"endpoint": "https://127.0.0.1/a", "keys": {**KEYS, "p256dh": "AAAA"}},
        {"endpoint": "https://127.0.0.1/a", "keys": {**KEYS, "auth": "AAAA"}},
        {"endpoint": "https://127.0.0.1/a", "keys": {**KEYS, "auth": 7}},
    ],
)
def test_a_malformed_subscription_is_refused(subscription):
    with pytest.raises(Refused):
        webpush.subscribe(subscription)


def test_after_the_secret_key_is_lost_there_is_a_new_pair_and_no_stale_subscription(push_service, settings):
    before = webpush.public_key()
    settings.SECRET_KEY = "another"
    assert not outbox.health()
    assert webpush.public_key() != before
    assert not PushSubscription.objects.all()
