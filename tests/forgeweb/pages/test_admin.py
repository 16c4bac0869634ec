import html
import re
from contextlib import suppress
from functools import partial

import pytest
from django.contrib import admin
from django.db import transaction

from tests.forgeweb.pages.rows import CONTENT, a_project, a_pull, a_question, a_run, a_ticket, an_approval, fresh
from tickets.core.lifecycle import MAY_HOLD_WORKTREE, Status
from tickets.core.merge_policy import may_merge
from tickets.errors import Refused
from tickets.models import Ticket
from tickets.owner import overrides

TICKETS = "/admin/tickets/ticket/"
OVERRIDES = [
    *(overrides.send_to_development, overrides.send_to_review, overrides.release_worktree),
    *(partial(overrides.force_status, status=status) for status in Status),
]


def run_action(owner, name, *tickets, **data):
    return owner.post(TICKETS, {"action": name, "_selected_action": [t.pk for t in tickets], **data}, follow=True)


def form_on(page):
    inputs = re.findall(r'<input type="(?:hidden|text|number)" name="([\w-]+)" value="([^"]*)"', page.text)
    return {name: html.unescape(value) for name, value in inputs}


def test_every_model_can_be_listed_searched_and_read_and_none_added_or_deleted(owner):
    ticket = an_approval(project=a_project(token="a-secret-token", env="KEY=a-secret-value"))
    a_run(ticket)
    ticket.events.create(text="Something happened.")
    owner.get("/admin/")
    for model in admin.site._registry:
        address = f"/admin/tickets/{model._meta.model_name}/"
        assert owner.get(address, {"q": "é 1"}).status_code == owner.get(address).status_code == 200
        assert owner.get(f"{address}add/").status_code == 403
        for row in model.objects.all():
            page = owner.get(f"{address}{row.pk}/change/")
            assert page.status_code == 200 and "a-secret" not in page.text
            assert owner.post(f"{address}{row.pk}/delete/", {"post": "yes"}).status_code == 403
            assert model is Ticket or owner.post(f"{address}{row.pk}/change/").status_code == 403


def test_an_edit_writes_what_was_changed_and_undoes_nothing_since(owner):
    ticket = a_ticket()
    form = form_on(owner.get(f"{TICKETS}{ticket.pk}/change/"))
    Ticket.objects.update(status="blocked", priority=5)
    owner.post(f"{TICKETS}{ticket.pk}/change/", form | {"ticket_usd": "50", "status": "merged"})
    ticket = fresh(ticket)
    assert (ticket.ticket_usd, ticket.status, ticket.priority) == (50, "blocked", 5)
    assert (ticket.events.get().actor, ticket.events.get().text) == ("owner", "Changed ticket_usd to 50.0.")


def test_one_refusal_stops_no_other_ticket(owner):
    merged, blocked = a_ticket("merged"), a_question()
    assert "#1 is merged" in run_action(owner, "retry", merged, blocked).text
    assert fresh(blocked).status == "ready"


def test_forcing_a_status_asks_which(owner):
    ticket = a_ticket("in_progress")
    assert 'name="status"' in run_action(owner, "force_status", ticket).text
    run_action(owner, "force_status", ticket, confirmed="1", status="blocked", note="Wait for legal.")
    ticket = fresh(ticket)
    assert (ticket.status, ticket.slot, ticket.reason) == ("blocked", None, "Held by the owner. Wait for legal.")


def test_sending_to_review_drops_the_verdict_and_the_approval(owner):
    ticket = a_ticket("in_review")
    pull = a_pull(ticket, ci="green", reviewed_content=CONTENT, approved_content=CONTENT)
    run_action(owner, "send_to_review", ticket)
    assert (fresh(pull).reviewed_content, fresh(pull).approved_content) == ("", "")


def test_releasing_a_worktree_stops_its_step_and_queues_it_again(owner):
    ticket = a_ticket("in_progress")
    job = ticket.jobs.create(lane="1", step="develop", worker=ticket.worker)
    run_action(owner, "release_worktree", ticket)
    assert (fresh(ticket).status, fresh(ticket).slot, fresh(job).stop_asked) == ("ready", None, True)


@pytest.mark.parametrize("status", Status)
def test_no_override_leaves_an_impossible_state_or_clears_a_change_for_merging(db, status):
    needs_pull = status in (Status.IN_REVIEW, Status.AWAITING_APPROVAL)
    for with_pull in {True, needs_pull}:
        for override in OVERRIDES:
            with transaction.atomic():
                ticket = a_ticket(status)
                pull = with_pull and a_pull(ticket, ci="green")
                with suppress(Refused):
                    override(ticket, actor="sam")
                    assert {event.actor for event in ticket.events.all()} == {"sam"}
                ticket = fresh(ticket)
                assert ticket.status == status or ticket.status not in (Status.MERGED, Status.AWAITING_APPROVAL)
                assert not ticket.slot or ticket.status in MAY_HOLD_WORKTREE
                assert ticket.status != Status.IN_PROGRESS or ticket.slot
                assert ticket.status not in (Status.READY, Status.IN_PROGRESS) or ticket.stage
                assert ticket.status != Status.IN_REVIEW or (pull and not ticket.stage)
                assert not (pull and may_merge(fresh(pull).facts()))
                transaction.set_rollback(True)


def test_a_settings_help_stays_text(owner):
    assert "Name &lt;email&gt;" in owner.get(f"/admin/tickets/project/{a_project().pk}/change/").text
