import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tickets.core.text import BREAK, as_seen, conventional, inert, visible


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("Do it.\r\nNow, s'il te plaît.\r\n", "Do it.\nNow, s'il te plaît."),
        ("a<!-- hidden\nstill -->b", "ab"),
        ("a\n\n<!-- never closed\nhidden", "a"),
        ("<!--\n```\nhidden\n```\n-->\nshown", "shown"),
        ("a\u200b\u202eb\U000e0041\x00c", "abc"),
        ("[//]: # (hidden)\nshown", "shown"),
        ("Keep `<!-- this -->` as it is", "Keep `<!-- this -->` as it is"),
        ("```html\n<!-- shown -->\n```\n<!-- hidden -->", "```html\n<!-- shown -->\n```"),
        ("\\`<!-- hidden -->`", "\\``"),
    ],
)
def test_an_agent_sees_what_a_reader_of_the_issue_saw(written, seen):
    assert as_seen(written) == seen


@pytest.mark.parametrize(
    ("text", "harm"),
    [
        ("ping @owner", "@owner"),
        ("<script>", "<script"),
        ("<!-- forge:x -->", "<!--"),
        ("![x](http://example.invalid/x.png)", "!["),
        ("&#64;owner", "&#64;"),
        ("FIXES: #12", "#12"),
        ("resolves owner/repo#12", "#12"),
        ("Closes https://example.invalid/o/r/issues/12", "issues/12"),
        ("fi\u200bxes #12", "#12"),
        ("log\n\r/merge", "\n/merge"),
    ],
)
def test_posted_text_has_no_effect_of_its_own(text, harm):
    assert harm not in inert(text)


def test_ordinary_text_reads_the_same_when_posted():
    text = "See #12, mail a@example.invalid, and `if a < b` in\n/usr/lib."
    assert inert(text).replace(BREAK, "") == text


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("feat(api)!: drop v1\n\nWhy.", "feat(api)!: drop v1\n\nWhy."),
        ("Fix : The bug.\r\nDetails", "fix: The bug\n\nDetails"),
        ("Added the feature.", "feat: added the feature"),
        ("Fixed HTTP retries", "fix: fixed HTTP retries"),
        ("fix: #12 [skip ci]", "fix: no. 12"),
        ("  ", "feat: the title"),
    ],
)
def test_commit_messages_are_normalised(written, message):
    assert conventional(written, "The title") == message


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(), st.text())
def test_any_text_becomes_a_conventional_commit(written, title):
    subject = conventional(written, title).split("\n")[0]
    assert re.match(r"[a-z]+(\(.+\))?!?: ", subject) and len(subject) <= 100


def tags(text):
    return "".join(chr(0xE0000 + ord(c)) for c in f"{text}\x7f")


@pytest.mark.parametrize(
    "text",
    [
        "\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645 PDF\u200c\u0647\u0627",  # Persian
        "\u0915\u094d\u200d\u0937 \u0d28\u0d4d\u200d",  # Devanagari, and Malayalam at the end of a word
        "👩🏽\u200d💻 ❤\ufe0f\u200d🔥 🏳\ufe0f\u200d⚧\ufe0f 1\ufe0f\u20e3",
        f"🏴{tags('gbsct')}",
        "\u182c\u1820\u1837\u180e\u1820\u180b",  # Mongolian
        "\u0600\u0661\u0662 \u06dd12",  # Arabic signs that span a number
        "\u05e9\u05dc\u05dd\u200e (1)",
        "葛\U000e0100 \u0e44\u0e1b\u200b\u0e21\u0e32",
    ],
)
def test_invisible_characters_that_are_part_of_writing_stay(text):
    assert visible(text) == inert(text) == as_seen(text) == text


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("a\u200cb\u200dc\u200fd\ufe0fe\u180ef\u0600g 1\ufe0f", "abcdefg 1"),
        ("\u0628" + "\u200c" * 9 + "\u0628\u202e\u2067", "\u0628\u200c\u0628"),
        ("❤" + "\ufe0f\ufe0e" * 9 + "\U000e0100", "❤\ufe0f"),
        (f"🏴{tags('delete')} a{tags('gbsct')} 🏴{tags('gbsct')}{tags('rm')}", f"🏴 a 🏴{tags('gbsct')}"),
        ("\x1b[1;32mok\x1b(B\x1b[m\x1b[2K \x9b0m[32m", "ok [32m"),
        ("\x1b]8;;https://example.invalid\x1b\\link\x1b]8;;\x07", "link"),
        ("\x1b]never ended\nnext", "]never ended\nnext"),
    ],
)
def test_what_can_only_hide_or_colour_text_goes(written, seen):
    assert visible(written) == seen


PIECES = [
    *"a1 \n\r@/\x1b[m\u0628\u182c\u0e44葛❤🏴\u20e3\u200b\u200c\u200d\u200f\u202e\ufe0f\u180e\u0600",
    tags("gbeng"),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_cleaning_twice_changes_nothing_and_splits_no_ascii(text):
    assert visible(cleaned := visible(text)) == cleaned
    assert not re.search("[!-~][\u200b-\u202e\ufe0f\u180e\u0600]+[!-~]", cleaned)


def test_a_marker_inside_another_skips_no_ci():
    assert "[skip ci]" not in conventional("fix: it [skip[skip ci] ci]", "")


def test_quotes_that_take_the_parser_quadratic_time_still_hide_their_comments():
    assert "hidden" not in as_seen("> # a\nb\n" * 20_000 + "```\n<!-- hidden -->\n```")
