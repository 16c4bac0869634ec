"""What live.js keeps when it updates a page in place."""

import pytest
from playwright.sync_api import expect

from tests.forgeweb.pages import sprint_scene
from tests.forgeweb.pages.rows import a_project, a_pull, a_question, a_run, a_ticket, an_approval
from tickets.models import Plan, Ticket

# Safari has neither moveBefore, which moves an element with its state, nor scroll anchoring.
# Without them live.js has the most to restore.
AS_SAFARI = """() => {
    delete Element.prototype.moveBefore;
    document.documentElement.style.overflowAnchor = "none";
}"""
LONG_OUTPUT = "A gate failed.\n" + "A line of its output\n" * 100


def open_as_safari(phone, address):
    phone.goto(address)
    phone.evaluate(AS_SAFARI)


def update_until(phone, text):
    phone.evaluate("dispatchEvent(new Event('online'))")
    expect(phone.get_by_text(text).first).to_be_attached()


def test_a_card_that_arrives_above_disturbs_nothing_below_it(phone):
    late = a_ticket("backlog", title="A late question", reason="Which?", cause="question", stage="agent")
    a_question(), a_question(), a_question(cause="attempts", reason=LONG_OUTPUT)
    approval, _ = an_approval(), a_question()
    open_as_safari(phone, "/")
    answer = phone.get_by_label("Your answer").first
    answer.fill("Half to even")
    phone.get_by_text("Details").click()
    output = phone.locator(".output pre")
    output.evaluate("(pre) => (pre.scrollTop = 300)")
    phone.get_by_text("Send back with a note").click()
    note = phone.get_by_label(f"What should change in {approval}")
    note.fill("Rename it")
    note.evaluate("(field) => field.setSelectionRange(6, 6)")
    phone.evaluate("sessionStorage.clear()")  # app.js would otherwise put lost text back
    top = note.bounding_box()["y"]

    Ticket.objects.filter(pk=late.pk).update(status="blocked")
    update_until(phone, "A late question")

    assert note.bounding_box()["y"] == pytest.approx(top, abs=2)
    assert output.is_visible() and output.evaluate("(pre) => pre.scrollTop") == 300
    assert phone.get_by_label("Your answer").nth(1).input_value() == "Half to even"
    phone.keyboard.type(" all of")
    assert note.input_value() == "Rename all of it"


@pytest.mark.parametrize("as_safari", [False, True])
def test_the_view_does_not_follow_a_ticket_that_moves_to_another_section(phone, as_safari):
    for status in ["blocked"] * 8 + ["backlog"] * 8:
        a_ticket(status)
    open_as_safari(phone, "/board/") if as_safari else phone.goto("/board/")
    section = phone.locator("#group-blocked")
    row = section.locator("[id^=row-]").nth(4)
    row.evaluate("(row) => scrollBy(0, row.getBoundingClientRect().top + 10 - innerHeight / 3)")
    top, moving = section.bounding_box()["y"], row.get_attribute("id").removeprefix("row-")

    Ticket.objects.filter(pk=moving).update(status="ready", title="On its way")
    update_until(phone, "On its way")

    assert section.bounding_box()["y"] == pytest.approx(top, abs=2)


@pytest.mark.postgresql
def test_the_transcript_keeps_its_scroll_position_and_selected_text(phone):
    ticket = a_ticket("in_progress")
    a_run(ticket, *[("tool", f"Bash: make {n}") for n in range(30)])
    open_as_safari(phone, ticket.get_absolute_url())
    tail = phone.get_by_role("log")
    tail.evaluate("(tail) => (tail.scrollTop = -100)")
    phone.get_by_text("Bash: make 20").evaluate("(line) => getSelection().selectAllChildren(line)")

    Ticket.objects.update(status="in_review", reason="Waiting for CI.")  # the transcript moves down the page
    update_until(phone, "Waiting for CI.")

    assert tail.evaluate("(tail) => tail.scrollTop") == -100
    assert phone.evaluate("String(getSelection())") == "Bash: make 20"


def test_a_note_that_moves_to_another_section_keeps_its_focus_and_caret(phone):
    ticket = a_ticket("in_review")
    a_pull(ticket)
    open_as_safari(phone, ticket.get_absolute_url())
    phone.get_by_text("Send back with a note").click()
    note = phone.get_by_label("What should change")
    note.fill("Rename it")
    note.evaluate("(field) => field.setSelectionRange(6, 6)")

    Ticket.objects.update(status="awaiting_approval")
    update_until(phone, "See the diff")

    phone.keyboard.type(" all of")
    assert note.input_value() == "Rename all of it"


@pytest.mark.postgresql
def test_an_edited_input_keeps_its_text_and_an_untouched_one_follows_the_server(phone):
    phone.goto(sprint_scene.a_plan(a_project()).get_absolute_url())
    name, cap = phone.locator("#name"), phone.locator("#cap")
    cap.fill("15")
    cap.blur()
    Plan.objects.update(title="Vouchers")
    update_until(phone, "Vouchers")
    assert (name.input_value(), cap.input_value()) == ("Vouchers", "15")

    name.fill("Mine")
    Plan.objects.update(title="Coupons")
    update_until(phone, "Coupons")
    assert (name.input_value(), cap.input_value()) == ("Mine", "15")


def test_a_closed_panel_stays_closed_and_a_new_one_arrives_as_it_was_sent(phone):
    ticket = an_approval()
    phone.goto(ticket.get_absolute_url())
    phone.locator(".file > summary").click()
    ticket.pulls.get().files.create(path="tax.py", added=1, removed=0, patch="@@ -0,0 +1 @@\n+rate")
    update_until(phone, "tax.py")
    assert phone.locator("details.file").evaluate_all("(files) => files.map((file) => file.open)") == [False, True]
