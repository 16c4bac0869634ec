"""A patch as rows, with the changed words marked, and the lines around it to open."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.html import format_html
from django.utils.safestring import SafeString
from pygments.lexer import Lexer

from agents.git.patches import Hunk, parse_patch
from forgeweb.display import render_timeout
from forgeweb.display.code import PLAIN, as_shown, exposed, highlighted, lexer_for
from forgeweb.display.words import changed_words

LONGEST_HIGHLIGHTED = 100_000
LINES_OPENED = 20  # at each end of a long gap
KINDS = {"+": "added", "-": "removed", " ": "same"}  # of a row, by its line's sign
NOT_WORTH_SHOWING = ("diff --git ", "index ", "--- ", "+++ ", "similarity index", "new file mode 100644")


@dataclass(frozen=True)
class Row:
    kind: str  # added, removed, same, note or gap
    html: SafeString
    number: int | None = None
    last: int = 0  # of a gap, which begins at `number`

    @property
    def lines(self) -> int:
        return self.last + 1 - (self.number or 0)


def diff_rows(path: str, patch: str, length: int = 0) -> list[Row]:
    """With the file's `length` in lines, each stretch that the patch leaves out is a gap."""
    is_short = len(patch) <= LONGEST_HIGHLIGHTED
    rows = render_timeout.render(_highlighted_rows, path, patch, length) if is_short else None
    return _rows(patch, length, None) if rows is None else rows


def opened(path: str, text: str, first: int, last: int, *, whole: bool = False) -> list[Row]:
    """The rows that take a gap's place. Of a long one, the middle stays closed."""
    lines = text.removesuffix("\n").split("\n")
    first, last = max(first, 1), min(last, len(lines))
    if not whole and last - first > 3 * LINES_OPENED:
        above = opened(path, text, first, first + LINES_OPENED - 1) if first > 1 else []
        below = opened(path, text, last - LINES_OPENED + 1, last) if last < len(lines) or first == 1 else []
        return [*above, _gap(first + len(above), last - len(below)), *below]
    patch = "\n".join([f"@@ -{first} +{first} @@", *(f" {line}" for line in lines[first - 1 : last])])
    return [row for row in diff_rows(path, patch) if row.kind == "same"]


def whole_file(path: str, patch: str, text: str) -> list[Row]:
    rows = diff_rows(path, patch, length_of(text)) if patch else [_gap(1, length_of(text))]
    return [
        each
        for row in rows
        for each in (opened(path, text, row.number or 0, row.last, whole=True) if row.kind == "gap" else [row])
    ]


def length_of(text: str) -> int:
    return text.removesuffix("\n").count("\n") + 1 if text else 0


def _highlighted_rows(path: str, patch: str, length: int) -> list[Row]:
    return _rows(patch, length, lexer_for(path))


def _rows(patch: str, length: int, lexer: Lexer | None) -> list[Row]:
    """Without a lexer it does nothing that could take long."""
    rows: list[Row] = []
    following = 1  # the first line that has not been shown
    for part in parse_patch(patch):
        if not isinstance(part, Hunk):
            rows += [_note(line) for line in part.lines if line and not line.startswith(NOT_WORTH_SHOWING)]
            continue
        if part.new_start > following and length:
            rows.append(_gap(following, part.new_start - 1, part.heading.partition(" @@")[2].strip()))
        elif part.new_start > 1 and not length:
            rows.append(_note(part.heading))
        rows += _hunk(part, lexer)
        following = part.new_start + sum(sign in " +" for sign, _ in part.lines)
    return [*rows, _gap(following, length)] if 0 < following <= length else rows


def _hunk(hunk: Hunk, lexer: Lexer | None) -> Iterator[Row]:
    """Each side is highlighted as a whole, so that strings and comments can span lines."""
    marks = changed_words([(sign, as_shown(text)) for sign, text in hunk.lines]) if lexer else {}

    def side(signs: str, start: int) -> Iterator[tuple[int, SafeString]]:
        places = [place for place, (sign, _) in enumerate(hunk.lines) if sign in signs]
        texts, spans = [hunk.lines[place][1] for place in places], [marks.get(place, []) for place in places]
        return enumerate(highlighted(texts, lexer or PLAIN, spans), start)

    old, new = side(" -", hunk.old_start), side(" +", hunk.new_start)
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
    return Row("note", format_html("{}", exposed(text)))


def _gap(first: int, last: int, heading: str = "") -> Row:
    return Row("gap", format_html("{}", exposed(heading)), first, last)
