from collections.abc import Callable
from urllib.parse import urlsplit

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect

from tickets.models import Preferences

Handler = Callable[[HttpRequest], HttpResponse]

POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


def protective_headers(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers["Content-Security-Policy"] = POLICY
        # A fragment shares its page's address, and must not be what the back button finds there.
        response.headers.setdefault(
            "Cache-Control", "no-store" if "HX-Request" in request.headers else "private, no-cache"
        )
        if request.path.endswith("/worker.js"):
            response.headers["Service-Worker-Allowed"] = "/"
        return response

    return middleware


def owners_habits(get_response: Handler) -> Handler:
    """Times are in the owner's zone, and a session runs from the last day on which it was used."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.user.is_authenticated:
            return get_response(request)
        if request.session.get("used_on") != (today := timezone.now().date().isoformat()):
            request.session["used_on"] = today
        with timezone.override(Preferences.load().zone or timezone.now().astimezone().tzinfo):
            return get_response(request)

    return middleware


class SignInRequired(LoginRequiredMiddleware):
    """After signing in, the owner returns to the page that was open, and not to its fragment or its form's target."""

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., HttpResponseBase]) -> HttpResponse:  # type: ignore[override]
        is_update = "HX-Request" in request.headers
        if request.method in ("GET", "HEAD") and not is_update:
            return redirect_to_login(request.get_full_path())
        page = urlsplit(request.headers.get("HX-Current-URL") or request.headers.get("Referer") or "/")
        redirect = redirect_to_login(page._replace(scheme="", netloc="").geturl())
        return HttpResponseClientRedirect(redirect.url) if is_update else redirect
