"""ntfy, Telegram, Slack, mail and the rest, through Apprise."""

import logging
import re
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError

from tickets.channel_urls.services import is_ntfy, service_at, validate_urls
from tickets.channel_urls.text import masked, split_urls, without_secrets
from tickets.core.text import BREAK, shorten
from tickets.errors import Refused
from tickets.models import Preferences, locked
from tickets.notify.channels.base import TIMEOUT_SECONDS, ChannelError, Destination
from tickets.notify.message import Message

# Apprise escapes text only for a service's declared format. These services read Markdown even in plain text.
ALWAYS_MARKDOWN = {"Discord", "Guilded", "Mattermost", "Rocket.Chat", "Zulip"}
_MENTION_OR_LINK = re.compile(r"(?<![A-Za-z0-9])@(?=\S)|<(?=[!@#]|\w+:)|\](?=\()")
_MARKDOWN = re.compile(r"[\\`*_~|\[\]]|^[#>-]", re.MULTILINE)


class AppriseUrl(Destination):
    def send(self, message: Message) -> None:
        from apprise import Apprise

        try:
            service: Any = service_at(self.address)
        except ValidationError as error:
            raise ChannelError(error.messages[0], permanent=True) from None
        if is_ntfy(service):
            service.click = message.url
            title, body = message.title, message.body
        else:
            title, body = _with_link(message, service)
        with Apprise(service).notify(
            body, title, body_format="text", timeout=2 * TIMEOUT_SECONDS, log_level=logging.WARNING
        ) as result:
            if not result:
                why = next((line.message for line in result.logs()), "It did not answer in time.")
                raise ChannelError(without_secrets(why, self.address))

    def remove(self) -> None:
        preferences = Preferences.load()
        preferences.apprise_urls = "\n".join(url for url in preferences.urls if url != self.address)
        preferences.save()


def destinations() -> list[AppriseUrl]:
    fixed = settings.FORGE_NOTIFY_URLS
    return [AppriseUrl(url, masked(url), removable=url not in fixed) for url in (*fixed, *Preferences.load().urls)]


def add_urls(text: str) -> None:
    """Adds URLs to the stored ones. The form cannot replace them all, since it never shows them."""
    if not split_urls(text):
        raise Refused("The URL is empty. Write one like ntfys://ntfy.sh/TOPIC.")
    if {each.address for each in destinations()}.issuperset(split_urls(text)):
        raise Refused("That is a channel already.")
    try:
        validate_urls("\n".join([*Preferences.load().urls, text]))
    except ValidationError as error:
        raise Refused(error.messages[0]) from None
    with locked():
        preferences = Preferences.load()
        preferences.apprise_urls += f"\n{text}"
        preferences.save()


def _with_link(message: Message, service: Any) -> tuple[str, str]:
    title, body = (_MENTION_OR_LINK.sub(rf"\g<0>{BREAK}", text) for text in (message.title, message.body))
    if service.service_name in ALWAYS_MARKDOWN and service.resolve_format("text") == "text":
        title, body = (_MARKDOWN.sub(r"\\\g<0>", text) for text in (title, body))
    room = service.body_maxlen - len(title) - len(message.url) - len("\r\n\n")
    return title, f"{shorten(body, room)}\n{message.url}" if room > 1 else message.url
