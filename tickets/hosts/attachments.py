"""Which links lead to a host's own attachments. A link is never fetched as it is written, unless it is the host's."""

import re
from urllib.parse import urlsplit


def own_path(link: str, *own_addresses: str) -> str | None:
    """The link's path, if it is relative or on the server of one of these addresses."""
    if not re.match(r"(?i)[a-z][a-z0-9+.-]*:|//", link):
        return re.split(r"[?#]", link)[0]
    for own in filter(None, own_addresses):
        if link.lower().startswith("{0.scheme}://{0.netloc}/".format(urlsplit(own)).lower()):
            return urlsplit(link).path
    return None
