"""Single-use sign-in links for the owner."""

import io

import segno
import sesame.utils
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.urls import reverse

from tickets.models import Installation


def owner() -> User:
    rights = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username="owner", defaults=rights)[0]


def new_link() -> str:
    return f"{Installation.public_url()}{reverse('sign-in-link')}{sesame.utils.get_query_string(owner())}"


def invitation() -> str:
    """For a terminal: the link, then its QR code."""
    link, code = new_link(), io.StringIO()
    segno.make(link).terminal(code, compact=True, border=2)
    return f"{link}\n\n{code.getvalue()}It works once, for {settings.SESAME_MAX_AGE // 60} minutes."
