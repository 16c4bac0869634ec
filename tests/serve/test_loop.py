"""The whole loop, through a real `serve`, real workers and the real CLI."""

import pytest

from tests.support.sites import READY


@pytest.mark.hosts("gitea")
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
