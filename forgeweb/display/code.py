"""Syntax highlighting, for code blocks and for diffs."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import PurePosixPath

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String
from pygments.util import ClassNotFound

from forgeweb.display.words import Spans

Piece = tuple[str, str]  # a CSS class, and some of a line

LONGEST_HIGHLIGHTED_LINE = 1000
CLASSES = {Comment: "c", Keyword: "k", String: "s", Number: "n", Name.Function: "f", Name.Class: "f", Name.Tag: "k"}
PLAIN: Lexer = TextLexer(stripnl=False)


def lexer_named(language: str) -> Lexer:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return PLAIN


def lexer_for(path: str) -> Lexer:
    try:
        return get_lexer_for_filename(PurePosixPath(path).name, stripnl=False)
    except ClassNotFound:
        return PLAIN


def exposed(line: str) -> str:
    """Characters that hide or reorder code are spelled out, so that the owner reads what would run."""
    if line.isascii() and line.isprintable():
        return line
    hidden = ("Cc", "Cf", "Zl", "Zp")
    return "".join(f"<U+{ord(c):04X}>" if c != "\t" and unicodedata.category(c) in hidden else c for c in line)


def as_shown(line: str) -> str:
    return exposed(line.removesuffix("\r"))


def highlighted(lines: list[str], lexer: Lexer, marks: Sequence[Spans] = ()) -> list[SafeString]:
    """`marks` has the spans to mark in each line, `as_shown`.

    With any lexer but PLAIN this may never end, so call it through `render_timeout.render`.
    """
    lines = list(map(as_shown, lines))
    source = "".join(f"{line}\n" for line in lines)
    tokens = list(lexer.get_tokens(source)) if max(map(len, lines), default=0) <= LONGEST_HIGHLIGHTED_LINE else []
    pieces: list[list[Piece]] = [[]]
    for kind, text in tokens:
        name = next((name for family, name in CLASSES.items() if kind[: len(family)] == family), "")
        first, *rest = text.split("\n")
        pieces[-1].append((name, first))
        pieces += [[(name, piece)] for piece in rest]
    if "".join(text for _, text in tokens) != source:  # a lexer may drop text
        pieces = [[("", line)] for line in lines]
    return [_line(pieces[place], marks[place] if marks else []) for place in range(len(lines))]


def _line(pieces: list[Piece], spans: Spans) -> SafeString:
    html = []
    for is_marked, run in groupby(_cut_at(spans, pieces), key=lambda part: part[0]):
        inside = "".join(
            f'<span class="{name}">{escape(text)}</span>' if name else escape(text) for _, (name, text) in run
        )
        html.append(f"<mark>{inside}</mark>" if is_marked else inside)
    return mark_safe("".join(html))


def _cut_at(spans: Spans, pieces: list[Piece]) -> Iterator[tuple[bool, Piece]]:
    """The pieces, cut where a span begins or ends, each with whether it lies inside one."""
    start = 0
    for name, text in pieces:
        edges = {edge - start for span in spans for edge in span if 0 < edge - start < len(text)}
        for left, right in pairwise(sorted({0, len(text), *edges})):
            yield any(first <= start + left < end for first, end in spans), (name, text[left:right])
        start += len(text)
