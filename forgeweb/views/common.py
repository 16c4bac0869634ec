"""What the views share: pages that update themselves, and forms that act once."""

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
from tickets.errors import Refused
from tickets.models import Ticket

View = Callable[..., HttpResponse]

REPEAT_SECONDS = 10
_submissions: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
_submissions_lock = threading.Lock()


def is_update(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def live_page(request: HttpRequest, template: str, context: dict[str, Any], seconds: int = 2) -> HttpResponse:
    """The page polls its own address, and gets its `{% live %}` part, or a 204 if that is as the page has it."""
    live = Live(seconds if request.method == "GET" else 0)  # an update would wipe a form's errors
    page = render(request, template, context | {"live": live})
    if not is_update(request):
        return page
    return HttpResponse(status=204) if request.headers.get("Forge-Digest") == live.digest else HttpResponse(live.html)


def once(view: View) -> View:
    """A double tap sends the same form twice, CSRF mask and all. The second is led where the first went."""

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
    """The address if it is a path of this site, or nothing."""
    is_local = address.startswith("/") and address.isprintable() and url_has_allowed_host_and_scheme(address, None)
    return address if is_local else ""


def back(request: HttpRequest, default: str = "/") -> HttpResponse:
    return HttpResponseRedirect(local_url(request.POST.get("next", "")) or default)


def find_ticket(project: str, key: str) -> Ticket:
    tickets = Ticket.objects.select_related("project", "waits_for")
    return get_object_or_404(tickets, Ticket.with_key(key), project__name__iexact=project)


@contextmanager
def reporting(request: HttpRequest, done: str) -> Iterator[None]:
    """Tells the owner that it was done, or why it was refused."""
    try:
        yield
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, done)
