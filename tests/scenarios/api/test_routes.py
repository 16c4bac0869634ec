"""A program files tickets, reads them and decides on them."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.cache import cache
from django.db import connection
from mcp.server.mcpserver.exceptions import ToolError

from forgeweb import mcp_server
from tests.scenarios.test_recipes import forge
from tests.support.world import FEATURE, answers, asks, does
from tickets.models import Event, Pause, Ticket, locked
from tickets.owner import actions, filings, plans, talk
from tickets.state import pauses

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
TICKETS = "/projects/app/tickets"


def file(world, api, key="", **fields):
    return api.send(TICKETS, key, **{"title": "Add a feature", "body": "Goal: add it."} | fields)


@pytest.mark.postgresql
@pytest.mark.hosts("local", "gitea", "github", "gitlab")
def test_a_program_takes_a_ticket_from_filing_to_its_merge_and_back(world, caller):
    world.start(merge="ask")
    made = file(world, api := caller(), "a-key", labels=["docs"])
    n = world.script(made.json()["number"], develop=[asks("Which?"), does(), does(f"{FEATURE}; echo b > src/b")])
    assert made.status_code == 201 and world.reaches(n, "blocked").has_label("docs")
    [asked] = api.read("/inbox").json()["items"]
    assert asked == json.loads(forge("ticket", "show", "app", str(n), "--json")[0]) and asked["body"] == "Goal: add it."
    assert api.send(f"{TICKETS}/{n}/answer", text="Yes", changed_at="earlier").status_code == 409
    assert api.send(f"{TICKETS}/{n}/answer", text="Yes", changed_at=asked["changed_at"]).status_code == 200

    world.reaches(n, "awaiting_approval")
    first = api.read(f"{TICKETS}/{n}/diff").json()
    assert first["count"] == 2 and f"+echo {n}" in first["items"][0]["patch"]
    api.send(f"{TICKETS}/{n}/reject", text="Add b.")
    world.reaches(n, "awaiting_approval")
    stale = api.send(f"{TICKETS}/{n}/approve", head=first["head"])
    assert (stale.status_code, stale.json()) == (
        409,
        {"detail": "The change has moved since you saw it. Look at it again."},
    )
    assert api.send(f"{TICKETS}/{n}/approve", head=api.read(f"{TICKETS}/{n}").json()["head"]).status_code == 200
    world.lands(n)
    assert api.send(f"{TICKETS}/{n}/revert", head=first["head"]).status_code == 409
    assert api.send(f"{TICKETS}/{n}/revert", head=world.ticket(n).pulls.get().head).json()["status"] == "in_review"
    assert set(world.ticket(n).events.values_list("actor", flat=True)) == {"token:script", "forge"}


@pytest.mark.prepared("awaiting_approval")
def test_a_head_that_forge_has_only_brought_up_to_date_is_still_the_one_to_approve(world, n, caller):
    pull = world.ticket(n).pulls.get()
    for head in ("a" * 40, "b" * 40):
        pull.move_head(head, same_content=True)
    pull.save()
    assert (api := caller()).send(f"{TICKETS}/{n}/approve", head="").status_code == 409
    assert api.send(f"{TICKETS}/{n}/approve", head="A" * 8).status_code == 200


@pytest.mark.hosts("github")
def test_a_comment_that_no_caller_was_shown_is_not_approved_away(world, caller):
    world.reaches(n := world.start(merge="ask").issue(), "awaiting_approval")
    seen = (api := caller()).read(f"{TICKETS}/{n}").json()
    world.site.comment(n, "Wait, this breaks billing.")
    world.until(lambda: world.ticket(n).pulls.get().objection)
    (other := caller("dashboard", "read")).read("/inbox"), other.read(f"{TICKETS}/{n}")
    assert api.send(f"{TICKETS}/{n}/approve", head=seen["head"]).status_code == 409
    assert "breaks billing" in api.read(f"{TICKETS}/{n}").text
    assert api.send(f"{TICKETS}/{n}/approve", head=seen["head"], card=seen["card"]).status_code == 409
    assert api.send(f"{TICKETS}/{n}/approve", head=seen["head"]).status_code == 200


@pytest.mark.parametrize("speak", [actions.reject, talk.tell])
def test_a_change_that_was_questioned_since_it_was_read_is_not_approved(world, caller, speak):
    world.reaches(n := world.start(merge="ask").issue(develop=[does(), answers("It is fine.")]), "awaiting_approval")
    head = (api := caller()).read(f"{TICKETS}/{n}").json()["head"]
    world.owner(speak, n, "Does it lose data?")
    world.reaches(n, "awaiting_approval")
    assert api.send(f"{TICKETS}/{n}/approve", head=head).status_code == 409
    cache.clear()  # as a restart does
    assert (button := caller("button", "approve")).send(f"{TICKETS}/{n}/approve", head=head).status_code == 409
    caller("dashboard", "read").read(f"{TICKETS}/{n}")
    assert api.send(f"{TICKETS}/{n}/approve", head=head).status_code == 409
    assert button.send(f"{TICKETS}/{n}/approve", head=head).status_code == 200
    api.read(f"{TICKETS}/{n}")
    assert api.send(f"{TICKETS}/{n}/approve", head=head).status_code == 200


def test_a_repeated_resume_does_not_overrule_a_red_base(world, caller):
    world.start()
    with locked():
        pauses.pause(Pause.Cause.RED_BASE, "The base is red.", world.project)
    (api := caller()).send("/pause"), api.send("/resume"), api.send("/resume")
    assert Pause.objects.get().cause == Pause.Cause.RED_BASE


@pytest.mark.hosts("github")
def test_labels_that_meet_an_outage_are_added_later(world, caller):
    world.start(merge="ask").site.proxy.lose_reply("POST", r"/issues/\d+/labels$")
    made = file(world, api := caller(), labels=["docs"])
    assert (made.status_code, made.json()["status"]) == (201, "backlog")
    assert "still being filed" in api.send(f"{TICKETS}/{made.json()['number']}/start").json()["detail"]
    assert world.reaches(made.json()["number"], "awaiting_approval").has_label("docs")


@pytest.mark.hosts("github")
def test_an_agent_files_once_after_a_lost_reply_and_answers_only_the_question_that_it_read(world):
    world.start().site.proxy.lose_reply("POST", "/issues$")
    tools = mcp_server.Tools(mcp_server.local_client())
    with pytest.raises(ToolError):
        tools.add_ticket("app", "Add a feature")
    n = world.script(tools.add_ticket("app", "Add a feature")["number"], develop=[asks("Keep?"), asks("Drop?")])
    world.reaches(n, "blocked"), tools.read_ticket("app", n), world.owner(actions.answer, n, "No")
    assert world.reaches(n, "blocked") == Ticket.objects.get()
    with pytest.raises(ToolError, match="since"):
        tools.answer("app", n, "Yes")


def test_only_the_scope_approve_lets_a_plan_begin(world, caller):
    world.start()
    n = world.script(file(world, api := caller(), plan_first=True).json()["number"], develop=[answers("The plan.")])
    for verb, body in (("answer", {"text": "Go"}), ("tell", {"text": "Go"}), ("retry", {})):
        world.reaches(n, "blocked")
        api.send(f"{TICKETS}/{n}/{verb}", **body)
    seen = world.reaches(n, "blocked").changed_at.isoformat()
    assert world.ticket(n).planning and api.send(f"{TICKETS}/{n}/approve-plan", changed_at="earlier").status_code == 409
    assert api.send(f"{TICKETS}/{n}/approve-plan", changed_at=seen).status_code == 200 and world.ticket(n).plan


@pytest.mark.postgresql
def test_a_key_makes_one_ticket_even_for_requests_at_once(world, caller):
    def send(_):
        try:
            return file(world, api, "once").json()["number"]
        finally:
            connection.close()

    world.start()
    api = caller()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(send, range(4))) == {1}
    api.send(f"{TICKETS}/1/cancel")
    assert file(world, api, "once").json()["status"] == "closed" and Ticket.objects.count() == 1
    assert "another ticket" in file(world, api, "once", title="Other").json()["detail"]
    assert file(world, caller("other"), "once").json()["number"] == 2 and file(world, api).json()["number"] == 3


@pytest.mark.hosts("gitea", "github", "gitlab")
def test_a_repeat_finds_the_issue_whose_reply_was_lost(world, caller):
    world.start().site.proxy.lose_reply("POST", "/issues$")
    assert file(world, api := caller(), "once").status_code == 503
    assert file(world, api, "once").json()["status"] == "ready"
    world.idle(5)
    assert Ticket.objects.count() == 1


@pytest.mark.postgresql
@pytest.mark.hosts("gitea", "github", "gitlab")
def test_a_ticket_whose_reply_was_lost_gets_its_labels_and_its_plan_without_a_repeat(world, caller):
    world.start().site.proxy.lose_reply("POST", "/issues$")
    assert file(world, caller(), "once", labels=["hold"], plan_first=True).status_code == 503
    world.script(n := world.until(Ticket.objects.first).number, develop=[answers("The plan.")])
    assert world.reaches(n, "blocked").planning and world.ticket(n).has_label("hold")


def test_refusals_are_json_with_one_sentence(world, caller):
    world.start()
    file(world, api := caller(), backlog=True)
    refusals = [
        (file(world, api, title=" \u200b"), 422, "The title is empty"),
        (file(world, api, body="x" * 60_001), 422, "longer than 60,000"),
        (file(world, api, body="x" * 1_000_001), 413, "over 1,000,000 bytes"),
        (file(world, api, backlogg=True), 422, "backlogg: There is no such field"),
        (api.send("/pause?projects=app"), 422, "This route takes project."),
        (api.read(TICKETS, state="blocked"), 422, "no parameter 'state'"),
        (api.post(f"/api/v1{TICKETS}", "{", "application/json"), 400, "not JSON: Expecting property name"),
        (api.send(f"{TICKETS}/1/retry"), 409, "You can retry a ticket that is blocked"),
        (api.read(f"{TICKETS}/2"), 404, "app has no ticket 2."),
        (api.read("/projects/ap/tickets"), 404, "Use one of: app"),
        (api.read("/settings"), 404, "no such route"),
        (api.read("/pause"), 405, "takes POST"),
        (api.read("/events", limit=101), 422, "limit: "),
    ]
    assert [(answer.status_code, words in answer.json()["detail"]) for answer, _, words in refusals] == [
        (status, True) for _, status, _ in refusals
    ]
    assert api.send("/projects/APP/tickets/1/start/").json()["status"] == "ready" and Ticket.objects.count() == 1


def test_tickets_and_plans_are_limited_and_a_repeat_is_free(world, caller, monkeypatch):
    monkeypatch.setattr(filings, "MOST_AN_HOUR", 2)
    monkeypatch.setattr(plans, "MOST_OPEN_FOR_A_PROGRAM", 1)
    world.start()
    api = caller()
    assert [file(world, api, key).status_code for key in "abca"] == [201, 201, 429, 201]
    world.wait(int(file(world, api)["Retry-After"]))
    assert file(world, api, "c").status_code == 201
    assert [api.send("/projects/app/plans", specification=text).status_code for text in "aba"] == [202, 409, 202]


def test_lists_come_in_pages_and_hold_no_secret(world, caller):
    world.start(env="API_KEY=a-dummy-secret")
    api = caller()
    for backlog in (True, False, False):
        file(world, api, backlog=backlog, labels=None)
    page = api.read(TICKETS, status="Ready", limit=1, offset=1).json()
    assert ([ticket["number"] for ticket in page["items"]], page["count"]) == ([2], 2)
    seen = []
    while events := api.read("/events", after=seen[-1] if seen else 0, limit=2).json()["items"]:
        seen += [event["id"] for event in events]
    assert seen == sorted(Event.objects.values_list("pk", flat=True)) and "dummy" not in api.read("/projects").text
