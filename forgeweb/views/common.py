"""What the views share: pages that update themselves, protection from double submits, redirects and messages."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any
from weakref import WeakValueDictionary

from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, render
from django.utils.http import url_has_allowed_host_and_scheme

from forgeweb.display.live import Live
from forgeweb.display.tickets import with_facts
from tickets.errors import Refused
from tickets.hosts.base import File
from tickets.models import Ticket

View = Callable[..., HttpResponse]

REPEAT_SECONDS = 10
_submissions: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
_submissions_lock = threading.Lock()


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def live_page(request: HttpRequest, template: str, context: dict[str, Any], seconds: int = 2) -> HttpResponse:
    """Renders a page that polls its own URL. A poll gets only the `{% live %}` part, or a 204 if that is unchanged."""
    # A page rendered for a POST does not poll, since an update would wipe the form's errors.
    live = Live(seconds if request.method == "GET" else 0)
    page = render(request, template, context | {"live": live})
    if not is_htmx(request):
        return page
    return HttpResponse(status=204) if request.headers.get("Forge-Digest") == live.digest else HttpResponse(live.html)


def ignore_double_submit(view: View) -> View:
    """Runs the view once for a form that is sent twice, and gives the repeat the same redirect.

    A double tap sends identical data, including the CSRF token's mask, which otherwise differs on each page.
    """

    @wraps(view)
    def guarded(request: HttpRequest, **route: Any) -> HttpResponse:
        if "csrfmiddlewaretoken" not in request.POST:
            return view(request, **route)
        key = hashlib.sha256(f"{request.path}?{request.POST.urlencode()}".encode()).hexdigest()
        with _submissions_lock:
            submission = _submissions.setdefault(key, threading.Lock())
        with submission:
            if address := cache.get(key):
                return HttpResponseRedirect(address)
            response = view(request, **route)
            if isinstance(response, HttpResponseRedirect):
                cache.set(key, response.url, REPEAT_SECONDS)
            return response

    return guarded


def local_url(address: str) -> str:
    """The address if it is a path on this site, or else an empty string."""
    is_local = address.startswith("/") and address.isprintable() and url_has_allowed_host_and_scheme(address, None)
    return address if is_local else ""


def redirect_back(request: HttpRequest, default: str = "/") -> HttpResponse:
    return HttpResponseRedirect(local_url(request.POST.get("next", "")) or default)


def uploads(request: HttpRequest) -> list[File]:
    return [File(upload.name or "", upload.read()) for upload in request.FILES.getlist("files")]


def find_ticket(project: str, key: str) -> Ticket:
    tickets = with_facts(Ticket.objects.select_related("project", "waits_for"))
    return get_object_or_404(tickets, Ticket.with_key(key), project__name__iexact=project)


@contextmanager
def flashing_outcome(request: HttpRequest, done: str) -> Iterator[None]:
    """Shows the owner the `done` message, or the reason if the block raises Refused."""
    try:
        yield
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, done)
