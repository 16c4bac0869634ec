from datetime import timedelta

import pytest
from django.core.cache import cache

from forgeweb import signin
from forgeweb.views.signin import BACKEND
from tests.support import direct_launch
from tests.support.claude_cli import DUMMY_KEY, bundled_claude
from tests.support.model_api import ModelApi
from tests.support.prepared import Openings
from tests.support.world import Clock, World


@pytest.fixture
def world(transactional_db, site, tmp_path, settings, monkeypatch, request):
    settings.FORGE_HOME = tmp_path / "data"
    settings.FORGE_HOME.mkdir()
    settings.FORGE_MIN_FREE_GB = 0
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr("django.utils.timezone.datetime", Clock)
    monkeypatch.setattr(Clock, "ahead", timedelta())
    if not (request.node.get_closest_marker("sandboxed") or "model" in request.fixturenames):
        settings.FORGE_SANDBOX = "off"
        monkeypatch.setattr("agents.process.run", direct_launch.run)
    return World(site, tmp_path / "agent")


@pytest.fixture(scope="session")
def openings(tmp_path_factory):
    return Openings(tmp_path_factory.mktemp("openings"))


@pytest.fixture
def n(world, openings, tmp_path, request):
    """The number of a ticket that has come as far as the test's `prepared` mark says."""
    return openings.play(*request.node.get_closest_marker("prepared").args, world, tmp_path)


@pytest.fixture
def model(world, settings, monkeypatch):
    """For a project whose agent is the real CLI. Set its `script`."""
    settings.FORGE_CLAUDE_BIN = str(bundled_claude())
    with ModelApi() as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
        yield api


@pytest.fixture
def owner(world, client):
    """A signed-in client."""
    cache.clear()
    client.force_login(signin.owner(), BACKEND)
    return client
