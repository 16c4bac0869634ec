"""Issue and model text as HTML. It can carry no HTML of its own, and makes the browser fetch nothing."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from forgeweb.display.code import highlighted, lexer_named

LONGEST = 100_000
TASK_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


class Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return bool(re.match(r"(?i)https?://|mailto:", url))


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
        for child in token.children or []:
            if child.type == "link_open":
                child.attrs |= {"rel": "noopener noreferrer nofollow", "target": "_blank"}


def _image(renderer: RendererHTML, tokens: Sequence[Token], index: int, *_: Any) -> str:
    link = '<a href="{}" rel="noopener noreferrer nofollow" target="_blank">Image: {}</a>'
    return format_html(link, tokens[index].attrs["src"], tokens[index].content or "open")


def _code(renderer: RendererHTML, tokens: Sequence[Token], index: int, *_: Any) -> str:
    lines = tokens[index].content.removesuffix("\n").split("\n")
    code = "\n".join(highlighted(lines, lexer_named(tokens[index].info.strip().partition(" ")[0])))
    return f"<pre><code>{code}</code></pre>"


# Link definitions stay in view: an agent reads them, so the owner must see them.
_blocks = Markdown("js-default", {"breaks": True, "maxNesting": 20}).disable("reference")
_blocks.core.ruler.push("fit_to_page", _fit_to_page)
_blocks.add_render_rule("image", _image)
_blocks.add_render_rule("fence", _code)


@lru_cache(maxsize=256)
def markdown(text: str) -> SafeString:
    return format_html("<pre>{}</pre>", text) if len(text) > LONGEST else mark_safe(_blocks.render(text))


def sentence(text: str) -> SafeString:
    """One of Forge's own lines, in which only backticks are markup: `__init__.py` is not bold."""
    return mark_safe(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text)))
