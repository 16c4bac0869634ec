"""The marks, and the `site` fixture: a test that takes it runs once for each host."""

import gc
import os
import shutil
import sys

import pytest

from tests.support import column_limits, postgresql, selection
from tests.support.gitea import running_gitea
from tests.support.gitea_site import GiteaSite
from tests.support.github_site import GitHubSite
from tests.support.gitlab_site import GitLabSite
from tests.support.local_site import LocalSite
from tests.support.prepared import OPENINGS
from tests.support.sites import FEATURES

SITES = {site.kind: site for site in [LocalSite, GiteaSite, GitHubSite, GitLabSite]}
MARKERS = (
    "hosts(*kinds): give `site` for these hosts only",
    f"needs(*features): give `site` for hosts that have them, of {sorted(FEATURES)}",
    f"prepared(opening): give `n`, the ticket of a scenario that starts from one of {sorted(OPENINGS)}",
    "sandboxed: the scenario's agents and gates run under the keeper and bubblewrap",
    "quick_on(*kinds): `make test` runs this scenario on these hosts too",
    "postgresql: the database matters to this scenario, `serve` or browser test, so it also runs on PostgreSQL",
)


def pytest_configure(config):
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)


def pytest_xdist_auto_num_workers():
    """Two more than there are cores, since a test often waits for a process or a server."""
    return (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()) + 2


def pytest_collection_finish():
    """Spares the garbage collector its walks over all that the tests have imported."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_generate_tests(metafunc):
    if "site" not in metafunc.fixturenames:
        return
    chosen = metafunc.definition.get_closest_marker("hosts")
    needed = {feature for marker in metafunc.definition.iter_markers("needs") for feature in marker.args}
    kinds = [kind for kind in (chosen.args if chosen else SITES) if needed <= SITES[kind].features]
    assert kinds, f"no host fits {metafunc.definition.name}"
    # A mark on the parameter would override the test's own.
    database = [] if metafunc.definition.get_closest_marker("django_db") else [pytest.mark.django_db]
    cases = [pytest.param(kind, marks=database if SITES[kind].uses_database else []) for kind in kinds]
    metafunc.parametrize("site", cases, indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in filter(selection.is_slow, items):
        item.add_marker(pytest.mark.slow)
    if os.environ["FORGE_TEST_DATABASE"] == "postgresql":
        items[:] = selection.for_postgresql(items)


@pytest.fixture(scope="session", autouse=True)
def _column_limits():
    with pytest.MonkeyPatch.context() as monkeypatch:
        column_limits.enforce(monkeypatch)
        yield


@pytest.fixture(scope="session")
def no_certificates(tmp_path_factory):
    return tmp_path_factory.mktemp("no-certificates")


@pytest.fixture
def site(request, tmp_path, monkeypatch, no_certificates):
    # No site needs a public certificate, and each client takes longer to load those than most tests of a host take.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(no_certificates))
    return SITES[request.param].create(request, tmp_path / "site")


@pytest.fixture(scope="session")
def postgres():
    """For tests that need one whichever database the suite runs on."""
    if not postgresql.programs():
        pytest.skip("PostgreSQL is not installed")
    with postgresql.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def gitea_server():
    """Each xdist worker starts its own."""
    binary = shutil.which("gitea")
    if not binary:
        pytest.skip("gitea is not on PATH (conda-forge has it)")
    with running_gitea(binary) as server:
        yield server
