"""The files that come with a ticket."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from tests.forgeweb.pages.forms import form_on
from tests.support.loopback import LoopbackServer, Response
from tests.support.world import APPROVE, FEATURE, asks, does
from tickets.hosts.base import HostError, TooLarge
from tickets.models import Attachment, Ticket
from tickets.owner import actions
from tickets.state import attachments

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
on_every_host = pytest.mark.hosts("gitea", "github", "gitlab")
PICTURE = b"\x89PNG\r\n\x1a\nwhat the owner saw"
COPY_FILES = """printf '%s' "$prompt" | sed -n 's|^- With .*: /|/|p' | while read -r file; do cat "$file"; done >> {}"""


def copies_files(world, role):
    return COPY_FILES.format(world.folder / f"seen-by-{role}")


def seen_by(world, role):
    return (world.folder / f"seen-by-{role}").read_bytes()


@on_every_host
def test_the_developer_and_the_reviewer_get_trusted_files_and_no_other_server_is_asked(world):
    asked = []
    with LoopbackServer(lambda request: asked.append(request) or Response()) as elsewhere:
        site, n = world.site, world.start().site.issue()
        shot, log = site.upload(n, "shot.png", PICTURE), site.upload(n, "été 1.txt", b"the log")
        strangers = site.upload(site.issue("Other"), "theirs.txt", b"planted")
        lookalike = elsewhere.url + re.sub(r"^http://[^/]+", "", shot)
        site.edit(n, f"Broken:\r\n![shot]({shot})\r\n![other]({lookalike})")
        site.comment(n, f"See [the log]({log}).")
        site.comment(n, f"And [this]({strangers})", user="outsider")
        develop, review = copies_files(world, "develop"), copies_files(world, "review")
        world.script(n, develop=[does(f"{develop}; {FEATURE}")], review=[f"{review}; {APPROVE}"])
        site.label(n)
        world.lands(n)

    assert seen_by(world, "develop") == seen_by(world, "review") == PICTURE + b"the log"
    assert "/été 1.txt\n" in world.prompts("develop", n)[0] and not asked


@on_every_host
def test_a_file_that_is_too_large_or_gone_is_named_to_the_agent_and_the_owner(world, monkeypatch):
    monkeypatch.setattr(attachments, "LARGEST_FILE", 10)
    site, n = world.site, world.start().site.issue()
    large = site.upload(n, "large.png", PICTURE)
    gone = re.sub(r"(?<=/)[0-9a-f]{8}", "0" * 8, large)
    site.edit(n, f"![large.png]({large}) ![gone.png]({gone})")
    site.label(n)
    world.lands(n)
    assert "large.png is left out, as it is larger" in (prompt := world.prompts("develop", n)[0])
    assert "is left out, as its host did not give it" in prompt
    assert world.events(n).count("The agent does not get") == 2


@pytest.mark.hosts("github")
def test_githubs_storage_never_sees_the_token_and_a_fine_grained_one_gets_images(site):
    host, shot, log = site.host(), site.upload(1, "shot.png", PICTURE), site.upload(1, "log.txt", b"the log")
    assert host.attachment(log, 100).content == b"the log"
    site.fake.scopes = ""
    assert host.attachment(shot, 100).content == PICTURE
    with pytest.raises(TooLarge):
        host.attachment(shot, 5)
    with pytest.raises(HostError, match="classic token"):
        host.attachment(log, 100)
    assert [request.headers.get("authorization") for request in site.fake.storage_requests] == [None] * 3


@pytest.mark.postgresql
def test_uploads_reach_the_agent_and_the_page_runs_none_of_them(world, owner, client):
    world.start().script(1, develop=[asks("Which?"), does(f"{copies_files(world, 'develop')}; {FEATURE}")])
    form_on(owner, "/new/", "Start the ticket")(title="Mend it", goal="Do", files=SimpleUploadedFile("a.png", PICTURE))
    url = world.settles(1, "blocked").get_absolute_url()
    form_on(owner, url, "Send the answer")(text="This", files=SimpleUploadedFile("b.png", b"<svg onload=x>"))
    world.lands(1)
    assert seen_by(world, "develop") == PICTURE + b"<svg onload=x>"

    picture, other = (file.get_absolute_url() for file in Attachment.objects.order_by("pk"))
    assert picture in owner.get(url).text and owner.get(picture)["Content-Type"] == "image/png"
    assert (download := owner.get(other))["Content-Type"] == "application/octet-stream"
    assert download["Content-Disposition"].startswith("attachment")
    form_on(owner, url, "Remove b.png")()
    assert owner.get(other).status_code == 404
    client.logout()
    assert client.get(picture).status_code == 302


def test_the_command_attaches_files_and_makes_no_ticket_if_one_is_refused(world, tmp_path):
    world.start()
    (large := tmp_path / "large.bin").write_bytes(bytes(attachments.LARGEST_FILE + 1))
    for file, cause in ((large, "larger than 10 MB"), (tmp_path / "missing", "Cannot read")):
        with pytest.raises(CommandError, match=cause):
            call_command("ticket", "add", "app", "Mend it", "--attach", str(file))
    assert not Ticket.objects.exists()

    (shot := tmp_path / "Screen shot").write_bytes(PICTURE)
    call_command("ticket", "add", "app", "Mend it", "--attach", str(shot))
    assert Attachment.objects.get().name == "Screen shot.png"
    call_command("ticket", "detach", "app", "1", "Screen shot.png")
    assert not Attachment.objects.exists()


@pytest.mark.hosts("github")
def test_a_refused_file_is_asked_for_again_and_one_that_was_edited_away_makes_room(world, monkeypatch):
    monkeypatch.setattr(attachments, "MOST_FILES", 1)
    site = world.start().site
    old, log = site.upload(1, "old.png", PICTURE), site.upload(1, "log.txt", b"the log")
    site.fake.scopes = ""
    n = world.issue(f"[log]({log}) ![old]({old})", develop=[asks("Which?"), does()])
    assert "classic token" in world.settles(n, "blocked").attachments.get(address=log).problem

    site.fake.scopes = "repo"
    site.edit(n, f"[log]({log})")
    world.until(lambda: old not in world.ticket(n).body)
    world.owner(actions.answer, n, "That one")
    world.lands(n)
    assert bytes(Attachment.objects.get().content) == b"the log"
