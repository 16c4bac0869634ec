"""The whole loop, through a real `serve`, real workers and the real CLI."""

import time

import pytest

from tests.support.model_api import usage_limit
from tests.support.scripted_model import develops, feature
from tests.support.sites import READY
from tests.support.waiting import until
from tickets.models import Event, Pause

pytestmark = pytest.mark.hosts("gitea")


@pytest.mark.postgresql
def test_a_labelled_issue_is_merged_with_its_cost_and_transcript_kept(site, served):
    n = site.issue(labels=[READY])
    served.start()
    ticket = served.lands(n)

    assert site.git("log", "--format=%s", "main").splitlines() == [f"feat: add f{n}", "chore: start"]
    develop, review = ticket.runs.order_by("pk")
    assert (develop.role, develop.mode, review.role) == ("develop", "new", "review")
    assert all(run.cost_usd and run.input_tokens and run.output_tokens for run in (develop, review))
    assert ticket.spend_usd == develop.cost_usd + review.cost_usd
    assert develop.steps.filter(text__contains=f"src/f{n}.sh").exists()


@pytest.mark.postgresql
def test_a_usage_limit_pauses_until_its_reset_even_across_a_crash_and_costs_no_attempt(site, served):
    n = site.issue(labels=[READY])
    served.model.develop[n] = [lambda: [usage_limit(int(time.time()) + 6)], develops(feature(n))]
    served.env["CLAUDE_CODE_OAUTH_TOKEN"] = served.env.pop("ANTHROPIC_API_KEY")
    served.start(dev_attempts=1)
    pause = until("Forge is paused", Pause.objects.first, 60)
    served.power_cut()
    served.serve()
    served.lands(n)

    assert pause.cause == Pause.Cause.USAGE_LIMIT
    _, resumed = served.model.runs("develop")
    assert resumed.started >= pause.until.timestamp()
    assert [Event.objects.filter(kind=kind).count() for kind in ("paused", "resumed")] == [1, 1]
