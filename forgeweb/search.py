"""Finds tickets by the words of their titles, as people type them."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from django.db.models import Func, IntegerField, Q
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThan

from tickets.core.text import bare_numbers

LATIN = [chr(code) for code in range(0x250) if chr(code).isalpha()]


class Bytes(Func):
    function = "OCTET_LENGTH"
    output_field = IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="LENGTH(CAST(%(expressions)s AS BLOB))")


def matching(search: str, project_ids: Mapping[str, int]) -> Q:
    """Each word is in the title, whatever its accents and letter case, or is the number or the project's name."""
    query, projects = Q(), {name.casefold(): pk for name, pk in project_ids.items()}
    for word in unicodedata.normalize("NFC", bare_numbers(search)).split():
        number = Q(number=int(word)) if re.fullmatch(r"\d{1,9}", word) else Q()
        project = Q(project=projects[word.casefold()]) if word.casefold() in projects else Q()
        # SQLite calls Python for each row that meets a regex, so titles in plain ASCII are spared it.
        accented = Q(GreaterThan(Bytes("title"), Length("title")), title__iregex="".join(map(_any_accent, word)))
        query &= Q(title__icontains="".join(map(_plain, word))) | accented | number | project
    return query


def _plain(letter: str) -> str:
    base = unicodedata.normalize("NFD", letter)[0]
    return base if base.isascii() else letter


def _any_accent(letter: str) -> str:
    plain = unicodedata.normalize("NFD", letter)[0].lower()
    alike = "".join(other for other in LATIN if unicodedata.normalize("NFD", other)[0].lower() == plain)
    return f"[{alike}]" if alike else re.escape(letter)
