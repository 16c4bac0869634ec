from collections.abc import Callable
from urllib.parse import urlsplit

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect

from tickets.models import Preferences

Handler = Callable[[HttpRequest], HttpResponse]

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def security_headers(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        # An htmx fragment has the same URL as its page. If it were cached, the back button would show it.
        response.headers.setdefault(
            "Cache-Control", "no-store" if "HX-Request" in request.headers else "private, no-cache"
        )
        if request.path.endswith("/worker.js"):
            response.headers["Service-Worker-Allowed"] = "/"
        return response

    return middleware


def page_for_405(get_response: Handler) -> Handler:
    """A browser's history or a bookmark can lead to an address that only takes a form."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code == 405 and request.method == "GET" and "html" in response["Content-Type"]:
            return HttpResponse(render_to_string("405.html"), status=405, headers={"Allow": response["Allow"]})
        return response

    return middleware


def sliding_session_expiry(get_response: Handler) -> Handler:
    """Saves a session once on each day that it is used, so that it expires counting from its last use."""

    def middleware(request: HttpRequest) -> HttpResponse:
        today = timezone.now().date().isoformat()
        if request.user.is_authenticated and request.session.get("used_on") != today:
            request.session["used_on"] = today
        return get_response(request)

    return middleware


def owner_timezone(get_response: Handler) -> Handler:
    """Shows times in the zone that the owner chose, or else in the machine's."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.user.is_authenticated:
            return get_response(request)
        with timezone.override(Preferences.load().zone):
            return get_response(request)

    return middleware


class SignInRequired(LoginRequiredMiddleware):
    """After signing in, the owner returns to the page that was open, and not to its fragment or its form's target."""

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., HttpResponseBase]) -> HttpResponse:  # type: ignore[override]
        is_htmx = "HX-Request" in request.headers
        if request.method in ("GET", "HEAD") and not is_htmx:
            return redirect_to_login(request.get_full_path())
        page = urlsplit(request.headers.get("HX-Current-URL") or request.headers.get("Referer") or "/")
        redirect = redirect_to_login(page._replace(scheme="", netloc="").geturl())
        return HttpResponseClientRedirect(redirect.url) if is_htmx else redirect
