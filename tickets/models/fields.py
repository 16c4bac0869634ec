"""Column types that the models share."""

import base64
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db import models
from django.utils.crypto import salted_hmac

from tickets.models import postgresql  # noqa: F401  It connects its receiver.

if TYPE_CHECKING:
    TextField = models.TextField[str, str]
else:
    TextField = models.TextField


def choices(enum: type[StrEnum]) -> list[tuple[str, str]]:
    return [(member.value, member.value.replace("_", " ")) for member in enum]


def lines(text: str) -> list[str]:
    """The entries of a column that holds one per line."""
    return [line for line in text.split("\n") if line]


def reset(row: models.Model, group: type[models.Model]) -> None:
    """Gives each of the row's columns that the abstract model `group` declares its default again."""
    names = {field.name for field in group._meta.fields}
    for field in row._meta.fields:  # the row's own copies, since an abstract model's foreign keys are unresolved
        if field.name in names:
            setattr(row, field.attname, field.get_default())


@cache
def _cipher(secret_key: str) -> Fernet:
    key = salted_hmac("tickets.EncryptedField", "", secret_key, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


class Unreadable(str):
    """A value that another secret key encrypted. It reads as empty, and is saved back as it was."""

    ciphertext: str


class EncryptedField(TextField):
    """Text that the database holds only in encrypted form."""

    def get_prep_value(self, value: str) -> str:
        if isinstance(value, Unreadable):
            return value.ciphertext
        return _cipher(settings.SECRET_KEY).encrypt(value.encode()).decode() if value else ""

    def from_db_value(self, value: str | None, *args: Any) -> str:
        try:
            return _cipher(settings.SECRET_KEY).decrypt(value).decode() if value else ""
        except InvalidToken:  # the secret key was lost: the project asks for its token again, and the others go on
            unreadable = Unreadable()
            unreadable.ciphertext = value or ""
            return unreadable
