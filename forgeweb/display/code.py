"""Syntax highlighting, for code blocks and for diffs."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String
from pygments.util import ClassNotFound

from agents.git.patches import Hunk, parse_patch
from forgeweb.display import render_timeout

LONGEST_HIGHLIGHTED_PATCH, LONGEST_HIGHLIGHTED_LINE = 100_000, 1000
CLASSES = {Comment: "c", Keyword: "k", String: "s", Number: "n", Name.Function: "f", Name.Class: "f", Name.Tag: "k"}
KINDS = {"+": "added", "-": "removed", " ": "same"}  # of a row, by its line's sign
NOT_WORTH_SHOWING = ("diff --git ", "index ", "--- ", "+++ ", "similarity index", "new file mode 100644")
PLAIN: Lexer = TextLexer(stripnl=False)


@dataclass(frozen=True)
class Row:
    kind: str  # added, removed, same or note
    html: SafeString
    number: int | None = None


def lexer_named(language: str) -> Lexer:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return PLAIN


def _lexer_for(path: str) -> Lexer:
    try:
        return get_lexer_for_filename(PurePosixPath(path).name, stripnl=False)
    except ClassNotFound:
        return PLAIN


def _exposed(line: str) -> str:
    """Characters that hide or reorder code are spelled out, so that the owner reads what would run."""
    if line.isascii() and line.isprintable():
        return line
    hidden = ("Cc", "Cf", "Zl", "Zp")
    return "".join(f"<U+{ord(c):04X}>" if c != "\t" and unicodedata.category(c) in hidden else c for c in line)


def highlighted(lines: list[str], lexer: Lexer) -> list[SafeString]:
    """With any lexer but PLAIN this may never end, so call it through `render_timeout.render`."""
    lines = [_exposed(line.removesuffix("\r")) for line in lines]
    source = "".join(f"{line}\n" for line in lines)
    tokens = list(lexer.get_tokens(source)) if max(map(len, lines), default=0) <= LONGEST_HIGHLIGHTED_LINE else []
    if "".join(text for _, text in tokens) != source:  # a lexer may drop text
        return [escape(line) for line in lines]
    parts = []
    for kind, text in tokens:
        name = next((name for family, name in CLASSES.items() if kind[: len(family)] == family), "")
        pieces = escape(text).split("\n")
        parts.append("\n".join(f'<span class="{name}">{piece}</span>' if name and piece else piece for piece in pieces))
    return [mark_safe(line) for line in "".join(parts).split("\n")[:-1]]


def diff_rows(path: str, patch: str) -> list[Row]:
    rows = render_timeout.render(_highlighted_rows, path, patch) if len(patch) <= LONGEST_HIGHLIGHTED_PATCH else None
    return _rows(patch, PLAIN) if rows is None else rows


def _highlighted_rows(path: str, patch: str) -> list[Row]:
    return _rows(patch, _lexer_for(path))


def _rows(patch: str, lexer: Lexer) -> list[Row]:
    rows: list[Row] = []
    for part in parse_patch(patch):
        if isinstance(part, Hunk):
            if part.new_start > 1:
                rows.append(_note(part.heading))
            rows += _hunk(part, lexer)
        else:
            rows += [_note(line) for line in part.lines if line and not line.startswith(NOT_WORTH_SHOWING)]
    return rows


def _hunk(hunk: Hunk, lexer: Lexer) -> Iterator[Row]:
    """Each side is highlighted as a whole, so that strings and comments can span lines."""
    old = enumerate(highlighted([text for sign, text in hunk.lines if sign in " -"], lexer), hunk.old_start)
    new = enumerate(highlighted([text for sign, text in hunk.lines if sign in " +"], lexer), hunk.new_start)
    sides = [{text for sign, text in hunk.lines if sign == side} for side in "-+"]
    twins = set.intersection(*({text.rstrip() for text in side - other} for side, other in (sides, sides[::-1])))
    for sign, text in hunk.lines:
        if sign not in KINDS:
            yield _note((sign + text).removeprefix("\\ "))
            continue
        if sign != "+":
            number, html = next(old)
        if sign != "-":
            number, html = next(new)
        if sign != " " and text.rstrip() in twins:  # only its end has changed, which would not show
            html = format_html('{}<span class="c">{}</span>', html, _ending(text))
        yield Row(KINDS[sign], html, number)


def _ending(line: str) -> str:
    spaces = len(line.removesuffix("\r")) - len(line.rstrip())
    ending = "CRLF" if line.endswith("\r") else "LF"
    return f" [{spaces} space{'s' * (spaces > 1)}, {ending}]" if spaces else f" [{ending}]"


def _note(text: str) -> Row:
    return Row("note", format_html("{}", _exposed(text)))
