"""Images and files that people have dropped into an issue."""

import html
import re

from tickets.hosts.base import BadToken, File, HostError, NotFound
from tickets.hosts.github.client import Client
from tickets.hosts.http import Api, Forbidden

FILE = r"(?:assets/(?:\d+/)?[0-9a-f-]{36}|files/\d+/(?!\.|%2e)[^/?#]+)"
PUBLIC_IMAGE = re.compile(r"https://user-images\.githubusercontent\.com/\d+/[\w.-]+")


def is_attachment(client: Client, link: str) -> bool:
    places = f"user-attachments|{re.escape(f'{client.owner}/{client.name}')}"
    own = rf"(?i){re.escape(client.address.origin)}/(?:{places})/{FILE}"
    is_public = client.address.origin == "https://github.com" and PUBLIC_IMAGE.fullmatch(link)
    return bool(is_public or re.fullmatch(own, link))


def fetch(client: Client, token: str, link: str, most_bytes: int) -> File:
    """The web server takes a classic token. For a fine-grained one, only an image has a way: its signed address."""
    try:
        return Api("GitHub", client.address.origin, token).fetch(link, most_bytes)
    except (NotFound, Forbidden, BadToken):
        if "/assets/" not in link:
            raise HostError("GitHub gives a private repository's files only to a classic token") from None
    page = client.render(
        "/markdown", {"text": f"![]({link})", "mode": "gfm", "context": f"{client.owner}/{client.name}"}
    )
    signed = re.search(r'src="(https?://[^"]+\?jwt=[^"]+)"', page)
    if not signed:
        raise NotFound("GitHub has no such image, or the token may not see it")
    return client.fetch(html.unescape(signed[1]), most_bytes)
