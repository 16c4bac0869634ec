"""The `site` fixture: a test that takes it runs once for each host. And which tests run when."""

import gc
import os
import shutil
import sys

import pytest

from tests.support import postgresql
from tests.support.gitea import running_gitea
from tests.support.gitea_site import GiteaSite
from tests.support.github_site import GitHubSite
from tests.support.gitlab_site import GitLabSite
from tests.support.local_site import LocalSite
from tests.support.prepared import OPENINGS
from tests.support.sites import FEATURES

SITES = {site.kind: site for site in [LocalSite, GiteaSite, GitHubSite, GitLabSite]}
DATABASE = {"db", "transactional_db", "django_db"}
QUICK_SCENARIOS = {"test_loop.py"}
MERGE_SAFETY = {f"test_{name}.py" for name in ("landing", "merging", "merged", "people", "undo", "random_owner")}


def pytest_configure(config):
    config.addinivalue_line("markers", "hosts(*kinds): give `site` for these hosts only")
    config.addinivalue_line("markers", f"needs(*features): give `site` for hosts that have them, of {sorted(FEATURES)}")
    config.addinivalue_line("markers", "sandboxed: the scenario's agents and gates run under the keeper and bubblewrap")
    config.addinivalue_line("markers", f"prepared(opening): give `n`, a ticket after one of {sorted(OPENINGS)}")


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a test often waits for a process or a server."""
    return (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()) + 1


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
    """On PostgreSQL, a test runs if it uses the database, and on its first host: the others only repeat it."""
    for item in filter(_is_slow, items):
        item.add_marker(pytest.mark.slow)
    if os.environ["FORGE_TEST_DATABASE"] == "postgresql":
        first_hosts = {}
        uses_database = [item for item in items if DATABASE & {*item.fixturenames, *item.keywords}]
        items[:] = [i for i in uses_database if first_hosts.setdefault(i.function, _host(i)) == _host(i)]


def _host(item):
    return item.callspec.params.get("site") if hasattr(item, "callspec") else None


def _is_slow(item):
    """A real `serve`, a browser, or a scenario: but the main ones without Gitea, and merge safety on a folder."""
    file, host = item.path.name, _host(item)
    is_quick_scenario = (file in QUICK_SCENARIOS and host != "gitea") or (file in MERGE_SAFETY and host == "local")
    return bool({"served", "browser"} & {*item.fixturenames}) or (
        "world" in item.fixturenames and not is_quick_scenario
    )


@pytest.fixture
def site(request, tmp_path, monkeypatch):
    # No site needs a public certificate, and each client takes longer to load those than most tests of a host take.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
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
