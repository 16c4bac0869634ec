import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tickets.core.text import BREAK, as_seen, conventional, inert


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
