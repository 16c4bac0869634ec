"""Single-use sign-in links for the owner. Each is independent: making or using one leaves the others valid."""

import hashlib
import io
import os
import secrets
import shlex
import shutil
import sys
from datetime import timedelta
from pathlib import Path

import segno
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.utils import timezone

from forgeweb.models import SignInLink
from tickets.models import Installation

LINK_PATH = "sign-in/link/"
LINK_MINUTES = 15
OWNER = "owner"


def owner() -> User:
    rights = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username=OWNER, defaults=rights)[0]


def has_password() -> bool:
    return any(user.has_usable_password() for user in User.objects.filter(username=OWNER))


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def new_link() -> str:
    key, now = secrets.token_hex(16), timezone.now()
    SignInLink.objects.filter(expires_at__lte=now).delete()
    SignInLink.objects.create(digest=_digest(key), expires_at=now + timedelta(minutes=LINK_MINUTES))
    return f"{Installation.public_url()}/{LINK_PATH}?key={key}"


def redeem(key: str) -> bool:
    """Uses a link up. It returns True to only one caller, however many present the key at once."""
    deleted, _ = SignInLink.objects.filter(digest=_digest(key), expires_at__gt=timezone.now()).delete()
    return bool(deleted)


def link_command() -> str:
    """What prints a link on this machine. `make run` installs no `forgeweb`, and a virtualenv may be off PATH."""
    installed, checkout = Path(sys.executable).with_name("forgeweb"), Path(__file__).parents[1] / "manage.py"
    if checkout.exists():
        program = [sys.executable, str(checkout)]
    else:
        program = ["forgeweb" if shutil.which("forgeweb") == str(installed) else str(installed)]
    home = f"FORGE_HOME={shlex.quote(str(settings.FORGE_HOME))} " if "FORGE_HOME" in os.environ else ""
    return home + shlex.join([*program, "login-link"])


def link_for_terminal() -> str:
    """Makes a new link, and returns it as text with its QR code."""
    link, code = new_link(), io.StringIO()
    segno.make(link).terminal(code, compact=True, border=2)
    return f"{link}\n\n{code.getvalue()}It works once, for {LINK_MINUTES} minutes."
