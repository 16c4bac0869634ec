"""Issue and model text as HTML. It can carry no HTML of its own, and makes the browser fetch nothing."""

import re
from collections.abc import Sequence
from typing import Any

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from forgeweb.display import render_timeout
from forgeweb.display.code import PLAIN, highlighted, lexer_named
from tickets.core.text import shorten

MAX_LENGTH = 100_000
MAX_SIMPLE_LENGTH = 2000
SUMMARY_LENGTH = 400
MAX_HTML_GROWTH = 40  # HTML may be this many times its source: a short table can expand to a great many empty cells
FENCE = re.compile("```|~~~")
TASK_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


class Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return True  # or a link that cannot be followed would stay as raw Markdown. `_can_follow` decides


def _can_follow(url: object) -> bool:
    return bool(re.match(r"(?i)https?://|mailto:", str(url)))


def _fit_to_page(state: StateCore) -> None:
    for index, token in enumerate(state.tokens):
        token.attrs.pop("style", None)  # a table's alignment, which the content security policy forbids
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h3" if token.tag <= "h2" else "h4"
        if token.type == "table_open":
            token.attrs["tabindex"] = 0
        if token.children and state.tokens[index - 2].type == "list_item_open":
            first = token.children[0]
            if first.type == "text" and first.content[:4] in TASK_BOXES:
                first.content = TASK_BOXES[first.content[:4]] + first.content[4:]
        _fit_links(token.children or [])


def _fit_links(tokens: list[Token]) -> None:
    """The address of a link that cannot be followed stays in view, since an agent reads it."""
    for index, opening in enumerate(tokens):
        if opening.type == "link_open" and _can_follow(opening.attrs["href"]):
            opening.attrs |= {"rel": "noopener noreferrer nofollow", "target": "_blank"}
        elif opening.type == "link_open":
            closing = next(token for token in tokens[index:] if token.type == "link_close")
            opening.type = closing.type = "text"
            closing.content = f" ({opening.attrs['href']}{_title(opening)})"


def _title(token: Token) -> str:
    return f" “{token.attrs['title']}”" if "title" in token.attrs else ""


def _image(renderer: RendererHTML, tokens: Sequence[Token], index: int, *_: Any) -> str:
    name = tokens[index].content + _title(tokens[index])
    if not _can_follow(source := tokens[index].attrs["src"]):
        return format_html("<em>Image: {} ({})</em>", name, shorten(str(source), 200))
    link = '<a href="{}" rel="noopener noreferrer nofollow" target="_blank">Image: {}</a>'
    return format_html(link, source, name or "open")


def _code(renderer: RendererHTML, tokens: Sequence[Token], index: int, _: Any, env: dict[str, bool]) -> str:
    lines = tokens[index].content.removesuffix("\n").split("\n")
    lexer = lexer_named(tokens[index].info.strip().partition(" ")[0]) if env["highlight"] else PLAIN
    code = "\n".join(highlighted(lines, lexer))
    return f"<pre><code>{code}</code></pre>"


# Link definitions stay in view: an agent reads them, so the owner must see them.
_parser = Markdown("js-default", {"breaks": True, "maxNesting": 20}).disable("reference")
_parser.core.ruler.push("fit_to_page", _fit_to_page)
_parser.add_render_rule("image", _image)
_parser.add_render_rule("fence", _code)


def markdown(text: str) -> SafeString:
    """Renders Markdown. A text that takes too long is shown without highlighting, or failing that as plain text."""
    html = None
    if len(text) <= MAX_LENGTH:
        has_code = bool(FENCE.search(text))
        is_simple = len(text) <= MAX_SIMPLE_LENGTH and "|" not in text  # neither long nor a table
        if has_code:
            html = render_timeout.render(_html, text, True)
        if html is None:
            html = render_timeout.render(_html, text, False, in_subprocess=not is_simple)
    return format_html("<pre>{}</pre>", text) if html is None else mark_safe(html)


def summary(text: str) -> SafeString:
    """The start of a text. It is cut once it is HTML, or half a link would show as Markdown."""
    return mark_safe(Truncator(markdown(text[:MAX_SIMPLE_LENGTH])).chars(SUMMARY_LENGTH, html=True))


def _html(text: str, highlight: bool) -> str | None:
    html: str = _parser.render(text, {"highlight": highlight})
    return html if len(html) <= MAX_HTML_GROWTH * len(text) + 1000 else None


def sentence(text: str) -> SafeString:
    """Renders one of Forge's own messages, in which only backticks are markup: `__init__.py` is not bold."""
    return mark_safe(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text)))
