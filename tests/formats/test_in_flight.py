"""Tickets that are in flight during an upgrade from format 1 go on under today's rules."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.formats.test_formats import forgeweb, load

pytestmark = pytest.mark.slow
# In the dump, ticket 61 waits for approval of pull request 1, and ticket 66 for the CI of pull request 2.
IN_FLIGHT = """
UPDATE tickets_pullrequest SET approved_content = content WHERE id = 1;
UPDATE tickets_note SET ticket_id = 61, author = 'ana', created_at = '2027-01-01 00:00:00';
UPDATE tickets_ticket SET commit_message = 'fix: a typo', pr_body = 'Sends a receipt.' WHERE id = 66;
"""


def test_unseen_comments_stop_it_and_its_message_tells_of_the_whole_change(tmp_path):
    file = tmp_path / "data/forge.sqlite3"
    file.parent.mkdir()
    with load(Path(__file__).with_name("0001_initial.sql"), file) as database:
        database.executescript(IN_FLIGHT)

    forgeweb(tmp_path, "migrate")

    with closing(sqlite3.connect(file)) as database:
        query = "SELECT objection, approved_content, message, account FROM tickets_pullrequest ORDER BY id"
        commented, repaired = database.execute(query)
    assert commented[:2] == ("What ana wrote on its issue must be read before it merges.", "")
    assert repaired == ("", "", "Email a receipt\n\n* fix: a typo", "Sends a receipt.")


def test_a_ticket_that_waits_for_another_keeps_the_reason_of_its_block(tmp_path):
    file = tmp_path / "data/forge.sqlite3"
    file.parent.mkdir()
    with load(Path(__file__).with_name("0001_initial.sql"), file) as database:
        waits = "UPDATE tickets_ticket SET status = 'blocked', waits_for_id = 66, reason = ? WHERE id = 61"
        database.execute(waits, ["Waiting for #3.\n\nThe gate is red.\n\nIts log."])
        database.commit()

    forgeweb(tmp_path, "migrate")

    with closing(sqlite3.connect(file)) as database:
        kept = database.execute("SELECT id, reason_before_wait FROM tickets_ticket WHERE reason_before_wait != ''")
        assert kept.fetchall() == [(61, "The gate is red.\n\nIts log.")]


def test_a_ticket_that_has_begun_keeps_its_branch_and_one_that_has_not_follows_the_prefix(tmp_path):
    file = tmp_path / "data/forge.sqlite3"
    file.parent.mkdir()
    with load(Path(__file__).with_name("0001_initial.sql"), file) as database:
        database.commit()

    forgeweb(tmp_path, "migrate")

    with closing(sqlite3.connect(file)) as database:
        rows = database.execute("SELECT status, number, own_branch FROM tickets_ticket WHERE kind = 'issue'").fetchall()
    assert {branch == f"feat/{number}" for status, number, branch in rows if status == "in_review"} == {True}
    assert {branch for status, _, branch in rows if status == "backlog"} == {""}


def test_a_ticket_that_asks_about_another_ones_branch_builds_on_it_only_after_a_retry(tmp_path):
    file = tmp_path / "data/forge.sqlite3"
    file.parent.mkdir()
    with load(Path(__file__).with_name("0001_initial.sql"), file) as database:
        asks = "status = 'blocked', cause = 'question', has_work = 0, known_tip = 'abc', reason = ?"
        reason = "The branch feat/1 exists already, and is not Forge's. Retry to build on its commits."
        database.execute(f"UPDATE tickets_ticket SET {asks} WHERE id = 61", [reason])
        database.commit()

    forgeweb(tmp_path, "migrate")

    with closing(sqlite3.connect(file)) as database:
        row = database.execute("SELECT cause, known_tip, branch_found FROM tickets_ticket WHERE id = 61").fetchone()
    assert row == ("branch", "", "abc")
