"""The real Renovate against the real Gitea. It is never the developer's own, and reaches only loopback."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.loopback import LoopbackServer, Response, json_response
from tests.support.world import Build
from tickets.shipping.bootstrap.content import FileTexts

INSTALLED = Path(__file__).parents[2] / ".tools/renovate"
RELEASES = {version: [{"upload_time": "2020-01-01T00:00:00"}] for version in ("1.0.0", "1.0.1")}


def package_index(request):
    if request.path == "/pypi/left-pad/json":
        return json_response({"info": {"name": "left-pad"}, "releases": RELEASES})
    return Response(404)


@pytest.fixture
def renovate(site, tmp_path):
    """A function that runs it once, and returns the one pull request that it keeps."""
    if not (INSTALLED / "versions").exists():
        pytest.skip("Renovate is not installed (run .ci/install-renovate)")
    home = tmp_path / "renovate"
    home.mkdir()
    with LoopbackServer(package_index) as index:
        env = {
            "PATH": os.pathsep.join([str(INSTALLED / "node/bin"), os.environ["PATH"]]),
            "HOME": str(home),
            "TMPDIR": str(home),
            "HTTP_PROXY": index.url,  # the index relays nothing, so no request leaves this machine
            "HTTPS_PROXY": index.url,
            "NO_PROXY": "127.0.0.1",
            "PIP_INDEX_URL": f"{index.url}/pypi",
            "LOG_LEVEL": "debug",  # Renovate says only at this level why it opened nothing
            "RENOVATE_PLATFORM": "gitea",
            "RENOVATE_ENDPOINT": site.proxy.url,
            "RENOVATE_TOKEN": site.server.tokens["renovate"],
            "RENOVATE_X_IGNORE_RE2": "true",
        }

        def run():
            command = [INSTALLED / "node_modules/.bin/renovate", site.path]
            done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True, timeout=180)
            pulls = site.pulls()
            assert done.returncode == 0 and len(pulls) == 1, done.stdout + done.stderr
            return pulls[0]

        yield run


@pytest.mark.hosts("gitea")
def test_renovate_opens_an_update_and_rebases_it_when_asked_and_forge_merges_it(world, renovate):
    site = world.site
    bootstrapped = FileTexts("gitea", "main", ("main",), ("sh check.sh",), 1800, ()).renovate()
    site.push("main", {"requirements.txt": "left-pad==1.0.0\n", "renovate.json": bootstrapped})
    opened = renovate()

    moved = site.push("main", {"NEWS": "Moved on.\n"})
    world.start(dependency_bots="renovate")
    world.until(lambda: "- [x] <!-- rebase-check -->" in site.pulls()[0].body)
    ticket = world.project.tickets.get(kind="dependency", number=opened.number)
    assert site.git("rev-parse", opened.branch) == opened.head

    rebased = renovate()
    assert site.git("rev-parse", f"{opened.branch}^") == moved
    assert "- [ ] <!-- rebase-check -->" in rebased.body

    world.until(world.project.tickets.filter(pk=ticket.pk, status="merged").exists)
    assert site.pulls()[0].state == "merged"
    assert site.git("show", "main:requirements.txt") == "left-pad==1.0.1"
    assert Build(opened.branch, ticket.pulls.get().head, "success") in world.builds
    assert not ticket.runs.exists() and not site.bot_comments(opened.number, on_pull=True)
