"""Settings for signing in: another device, the password, and signing the others out."""

import segno
from axes.utils import reset as reset_lockouts
from django.contrib import auth, messages
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from forgeweb import health_checks, signin
from forgeweb.forms.preferences import PasswordForm
from forgeweb.models import SignInLink
from forgeweb.views.notifications import THIS_DEVICE
from tickets.models import PushSubscription


def _other_sessions(request: HttpRequest) -> QuerySet[Session]:
    return Session.objects.exclude(pk=request.session.session_key)


def _sign_out_others(request: HttpRequest) -> None:
    """Deletes the other sessions, and also unused links and push subscriptions, which a lost phone could still use."""
    _other_sessions(request).delete()
    SignInLink.objects.all().delete()
    PushSubscription.objects.exclude(pk=request.session.get(THIS_DEVICE, 0)).delete()


def _set_password(request: HttpRequest, password: str | None) -> HttpResponse:
    owner = signin.owner()
    owner.set_password(password)
    owner.save()
    reset_lockouts()
    auth.update_session_auth_hash(request, owner)
    _sign_out_others(request)
    messages.success(request, f"The password is {'set' if password else 'removed'}. Other devices are signed out.")
    return redirect("devices")


def devices(request: HttpRequest) -> HttpResponse:
    form = PasswordForm(request.POST or None)
    if form.is_valid():
        return _set_password(request, form.cleaned_data["password"])
    context = {
        "form": form,
        "has_password": signin.has_password(),
        "is_subscribed": THIS_DEVICE in request.session,
        "others": _other_sessions(request).filter(expire_date__gt=timezone.now()).count(),
    }
    return render(request, "settings/devices.html", context)


@never_cache
def invite(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":  # the browser has gone back to a code that may be used up
        return redirect("devices")
    link = signin.new_link()
    code = segno.make(link).svg_inline(omitsize=True, light="#fff", border=3, title="The link as a QR code")
    context = {"link": link, "code": code, "minutes": signin.LINK_MINUTES, "link_problem": health_checks.link_problem()}
    return render(request, "settings/invite.html", context)


@require_POST
def remove_password(request: HttpRequest) -> HttpResponse:
    return _set_password(request, None)


@require_POST
def sign_out_others(request: HttpRequest) -> HttpResponse:
    _sign_out_others(request)
    messages.success(request, "Other devices are signed out.")
    return redirect("devices")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    PushSubscription.objects.filter(pk=request.session.get(THIS_DEVICE, 0)).delete()
    auth.logout(request)
    return redirect("sign-in")
