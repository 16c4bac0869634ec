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
        "awaits": None,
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


def test_a_ticket_for_the_backlog_is_told_something_and_shown(forge):
    assert forge("ticket", "add", "app", "Later", "--backlog", "--plan-first") == "1\n"
    assert "if the ticket is started" in forge("ticket", "tell", "app", 1, "Mind \x1b[2Jthis", "--on", "a.py:3")
    shown = json.loads(forge("ticket", "show", "app", "#1", "--json"))
    assert shown.items() >= json.loads(forge("status", "--json"))["tickets"][0].items()
    assert shown["status"] == "backlog" and Ticket.objects.get().plan_first
    assert [(said["text"], said["place"], said["read"]) for said in shown["conversation"]] == [
        ("Mind this", "a.py:3", False)
    ]
    assert "owner  (a.py:3, not read yet)\n    Mind this" in forge("ticket", "show", "app", 1)
    assert "names no line" in forge.refuses("ticket", "tell", "app", 1, "This", "--on", "a.py:abc")
    assert "no ticket 2" in forge.refuses("ticket", "show", "app", 2)


def test_a_log_that_is_followed_prints_each_thing_once_until_the_owner_is_needed(forge, monkeypatch):
    forge("ticket", "add", "app", "Title")
    run = (ticket := Ticket.objects.get()).runs.create(role="develop", agent="claude", model="sonnet")
    run.steps.create(kind="tool", text="Bash: first")
    assert "develop run, sonnet\n    tool: Bash: first" in forge("ticket", "log", "app", 1)

    def meanwhile(seconds):
        run.steps.create(kind="said", text="Second")
        ticket.events.create(new_status="blocked", text="Which?")
        Ticket.objects.update(status="blocked")

    monkeypatch.setattr("time.sleep", meanwhile)
    printed = forge("ticket", "log", "app", 1, "--follow").splitlines()
    ends = ["Started by the owner.", "sonnet", "first", "Second", "blocked: Which?"]
    assert all(line.endswith(end) for line, end in zip(printed, ends, strict=True))
