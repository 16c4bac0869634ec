import pytest

from tickets.core.comments import mentions_forge


@pytest.mark.parametrize("text", ["@forge why?", "Why, @FORGE.", "(@my-app)", "> a quote\n\n@forge: this"])
def test_a_mention(text):
    assert mentions_forge(text, "my-app[bot]")


@pytest.mark.parametrize(
    "text",
    ["me@forge.dev", "@forgery", "@forge-team", "@forge/ui", "`@forge`", "> @forge said", "```\n@forge\n```", "@"],
)
def test_no_mention(text):
    assert not mentions_forge(text, "")
