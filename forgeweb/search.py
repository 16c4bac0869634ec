"""Finds tickets by the words of their titles, as people type them."""

import re
import unicodedata
from typing import Any

from django.db.models import Func, IntegerField, Q
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThan

LATIN = [chr(code) for code in range(0x250) if chr(code).isalpha()]


class Bytes(Func):
    function = "OCTET_LENGTH"
    output_field = IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="LENGTH(CAST(%(expressions)s AS BLOB))")


def matching(search: str) -> Q:
    """Matches tickets where each word is in the title, whatever its accents and letter case, or is the number."""
    query = Q()
    for word in unicodedata.normalize("NFC", search).split():
        number = Q(number=int(found[1])) if (found := re.fullmatch(r"#?(\d{1,9})", word)) else Q()
        # SQLite calls Python for each row that meets a regex, so titles in plain ASCII are spared it.
        accented = Q(GreaterThan(Bytes("title"), Length("title")), title__iregex="".join(map(_any_accent, word)))
        query &= Q(title__icontains="".join(map(_plain, word))) | accented | number
    return query


def _plain(letter: str) -> str:
    base = unicodedata.normalize("NFD", letter)[0]
    return base if base.isascii() else letter


def _any_accent(letter: str) -> str:
    plain = unicodedata.normalize("NFD", letter)[0].lower()
    alike = "".join(other for other in LATIN if unicodedata.normalize("NFD", other)[0].lower() == plain)
    return f"[{alike}]" if alike else re.escape(letter)
