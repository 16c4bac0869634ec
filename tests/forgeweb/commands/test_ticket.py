import json

import pytest

from tickets.hosts.local import Local
from tickets.models import Ticket

pytestmark = pytest.mark.usefixtures("app")


def test_a_new_ticket_prints_its_number_and_shows_in_status(forge, tmp_path):
    (tmp_path / "body.md").write_bytes("\ufeffL'été\r\nsuit\r\n".encode())
    assert forge("ticket", "add", "app", " Add  f1 ", "--body-file", tmp_path / "body.md") == "1\n"
    assert Ticket.objects.get().body == "L'été\nsuit"

    (ticket,) = json.loads(forge("status", "--json"))["tickets"]
    assert ticket.pop("reason") and ticket == {
        "project": "app",
        "number": 1,
        "title": "Add f1",
        "status": "ready",
        "mode": None,
        "pull_request": None,
        "spend_usd": 0,
        "proof": None,
    }
    assert "not running" in forge("status") and "Add f1" in forge("status")


def test_a_wrong_ticket_is_refused_and_not_made(forge, tmp_path):
    (tmp_path / "latin.md").write_bytes("été".encode("latin-1"))
    (tmp_path / "long.md").write_text("x" * 60_001)
    for name, cause in (("missing.md", "Cannot read"), ("latin.md", "UTF-8"), ("long.md", "60,000")):
        assert cause in forge.refuses("ticket", "add", "app", "Title", "--body-file", tmp_path / name)
    assert "empty" in forge.refuses("ticket", "add", "app", " ")
    assert "Use one of: app" in forge.refuses("ticket", "add", "ap", "Title")
    assert not Ticket.objects.exists()


@pytest.mark.parametrize("words", [["approve"], ["retry"], ["start"], ["answer", "Yes"], ["reject", "No"]])
def test_an_action_that_does_not_fit_the_status_says_so(forge, words):
    forge("ticket", "add", "app", "Title")
    assert "is ready" in forge.refuses("ticket", words[0], "app", "#1", *words[1:])
    assert "no ticket 2" in forge.refuses("ticket", words[0], "app", 2, *words[1:])


def test_pause_and_resume_show_in_status(forge):
    forge("pause")
    assert json.loads(forge("status", "--json"))["paused"] == {"reason": "Forge is paused by the owner.", "until": None}
    forge("resume")
    assert json.loads(forge("status", "--json"))["paused"] is None
    forge("pause")
    assert "holds every project" in forge("resume", "app")


def test_an_issue_can_be_started_before_any_sync_has_read_it(forge, folder):
    Local(str(folder), "").create_issue("Filed a moment ago", "")
    assert "is ready" in forge("ticket", "start", "app", 1)
