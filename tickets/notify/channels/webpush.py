"""Web Push, to each browser or installed app that has subscribed."""

import hashlib
import json
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode

from tickets.core.text import one_line
from tickets.errors import Refused
from tickets.models import PushKey, PushSubscription, locked
from tickets.notify.channels.base import TIMEOUT_SECONDS, ChannelError, Destination
from tickets.notify.message import Message

CURVE = ec.SECP256R1()
EXPIRED = (404, 410)
KEEP_SECONDS = 7 * 86400  # how long the push service waits for a phone that is off
MOST_SUBSCRIPTIONS = 20


class Browser(Destination):
    def __init__(self, subscription: PushSubscription, private_key: str) -> None:
        service = urlsplit(subscription.endpoint).hostname
        super().__init__(subscription.endpoint, f"{subscription.device or 'A browser'} (Web Push by {service})")
        self.subscription, self.private_key = subscription, private_key

    def send(self, message: Message) -> None:
        from pywebpush import WebPushException, webpush

        try:
            webpush(
                {
                    "endpoint": self.address,
                    "keys": {"p256dh": self.subscription.p256dh, "auth": self.subscription.auth},
                },
                json.dumps(asdict(message), ensure_ascii=False),
                vapid_private_key=self.private_key,
                vapid_claims={"sub": _contact(message.url)},
                headers={"Urgency": "high"},
                ttl=KEEP_SECONDS,
                timeout=TIMEOUT_SECONDS,
            )
        except WebPushException as error:
            if error.response is None:
                raise
            status = error.response.status_code
            raise ChannelError(f"The push service answered {status}.", permanent=status in EXPIRED) from None
        except OSError as error:
            raise ChannelError(f"The push service cannot be reached ({type(error).__name__}).") from None

    def remove(self) -> None:
        unsubscribe(self.address)

    def retire(self) -> None:
        self.remove()


def destinations() -> list[Browser]:
    subscriptions = [subscription for subscription in PushSubscription.objects.all() if subscription.endpoint]
    private_key = _stored_key() if subscriptions else ""
    return [Browser(subscription, private_key) for subscription in subscriptions]


def public_key() -> str:
    """The `applicationServerKey` for `pushManager.subscribe`, in URL-safe base64. The first call makes the pair."""
    secret = int.from_bytes(urlsafe_base64_decode(_stored_key() or _generate_key()))
    public = ec.derive_private_key(secret, CURVE).public_key()
    return urlsafe_base64_encode(public.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))


def subscribe(subscription: Any, device: str = "") -> PushSubscription:
    """Takes a browser's `PushSubscription.toJSON()`. Subscribing again changes nothing."""
    try:
        endpoint, p256dh, auth = subscription["endpoint"], subscription["keys"]["p256dh"], subscription["keys"]["auth"]
        URLValidator(["https"])(endpoint)
        ec.EllipticCurvePublicKey.from_encoded_point(CURVE, urlsafe_base64_decode(p256dh))
        if len(urlsafe_base64_decode(auth)) != 16:
            raise ValueError
    except (AttributeError, KeyError, TypeError, ValueError, ValidationError):
        raise Refused("That is no push subscription with an https endpoint and keys. Subscribe again.") from None
    public_key()
    with locked():
        if PushSubscription.objects.exclude(digest=_digest(endpoint)).count() >= MOST_SUBSCRIPTIONS:
            raise Refused(f"{MOST_SUBSCRIPTIONS} devices have subscribed already. Remove one first.")
        fields = {"endpoint": endpoint, "p256dh": p256dh, "auth": auth}
        if device:
            fields["device"] = one_line(device, 100)
        return PushSubscription.objects.update_or_create(digest=_digest(endpoint), defaults=fields)[0]


def unsubscribe(endpoint: str) -> None:
    PushSubscription.objects.filter(digest=_digest(endpoint)).delete()


def _digest(endpoint: str) -> str:
    return hashlib.sha256(endpoint.encode(errors="replace")).hexdigest()


def _stored_key() -> str:
    return PushKey.objects.values_list("private_key", flat=True).first() or ""


def _generate_key() -> str:
    with locked():
        if not _stored_key():
            secret = ec.generate_private_key(CURVE).private_numbers().private_value
            PushKey(pk=1, private_key=urlsafe_base64_encode(secret.to_bytes(32))).save()
            PushSubscription.objects.all().delete()  # existing subscriptions were made for a key that is lost
        return _stored_key()


def _contact(page: str) -> str:
    """The sender's contact address, which push services require. Apple's refuses localhost."""
    site = urlsplit(page)
    is_public = site.scheme == "https" and "." in (site.hostname or "")
    return f"https://{site.hostname}" if is_public else "mailto:forge@example.com"
