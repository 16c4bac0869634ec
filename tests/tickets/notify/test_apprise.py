import json
import shutil
import subprocess
from contextlib import suppress

import httpx
import pytest

from tests.support.loopback import free_port
from tests.support.waiting import until
from tests.tickets.notify.support import SITE, move, prefer, send
from tickets.core.lifecycle import Status
from tickets.core.text import BREAK
from tickets.errors import Refused
from tickets.models import Preferences
from tickets.notify import outbox
from tickets.notify.channels.apprise import add_urls


@pytest.fixture(scope="module")
def ntfy():
    binary = shutil.which("ntfy")
    if not binary:
        pytest.skip("ntfy is not on PATH (conda-forge has it)")
    address = f"127.0.0.1:{free_port()}"

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{address}/v1/health", trust_env=False).is_success

    with subprocess.Popen([binary, "serve", "--listen-http", address], env={}, stderr=subprocess.DEVNULL) as server:
        try:
            until("ntfy answers", answers)
            yield address
        finally:
            server.kill()


def published(ntfy, topic):
    lines = httpx.get(f"http://{ntfy}/{topic}/json?poll=1&since=all", trust_env=False).text.splitlines()
    return [json.loads(line) for line in lines]


def test_on_ntfy_a_tap_opens_the_ticket_and_text_stays_as_it_is(ntfy, settings):
    url = f"ntfy://{ntfy}/phone"
    settings.FORGE_NOTIFY_URLS = [url]
    prefer(apprise_urls=url)
    move(Status.AWAITING_APPROVAL, "Été 日本 <script>", "**Look** @all")
    send()
    (message,) = published(ntfy, "phone")
    assert (message["title"], message["message"]) == ("To approve: app #1 Été 日本 <script>", "**Look** @all")
    assert message["click"] == f"{SITE}/t/app/1/"
    assert "content_type" not in message


@pytest.mark.parametrize("options", ["", "?format=markdown"])
def test_the_longest_text_fits_ntfy(ntfy, options):
    topic, characters = f"long{len(options)}", '🙂é\\"*'
    prefer(apprise_urls=f"ntfy://{ntfy}/{topic}{options}")
    for character in characters:
        move(Status.BLOCKED, character * 250, character * 4000)
    send()
    assert [message["message"][-1] for message in published(ntfy, topic)] == ["…"] * len(characters)


def test_an_error_does_not_quote_the_topic(receiver, log):
    refusing = receiver()
    refusing.status = 403
    prefer(apprise_urls=f"ntfy://127.0.0.1:{refusing.server_port}/hideaway")
    move(Status.MERGED)
    send()
    assert "error=403" in log.getvalue()
    assert "hideaway" not in f"{outbox.health()} {log.getvalue()}"


def test_a_chat_that_reads_markdown_gets_no_mention_link_or_emphasis(receiver):
    chat = receiver()
    prefer(apprise_urls=f"mmost://127.0.0.1:{chat.server_port}/token")
    move(Status.BLOCKED, "@channel", "# **Now** <!here> [this](http://a.example) me@example.com")
    send()
    assert chat.messages[0]["text"].splitlines() == [
        f"Blocked: app #1 @{BREAK}channel",
        rf"\# \*\*Now\*\* <{BREAK}!here> \[this\]{BREAK}(http://a.example) me@example.com",
        f"{SITE}/t/app/1/",
    ]


def test_a_channel_that_reads_html_gets_it_escaped(channel):
    prefer(apprise_urls=f"{channel.apprise_url}?format=html")
    move(Status.BLOCKED, reason="<b>Now</b>")
    send()
    assert "&lt;b&gt;Now" in channel.messages[0]["message"]


def test_an_unusable_url_in_the_environment_is_listed_with_its_error_and_not_retried(settings, log):
    settings.FORGE_NOTIFY_URLS = ["nosuch://s3cr3t-token"]
    move(Status.MERGED)
    send()
    (found,) = outbox.health()
    assert found.error.startswith("Apprise cannot use nosuch://")
    assert not found.waiting
    assert "s3cr3t" not in f"{found} {log.getvalue()}"
    with pytest.raises(Refused, match="comes from FORGE_NOTIFY_URLS"):
        outbox.remove_destination(found.key)


def test_urls_are_added_and_removed_one_by_one():
    add_urls(" json://127.0.0.1/first\r\n")
    add_urls("json://127.0.0.1/second")
    with pytest.raises(Refused, match="Apprise cannot use"):
        add_urls("first")
    outbox.remove_destination(outbox.health()[0].key)
    assert Preferences.load().urls == ["json://127.0.0.1/second"]
