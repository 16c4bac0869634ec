"""Where the Back link of a page leads that can be opened from several lists."""

from contextlib import suppress
from urllib.parse import urlsplit

from django.http import HttpRequest
from django.urls import Resolver404, resolve, reverse

from forgeweb.views.common import is_htmx, local_url

LISTS = {
    "home": "Inbox",
    "board": "Board",
    "activity": "Activity",
    "sprint": "Sprint",
    "plan": "Plan",
    "shipping": "Promote and release",
}
PAGES_REMEMBERED = 10


def way_back(request: HttpRequest, default: str = "board") -> dict[str, str]:
    """It is kept in the session, since a poll and the redirect after an action come from the page itself."""
    known: dict[str, dict[str, str]] = request.session.get("ways_back", {})
    with suppress(Resolver404, ValueError):
        origin = urlsplit("" if is_htmx(request) else request.headers.get("Referer", ""))
        if label := origin.netloc == request.get_host() and LISTS.get(resolve(origin.path).url_name or ""):
            url = local_url(origin._replace(scheme="", netloc="").geturl())
            others = [pair for pair in known.items() if pair[0] != request.path][1 - PAGES_REMEMBERED :]
            known = request.session["ways_back"] = dict([*others, (request.path, {"url": url, "label": label})])
    return known.get(request.path) or {"url": reverse(default), "label": LISTS[default]}
