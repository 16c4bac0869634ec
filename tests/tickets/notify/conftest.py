import io
import logging
from contextlib import ExitStack

import pytest

from agents.secrets import redaction
from tests.tickets.notify.support import SITE, Receiver, prefer
from tickets.notify import retries


@pytest.fixture(autouse=True)
def installation(db, settings, monkeypatch):
    settings.FORGE_PUBLIC_URL = SITE
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(redaction, "_secrets", set())
    # In minutes, so that no retry falls due by itself on a slow machine.
    backoff_seconds = retries.backoff_seconds
    monkeypatch.setattr(retries, "backoff_seconds", lambda tries: min(60 * backoff_seconds(tries), 600))


@pytest.fixture
def log(monkeypatch):
    """What reaches Forge's log. `caplog` also hears the loggers that Forge has cut off."""
    written = io.StringIO()
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(written)])
    return written


@pytest.fixture
def receiver():
    with ExitStack() as stack:
        yield lambda: stack.enter_context(Receiver())


@pytest.fixture
def channel(receiver):
    """A webhook that is set up in Settings."""
    server = receiver()
    prefer(apprise_urls=server.apprise_url)
    return server
