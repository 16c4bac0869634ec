"""Another vendor's agent reviews: the real Codex CLI, against a scripted model."""

import pytest

from tests.support.codex_cli import use_codex
from tests.support.responses_api import ResponsesApi, reply, shell


@pytest.mark.hosts("local")
@pytest.mark.sandboxed
@pytest.mark.postgresql
def test_a_ticket_that_codex_reviews_lands_at_an_unknown_cost(world, monkeypatch):
    criterion = {"text": "The feature works", "met": True, "evidence": "src/f1.sh:1"}
    with ResponsesApi([shell("ls tests"), reply(verdict="approve", criteria=[criterion], findings=[])]) as model:
        use_codex(monkeypatch, model)
        n = world.start(review_agent="codex").issue()
        world.lands(n)

    run = world.ticket(n).runs.get(role="review")
    assert (run.agent, run.ending, run.cost_usd, run.input_tokens) == ("codex", "replied", None, 2000)
    assert f"test_f{n}.sh" in run.steps.get(kind="result").text
    assert model.bodies[0]["model"].startswith("gpt-")
