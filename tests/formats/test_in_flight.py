"""A pull request that is open during an upgrade from format 1 is held to the landing check's rules."""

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
