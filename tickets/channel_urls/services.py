"""Turns a URL into one of Apprise's services. Apprise is slow to import, so it is imported only when needed."""

import logging
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ValidationError

from tickets.channel_urls.text import masked, split_urls

if TYPE_CHECKING:
    from apprise import NotifyBase

MOST_URLS = 20


def service_at(url: str) -> "NotifyBase":
    """The Apprise service for a URL. Raises ValidationError, whose message holds no secret."""
    from apprise import Apprise, AppriseAsset

    logging.getLogger("apprise").propagate = False  # Apprise's log lines quote URLs, which are secret
    asset = AppriseAsset(app_id="Forge", app_desc="Forge", image_url_mask="", image_url_logo="")
    service: Any = Apprise.instantiate(url, asset=asset)
    if service is None:
        raise ValidationError(
            f"Apprise cannot use {masked(url)}. Write it like ntfys://ntfy.sh/TOPIC or tgram://BOT_TOKEN/CHAT_ID."
        )
    # Apprise reads ntfy://myserver:8080 as the topic `myserver` on the public ntfy.sh.
    if is_ntfy(service) and (not service.topics or (service.mode == "cloud" and service.port)):
        raise ValidationError(f"{masked(url)} names no valid topic. Write it like ntfy://HOST:PORT/TOPIC.")
    return service  # type: ignore[no-any-return]


def is_ntfy(service: "NotifyBase") -> bool:
    return service.service_name == "ntfy"


def validate_urls(text: str) -> None:
    urls = split_urls(text)
    if len(urls) > MOST_URLS:
        raise ValidationError(f"There are more than {MOST_URLS} URLs. Remove some.")
    for url in urls:
        service_at(url)
