"""Finds tickets by the words of their titles, as people type them."""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from typing import Any

from django.db.models import F, Q
from django.db.models.lookups import IRegex

PAST_LATIN = 0x250


class Spells(IRegex):
    """For a pattern of plain letters and `[...]` sets. SQLite would call Python for each row to match a regex."""

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} GLOB %s", [*parameters, f"*{_as_glob(self.rhs)}*"]


def matching(search: str) -> Q:
    """Every word is in the title, whatever its accents and letter case, or is the ticket's number."""
    query = Q()
    for word in search.split():
        number = Q(number=int(found[1])) if (found := re.fullmatch(r"#?(\d{1,9})", word)) else Q()
        query &= Q(Spells(F("title"), "".join(map(_any_form, unicodedata.normalize("NFC", word))))) | number
    return query


def _as_glob(pattern: str) -> str:
    return re.sub(r"\\(.)", lambda escaped: f"[{escaped[1]}]" if escaped[1] in "*?[" else escaped[1], pattern)


def _any_form(letter: str) -> str:
    if not letter.isalpha():
        return re.escape(letter)
    cases = {form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1}
    return f"[{''.join(sorted(cases | _latin_forms().get(_plain(letter), set())))}]"


def _plain(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0].lower()


@cache
def _latin_forms() -> dict[str, set[str]]:
    forms = defaultdict(set)
    for letter in filter(str.isalpha, map(chr, range(PAST_LATIN))):
        forms[_plain(letter)].add(letter)
    return forms
