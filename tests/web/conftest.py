import pytest
from django.core.cache import cache

from forgeweb import signin
from forgeweb.views.signin import BACKEND


@pytest.fixture(autouse=True)
def empty_cache():
    cache.clear()


@pytest.fixture
def owner(db, client):
    """A signed-in client."""
    client.force_login(signin.owner(), BACKEND)
    return client
