"""The ways in which a webhook proves that its sender knows the secret."""

import base64
import hmac
import time
from collections.abc import Mapping

from django.utils.crypto import constant_time_compare

CLOCK_TOLERANCE_SECONDS = 300


def has_hub_signature(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """Checks GitHub's signature, which Gitea sends too."""
    expected = hmac.digest(secret.encode(), body, "sha256").hex()
    return constant_time_compare(headers.get("X-Hub-Signature-256", ""), f"sha256={expected}")


def has_standard_signature(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """Checks a Standard Webhooks signature, which GitLab uses with a signing token."""
    timestamp = headers.get("webhook-timestamp", "")
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
        is_fresh = abs(int(time.time()) - int(timestamp)) <= CLOCK_TOLERANCE_SECONDS
    except ValueError:
        return False
    signed = f"{headers.get('webhook-id', '')}.{timestamp}.".encode() + body
    expected = "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    offered = headers.get("webhook-signature", "").split()
    return is_fresh and any(constant_time_compare(signature, expected) for signature in offered)
