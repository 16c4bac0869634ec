"""The guards against a stale or careless caller hold without a page."""

import pytest

from tests.forgeweb.pages.rows import CONTENT, a_question, a_ticket, an_approval, fresh
from tickets.errors import Refused
from tickets.owner import actions

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("content", "card", "refusal"),
    [("", "", "names no change"), ("f" * 40, "", "has moved since"), (CONTENT, "old", "since you saw it")],
)
def test_an_approval_must_name_what_is_there_now(content, card, refusal):
    ticket = an_approval()
    with pytest.raises(Refused, match=refusal):
        actions.approve_as_seen(ticket, "owner", content, card)
    assert not ticket.pulls.get().approved_content


def test_an_answer_is_taken_once_and_only_for_the_question_that_was_seen():
    ticket = a_question()
    actions.answer_as_seen(ticket, "Up", "owner", ticket.changed_at.isoformat())
    with pytest.raises(Refused, match="moved on"):
        actions.answer_as_seen(ticket, "Down", "owner", ticket.changed_at.isoformat())
    assert [note.text for note in ticket.notes.all()] == ["Up"]


@pytest.mark.parametrize("priority", ["soon", "", "1.5", 1001, -1001])
def test_a_priority_that_is_no_small_whole_number_is_refused(priority):
    ticket = a_ticket()
    with pytest.raises(Refused, match="priority is"):
        actions.set_priority(ticket, priority, "owner")
    assert fresh(ticket).priority == 0
