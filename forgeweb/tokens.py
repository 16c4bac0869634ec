"""Tokens for the API. Only a digest is kept, so a copy of the database opens nothing."""

import hashlib
import re
import secrets
from collections.abc import Collection
from datetime import timedelta

from django.utils import timezone

from forgeweb.models import ApiToken
from tickets.errors import Invalid, Refused
from tickets.models import Event, Project, locked

NOTED_EVERY = timedelta(minutes=1)  # a token's last use


def add(name: str, scopes: Collection[str], project: Project | None, actor: str) -> str:
    """Returns the token, which cannot be shown again."""
    if not re.fullmatch(r"\w[\w .-]{0,49}", name := name.strip()):
        raise Invalid("A token's name has up to 50 letters, digits, spaces, dots and dashes.")
    if unknown := [scope for scope in scopes if scope not in ApiToken.Scope.values]:
        raise Invalid(f"There is no scope {unknown[0]!r}. Use read, write or approve.")
    secret, listed = f"forge_{secrets.token_hex(24)}", " ".join(scope for scope in ApiToken.Scope if scope in scopes)
    with locked():
        if _named(name):
            raise Refused(f"There is a token {name} already. Remove that one, or choose another name.")
        token = ApiToken.objects.create(name=name, digest=_digest(secret), scopes=listed or "read", project=project)
        Event.objects.create(project=project, actor=actor, text=f"Added the token {token}, which may {token.may}.")
    return secret


def find(name: str) -> ApiToken:
    if token := _named(name.strip()):
        return token
    raise Refused(f"There is no token {name!r}. `forgeweb token list` lists them.")


def remove(token: ApiToken, actor: str) -> None:
    with locked():
        if ApiToken.objects.filter(pk=token.pk).delete()[0]:
            Event.objects.create(project=token.project, actor=actor, text=f"Removed the token {token}.")


def presented(secret: str) -> ApiToken | None:
    token, now = ApiToken.objects.select_related("project").filter(digest=_digest(secret)).first(), timezone.now()
    if token and (not token.used_at or abs(now - token.used_at) > NOTED_EVERY):
        ApiToken.objects.filter(pk=token.pk).update(used_at=now)
    return token


def _named(name: str) -> ApiToken | None:
    return next((token for token in ApiToken.objects.all() if token.name.casefold() == name.casefold()), None)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
