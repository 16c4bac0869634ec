"""Text crossing the boundary: issue text on its way to an agent, and model text on its way to a host."""

import re
from collections.abc import Mapping
from itertools import count

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tickets.core.invisible import without_invisible

BREAK = "\u200b"  # a zero-width space: it spoils a mention, a tag or a command, and nothing for a reader
COMMIT_TYPES = "feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert"
LONGEST_SUBJECT = 100  # of a commit
LONGEST_TITLE = 250  # of an issue
MOST_PARSER_STEPS = 30_000  # about two for each line of ordinary text

DRAFT_PREFIX = re.compile(r"(?:\s*(?:(?:wip|draft):|\[(?:wip|draft)\]|\(draft\)))+", re.IGNORECASE)
_CODE_OR_HIDDEN = re.compile(
    r"(?P<code>(?<![\\`])(?P<ticks>`++)[^`\n]+(?P=ticks)(?!`))"
    r"|<!--.*?(?:-->|\Z)"
    r"|^ {0,3}\[[^\]\n]*\]: *(?:#|<>)[ \t][^\n]*",  # a link definition used as a comment
    re.DOTALL | re.MULTILINE,
)
_CLOSING = re.compile(
    r"\b((?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?|reopen(?:s|ed)?):?\s+"
    r"(?:issues?\s+)?)(?:(?:[\w./-]*[#!]|GH-)|https?://\S+/(?:issues|work_items|pulls?)/)(\d+)",
    re.IGNORECASE,
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+(?:\[[ xX]\]\s+)?")
_SKIP_CI = re.compile(r"\[(?:(?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]|^skip-checks:.*", re.I | re.M)
_SUBJECT = re.compile(rf"({COMMIT_TYPES})(\([^()\n]+\))?(!)?\s*:\s*(\S.*)", re.IGNORECASE)


def visible(text: str) -> str:
    """Without terminal codes, controls and invisible characters that writing does not need. Line ends are plain."""
    return without_invisible(re.sub(r"\r\n?", "\n", text))


def as_seen(markdown: str) -> str:
    """What a person saw of this text on the host's page. Comments in code are shown there, so they stay."""
    lines = visible(markdown).split("\n")
    parts, done = [], 0
    for token in _blocks("\n".join(lines)):
        if token.type in ("fence", "code_block") and token.map:
            first, end = token.map
            parts += [_drop_hidden(lines[done:first]), "".join(f"{line}\n" for line in lines[first:end])]
            done = end
    return "".join([*parts, _drop_hidden(lines[done:])]).strip()


class _TooIntricate(Exception):
    pass


def _blocks(markdown: str) -> list[Token]:
    """Quotes can take the parser quadratic time. Such a text has no code blocks, so all of its comments are dropped."""
    steps = count()

    def take_step(*_: object) -> bool:
        if next(steps) > MOST_PARSER_STEPS:
            raise _TooIntricate
        return False

    parser = MarkdownIt().disable("inline")
    parser.block.ruler.before("code", "step", take_step, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    try:
        return parser.parse(markdown)
    except _TooIntricate:
        return []


def _drop_hidden(lines: list[str]) -> str:
    return _CODE_OR_HIDDEN.sub(lambda found: found["code"] or "", "".join(f"{line}\n" for line in lines))


def one_line(text: str, limit: int = 250) -> str:
    return shorten(" ".join(visible(text).split()), limit)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def without_bullet(line: str) -> str:
    return _BULLET.sub("", line).strip()


def under_headings(sections: Mapping[str, str]) -> str:
    return "\n\n".join(f"## {heading}\n\n{text}" for heading, text in sections.items())


def inert(text: str) -> str:
    """Safe to post: no HTML, remote image, mention, closing keyword or quick action."""
    text = re.sub(r"<(?=\S)|!(?=\[)|&(?=#?\w+;)", rf"\g<0>{BREAK}", _without_effects(text))
    return re.sub(r"(?m)^([ \t]*)/", rf"\1{BREAK}/", text)


def _without_effects(text: str) -> str:
    text = _CLOSING.sub(r"\1no. \2", visible(text))
    return re.sub(r"(?<![A-Za-z0-9])@(?=\w)", f"@{BREAK}", text)


def conventional(message: str, fallback: str, usual_prefix: str = "feat") -> str:
    """`plain`, in Conventional Commits form."""
    subject, body = _subject_and_body(message, fallback)
    if found := _SUBJECT.fullmatch(subject):
        prefix, summary = f"{found[1].lower()}{found[2] or ''}{found[3] or ''}", found[4]
    else:
        prefix, summary = "fix" if re.match(r"(?i)(bug|hot)?fix", subject) else usual_prefix, subject
        if summary[1:2].islower():
            summary = summary[0].lower() + summary[1:]
    return _committable(f"{prefix}: {summary.rstrip('. ') or 'update'}", body)


def plain(message: str, fallback: str) -> str:
    """A commit message that closes no issue and skips no CI. As a title, its subject makes no draft."""
    subject, body = _subject_and_body(message, fallback)
    prefix = DRAFT_PREFIX.match(subject)
    return _committable(subject[prefix.end() :].strip() or "update" if prefix else subject, body)


def is_conventional(subject: str) -> bool:
    return bool(_SUBJECT.fullmatch(subject.strip()))


def _subject_and_body(message: str, fallback: str) -> tuple[str, str]:
    text = _SKIP_CI.sub("", visible(message)).strip() or _SKIP_CI.sub("", one_line(fallback)).strip() or "update"
    subject, _, body = text.partition("\n")
    return subject.strip(), body


def _committable(subject: str, body: str) -> str:
    subject, body = shorten(_without_effects(subject), LONGEST_SUBJECT), shorten(_without_effects(body).strip(), 5000)
    # Taking one marker out may have joined the halves of another.
    return _SKIP_CI.sub("…", f"{subject}\n\n{body}".strip())


def bare_numbers(search: str) -> str:
    """Rows name a ticket as `app #17` or `app PR 17`, and people search for what they read."""
    return re.sub(r"(?i)(?:#|\b(?:pr|pull request) ?#?)(\d+)\b", r" \1", search)
