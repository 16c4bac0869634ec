"""From a bootstrapped repository to tagged releases, through a real `serve`."""

import pytest

from tests.support.served import served  # noqa: F401
from tests.support.sites import READY
from tests.support.waiting import until
from tickets.models import Ticket

CHECKS = ["CI / build (pull_request)", "Trivy / scan (pull_request)", "PR / title (pull_request)"]


class Renovate:
    """Opens one update, and rebases it each time that it is asked to."""

    def __init__(self, site, old, new):
        self.site, self.branch, self.pin, self.rebases = site, f"renovate/left-pad-{new}", f"left-pad=={new}", 0
        self.title = f"chore(deps): bump left-pad from {old} to {new}"
        self.push()
        self.number = site.open_pull(self.branch, self.title, base="develop", user="renovate")

    def push(self):
        files = {"requirements.txt": f"{self.pin}\n"}
        self.site.push(self.branch, files, self.title, start="develop", user="renovate", force=True)

    def has_shipped(self):
        if len(self.site.bot_comments(self.number, on_pull=True)) > self.rebases:
            self.rebases += 1
            self.push()
        return self.site.git("show", "main:requirements.txt") == self.pin


@pytest.mark.slow
@pytest.mark.hosts("gitea")
def test_an_issue_and_an_update_are_promoted_and_released_twice_in_a_row(site, served):  # noqa: F811
    site.api("PATCH", "", {"has_actions": False})  # the test's CI reports in its place
    served.ci.check_names = CHECKS
    site.push("main", {"requirements.txt": "left-pad==1.0.0\n"})
    served.add_project(dependency_bots="renovate", promote_when="merge", release_when="promotion")
    served.cli("bootstrap", "app", "--apply", "--develop")
    served.serve()
    bootstrap = until("it asks", Ticket.objects.filter(kind="bootstrap", status="awaiting_approval").first, 90)
    served.cli("ticket", "approve", "app", bootstrap.number)
    until("it is promoted", lambda: ".gitea/workflows/ci.yml" in site.files("main"), 90)

    for old, new in (("1.0.0", "1.0.1"), ("1.0.1", "1.1.0")):
        earlier, n = set(site.releases()), site.issue(labels=[READY])
        served.reaches(n, "merged")
        until("the update is on main", Renovate(site, old, new).has_shipped, 180)
        tags = until("main is tagged", lambda: site.git("tag", "--points-at", "main"), 90)
        notes = until("its release is there", lambda tags=tags: site.releases().get(tags), 90)
        assert f"to {new}" in notes
        assert any(f"add f{n}" in text for tag, text in site.releases().items() if tag not in earlier)
        assert f"src/f{n}.sh" in site.files(tags)
        assert site.git("rev-list", "main..develop") == ""

    assert site.git("tag", "--points-at", "main").startswith("v0.2.")
    assert site.host().is_strict("main", CHECKS) and site.host().is_strict("develop", CHECKS)
    assert not Ticket.objects.filter(events__new_status="blocked").exists()
    assert [run.role for run in served.model.runs()] == ["develop", "review"] * 2
