import pytest

from tickets.core.comments import is_typo_fix, mentions_forge


@pytest.mark.parametrize("text", ["@forge why?", "Why, @FORGE.", "(@my-app)", "> a quote\n\n@forge: this"])
def test_a_mention(text):
    assert mentions_forge(text, "my-app[bot]")


@pytest.mark.parametrize(
    "text",
    ["me@forge.dev", "@forgery", "@forge-team", "@forge/ui", "`@forge`", "> @forge said", "```\n@forge\n```", "@"],
)
def test_no_mention(text):
    assert not mentions_forge(text, "")


def test_a_typo_is_a_letter_or_two_of_one_word():
    assert is_typo_fix("waht is it", "what is it") and is_typo_fix("it is rong", "it is wrong")
    assert not any(is_typo_fix("do use 50", new) for new in ("don't use 50", "do use 60", "do not use 50"))
