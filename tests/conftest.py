"""The `site` fixture: a test that takes it runs once for each host."""

import shutil

import pytest

from tests.support import postgresql
from tests.support.gitea import running_gitea
from tests.support.gitea_site import GiteaSite
from tests.support.github_site import GitHubSite
from tests.support.gitlab_site import GitLabSite
from tests.support.local_site import LocalSite
from tests.support.sites import FEATURES

SITES = {site.kind: site for site in [LocalSite, GiteaSite, GitHubSite, GitLabSite]}


def pytest_configure(config):
    config.addinivalue_line("markers", "hosts(*kinds): give `site` for these hosts only")
    config.addinivalue_line("markers", f"needs(*features): give `site` for hosts that have them, of {sorted(FEATURES)}")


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


@pytest.fixture
def site(request, tmp_path):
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
