import re

import pytest

from forgeweb.display.tickets import progress
from tests.forgeweb.pages.rows import CONTENT, PATCH, a_pull, a_run, a_ticket, an_approval
from tickets.core.lifecycle import Cause, Status
from tickets.models import Ticket

MARKUP = "<script>alert(1)</script>"


def update(owner, address, page):
    digest = re.search(r'data-digest="(\w+)"', page.text)[1]
    return owner.get(address, headers={"HX-Request": "true", "Forge-Digest": digest})


@pytest.mark.parametrize("with_pull", [False, True])
@pytest.mark.parametrize("status", Status)
def test_a_ticket_in_any_status_has_a_page_with_its_reason(owner, status, with_pull):
    ticket = a_ticket(status, reason="Because.", pr_body="Because.")
    if with_pull:
        a_pull(ticket)
    if with_pull or status != Status.AWAITING_APPROVAL:
        assert "Because." in owner.get(ticket.get_absolute_url()).text


def test_nobodys_text_becomes_markup(owner):
    ticket = an_approval(title=MARKUP, body=MARKUP, pr_body=MARKUP, author=MARKUP, url="javascript:alert(1)")
    pull = ticket.pulls.get()
    pull.files.create(path=MARKUP, added=1, removed=0, patch=f"@@ -0,0 +1 @@\n+{MARKUP}")
    pull.reviews.get().criteria.create(text=MARKUP, met=False, evidence=MARKUP)
    ticket.events.create(text=f"{MARKUP}\n{MARKUP}", actor=MARKUP)
    run = a_run(ticket, *((kind, MARKUP) for kind in ("said", "tool", "result", "notice")), detail=MARKUP)
    blocked = a_ticket("blocked", cause=Cause.QUESTION, reason=MARKUP, options=f'">{MARKUP}')
    for address in ("/board/", "/t/app/1/", f"/t/app/1/runs/{run.pk}/", blocked.get_absolute_url()):
        page = owner.get(address).text
        assert "&lt;script&gt;" in page and MARKUP not in page and "javascript:" not in page


def test_a_reason_keeps_its_output_in_a_disclosure(owner):
    a_ticket("blocked", cause=Cause.ATTEMPTS, reason="The gate `make test` failed.\n\nFAILED test_tax")
    page = owner.get("/t/app/1/").text
    assert '<p class="reason">The gate <code>make test</code> failed.</p>' in page
    assert re.search(r"<details[^>]*><summary>Details</summary><pre[^>]*>FAILED test_tax</pre>", page)


def test_an_unchanged_page_costs_a_204_and_a_changed_one_its_fragment(owner):
    ticket = an_approval()
    page = owner.get("/t/app/1/")
    assert update(owner, "/t/app/1/", page).status_code == 204
    ticket.events.create(text="Something happened.")
    fragment = update(owner, "/t/app/1/", page)
    assert fragment.text.startswith('<div id="live"') and "Something happened." in fragment.text
    assert fragment["Cache-Control"] == "no-store"


def test_a_large_file_is_loaded_on_its_own_and_only_for_the_content_on_screen(owner):
    an_approval().pulls.get().files.create(path="big one.py", added=900, removed=0, patch=PATCH.replace("490", "777"))
    page = owner.get("/t/app/1/").text
    assert "490" in page and ">777<" not in page
    assert ">777<" in owner.get("/t/app/1/file/", {"content": CONTENT, "path": "big one.py"}).text
    assert "has moved on" in owner.get("/t/app/1/file/", {"content": "f" * 40, "path": "big one.py"}).text


def test_a_change_that_no_model_judged_does_not_say_that_one_did(owner):
    ticket = a_ticket("awaiting_approval", reason="The diff is too large.")
    a_pull(ticket, ci="green", reviewed_content=CONTENT, owner_reason=ticket.reason)
    page = owner.get("/t/app/1/").text
    assert "The diff is too large." in page and "Reviewer approved" not in page


@pytest.mark.parametrize(
    ("status", "pull", "milestone"),
    [
        ("in_progress", None, "Develop"),
        ("in_review", {}, "Checks"),
        ("in_review", {"ci": "green"}, "Review"),
        ("awaiting_approval", {"ci": "green", "reviewed_content": CONTENT}, "Approval"),
        ("in_review", {"reviewed_content": CONTENT, "approved_content": CONTENT}, "Merged"),
    ],
)
def test_the_progress_line_shows_where_it_is(db, status, pull, milestone):
    ticket = a_ticket(status)
    line = progress(ticket, None if pull is None else a_pull(ticket, **pull))
    assert [each.name for each in line if each.state == "current"] == [milestone]


@pytest.mark.parametrize("address", ["/t/app/2/", "/t/other/1/", f"/t/app/{10**30}/", "/t/app/1/runs/7/"])
def test_what_does_not_exist_is_not_found(owner, address):
    a_ticket()
    assert owner.get(address).status_code == 404 and Ticket.objects.count() == 1
