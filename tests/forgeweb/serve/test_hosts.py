"""GitHub and GitLab as they come, through a real `serve`."""

import pytest

from tests.support.ci import FAULT
from tests.support.scripted_model import approves, develops, feature, rejects
from tests.support.sites import READY


@pytest.mark.hosts("github", "gitlab")
def test_an_issue_goes_from_label_to_merge_through_a_red_ci_and_a_rejected_review(site, served):
    if site.kind == "gitlab":
        site.fake.settings["merge_method"] = "merge"  # a new project's
    site.set_status = lambda sha, name, state, log: site.run_job(
        sha, name, state == "success", log=f"In the log: {log}"
    )
    n = site.issue(labels=[READY])
    faulty, mended = develops(f"{feature(n)}; touch {FAULT}"), develops(f"rm {FAULT}", "fix: drop the fault")
    served.model.develop[n] = [faulty, mended, develops("echo 'Usage' > NOTES", "docs: add usage")]
    served.model.review[n] = [rejects("It has no usage notes"), approves()]
    served.start()
    ticket = served.lands(n)

    runs = served.model.runs(ticket=n)
    assert [run.role for run in runs] == ["develop", "develop", "review", "develop", "review"]
    assert f"In the log: {FAULT}" in runs[1].text
    assert "It has no usage notes" in runs[3].text
    assert "It has no usage notes" in site.bot_comments(ticket.pulls.get().number, on_pull=True)[0]
    assert {"NOTES", f"src/f{n}.sh", FAULT} & set(site.files()) == {"NOTES", f"src/f{n}.sh"}
    assert ticket.pulls.get().merge_sha == site.git("rev-parse", "main")
