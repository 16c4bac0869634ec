import re

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from forgeweb import signin
from forgeweb.views.common import local_url

BACKEND = "django.contrib.auth.backends.ModelBackend"
RETURN_COOKIE = "forge_return"  # holds the page to return to, which a sign-in link does not carry
PREVIEWERS = re.compile(r"bot\b|preview|crawler|spider|facebookexternalhit|whatsapp|mattermost|synapse|slack", re.I)
INVALID_LINK_MESSAGE = "That link has been used, or has expired. Get a new one."


@login_not_required
@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    next_url = local_url(request.GET.get("next", ""))
    if request.user.is_staff:
        return redirect(next_url or "home")
    if request.method == "POST":
        return _check_password(request, next_url)
    response = _page(request)
    if next_url:
        response.set_cookie(
            RETURN_COOKIE, next_url, max_age=3600, httponly=True, samesite="Lax", secure=settings.SESSION_COOKIE_SECURE
        )
    return response


@login_not_required
@never_cache
def follow_link(request: HttpRequest) -> HttpResponse:
    """Signs in with a link that is opened (GET), or pasted into the installed app, which has no address bar (POST)."""
    if request.method != "POST" and _is_preview(request):
        return render(request, "sign_in_confirm.html")
    written = request.POST.get("link") or request.GET.get("key", "")
    if signin.redeem(written.rpartition("key=")[2].strip()):
        auth.login(request, signin.owner(), BACKEND)
    return (
        _redirect_after_sign_in(request)
        if request.user.is_authenticated
        else _page(request, INVALID_LINK_MESSAGE, status=403)
    )


def _check_password(request: HttpRequest, next_url: str) -> HttpResponse:
    """django-axes counts the failures, and answers in this view's place once there are too many."""
    user = auth.authenticate(request, username=signin.OWNER, password=request.POST.get("password", ""))
    if not user:
        return _page(request, "That is not the password.", status=403)
    auth.login(request, user)
    return _redirect_after_sign_in(request, next_url)


def locked_out(request: HttpRequest, *details: object) -> HttpResponse:
    minutes = int(settings.AXES_COOLOFF_TIME.total_seconds() // 60)
    return _page(request, f"Too many wrong passwords. Wait {minutes} minutes, or use a link.", status=429)


def _is_preview(request: HttpRequest) -> bool:
    """Whether a chat app or a browser is fetching the link before anybody taps it. That must not use the link up."""
    ahead_of_time = any(name in request.headers for name in ("Sec-Purpose", "Purpose", "X-Purpose", "X-Moz", "Range"))
    return request.method != "GET" or ahead_of_time or bool(PREVIEWERS.search(request.headers.get("User-Agent", "")))


def _page(request: HttpRequest, problem: str = "", status: int = 200) -> HttpResponse:
    context = {"problem": problem, "has_password": signin.has_password(), "command": signin.link_command()}
    return render(request, "sign_in.html", context, status=status)


def _redirect_after_sign_in(request: HttpRequest, next_url: str = "") -> HttpResponse:
    response = redirect(next_url or local_url(request.COOKIES.get(RETURN_COOKIE, "")) or "home")
    response.delete_cookie(RETURN_COOKIE)
    return response
