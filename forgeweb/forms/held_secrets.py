"""Secrets that were typed into a form that came back. They wait in this process's memory, and never go to a page."""

import secrets
from collections.abc import Mapping

from django import forms
from django.core.cache import cache
from django.http import HttpRequest

HELD_SECONDS = 3600
KEPT = "Kept from your last try"
LOST = "What you typed here is no longer held, as the address has changed or too much time has passed. Type it again."


class HeldSecrets:
    """A form carries `receipt` in its field `held`, so no other form gets its secrets."""

    def __init__(self, request: HttpRequest, scopes: Mapping[str, str]) -> None:
        """`scopes` has the secret fields, each with the server that its value is for, if any."""
        key, *promised = request.POST.get("held", "").split() or [secrets.token_hex(16)]
        self._key, self._scopes, self._session = key[:32], scopes, request.session.session_key
        self.data = request.POST.copy()
        for name, (scope, value) in cache.get(self._cache_key, {}).items():
            if name in promised and not self.data.get(name) and scope in ("", scopes[name]):
                self.data[name] = value
        self.lost = [name for name in promised if name in scopes and not self.data.get(name)]

    @property
    def _cache_key(self) -> str:
        return f"held:{self._session}:{self._key.encode().hex()}"

    def check(self, form: forms.BaseForm) -> bool:
        """Whether the form is valid, and has every secret that it was promised."""
        for name in self.lost:
            if name in form.fields:
                form.add_error(name, LOST)
        return form.is_valid()

    def receipt(self, form: forms.BaseForm) -> str:
        """Holds the secrets that the form has not refused, and says so in their fields."""
        kept = [name for name in self._scopes if name in form.fields and self.data.get(name) and not form[name].errors]
        cache.set(self._cache_key, {name: (self._scopes[name], self.data[name]) for name in kept}, HELD_SECONDS)
        for name in kept:
            form.fields[name].widget.attrs["placeholder"] = KEPT
        return " ".join([self._key, *kept])
