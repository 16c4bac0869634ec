"""A ticket's conversation, its message box, and comments on the lines of its diff."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from tests.forgeweb.pages.forms import form_on
from tests.forgeweb.pages.rows import a_ticket, an_approval, fresh
from tickets.core.lifecycle import Status


@pytest.mark.parametrize("status", Status)
def test_there_is_a_message_box_at_every_status(owner, status):
    ticket = a_ticket(status)
    page = form_on(owner, ticket.get_absolute_url(), "Send the message")(text="Mind <script>é\r\nthis").text
    assert "Mind &lt;script&gt;é" in page and "Not read yet" in page
    assert ticket.notes.get().text == "Mind <script>é\nthis"


def test_it_shows_who_said_what_where_in_order(owner):
    ticket, earlier = an_approval(), timezone.now() - timedelta(hours=1)
    ticket.notes.create(author="the developer agent", text="THIRD", kind="reply")
    ticket.notes.create(author="ann", text="FIRST", host_id="pull-1-2", created_at=earlier, read_by="develop")
    page = owner.get(ticket.get_absolute_url()).text.partition('id="conversation"')[2]
    places = [page.index(words) for words in ("On the pull request", "Read by the developer", "FIRST", "I approve")]
    assert places == sorted(places) and places[-1] < page.index("THIRD")


def test_a_message_from_a_stale_page_answers_no_question(owner):
    send = form_on(owner, (ticket := a_ticket("in_progress")).get_absolute_url(), "Send the message")
    type(ticket).objects.update(status="blocked", cause="question", slot=None)
    assert "Yes, do" in send(text="Yes, do").text and not ticket.notes.exists()


def test_lines_are_tapped_and_their_comments_outlast_a_new_change_and_go_together(phone):
    phone.goto((ticket := an_approval()).get_absolute_url())
    for line, words in (("def total", "Name it better"), ("+ 490", "Why 490?")):
        phone.locator("[data-line]", has_text=line).click()
        phone.keyboard.type(words)
    phone.reload()
    expect(phone.locator(".diff textarea").last).to_have_value("Why 490?")

    ticket.pulls.get().files.update(patch="@@ -10 +10 @@\n def total(prices):\n")
    expect(phone.locator("#moved-comments textarea")).to_have_value("Why 490?")
    phone.get_by_role("button", name="Send 2 comments").click()
    expect(phone.get_by_text("Sent the comments")).to_be_visible()
    assert [(note.place, note.text.splitlines()[-1]) for note in ticket.notes.all()] == [
        ("cart.py:10", "Name it better"),
        ("cart.py:11", "Why 490?"),
    ]
    expect(phone.locator(".line-comment")).to_have_count(0)
    assert fresh(ticket).status == "in_review" and ticket.pulls.get().addressed_at


def test_approving_asks_first_while_a_message_is_not_sent(phone):
    phone.goto((ticket := an_approval()).get_absolute_url())
    phone.get_by_label("A message about").fill("Do not merge yet")
    asked = []
    phone.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    phone.get_by_role("button", name="Approve").click()
    assert "not sent" in asked[0] and fresh(ticket).status == "awaiting_approval"
