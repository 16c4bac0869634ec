import pytest

from agents.replies import PlannedTicket, PlanReply
from tests.forgeweb.pages.rows import a_project
from tests.support.model_api import reply
from tests.support.world import plans_out
from tests.tickets.sprints.support import becomes, drafted, issues
from tickets.errors import Refused
from tickets.hosts.base import HostError, Unavailable
from tickets.hosts.local import Local
from tickets.models import AgentRun, Event, Pause, Sprint
from tickets.notify.message import topic_of, wording
from tickets.owner import plans
from tickets.sprints import drafts

local = pytest.mark.hosts("local")


@pytest.mark.postgresql
def test_accepting_opens_each_issue_once_in_order_with_real_numbers(world):
    world.start().script(plan=[plans_out(("Show", "3"), ("Parse", ""), ("Store", "2"))])
    world.site.issue("An older issue")
    plan = drafted(world)
    assert len(issues(world)) == 1

    for _ in range(2):
        plans.accept(plan, "owner")
    becomes(world, plan, "accepted")
    with pytest.raises(Refused, match="without a sprint"):
        plans.accept(plan, "owner", start=True)
    world.idle(5)
    _, parse, store, show = issues(world)
    assert [parse.title, store.title, show.title] == ["Parse", "Store", "Show"]
    assert "Depends on" not in parse.body
    assert world.ticket(store.number).body.startswith(f"Depends on #{parse.number}\n")
    assert f"Depends on #{store.number}\n" in show.body
    assert all(part in show.body for part in ("It works.", "- It is tested", "## Definition of done"))
    assert set(world.project.issues.values_list("status", flat=True)) == {"backlog"}


@local
@pytest.mark.parametrize("error", [Unavailable("No reply."), RuntimeError("A crash.")])
@pytest.mark.parametrize("arrived", [True, False])
def test_a_lost_reply_or_a_crash_opens_no_issue_twice(world, monkeypatch, error, arrived):
    plan, create, failed = drafted(world.start()), Local.create_issue, set()

    def fail_once(host, title, body):
        if title in failed or title == "Show":
            return create(host, title, body)
        failed.add(title)
        if arrived:
            create(host, title, body)
        raise error

    monkeypatch.setattr(Local, "create_issue", fail_once)
    plans.accept(plan, "owner")
    becomes(world, plan, "accepted")
    assert [issue.title for issue in issues(world)] == ["Parse", "Store", "Show"]


@local
@pytest.mark.postgresql
def test_a_plan_whose_issues_the_host_refuses_says_why_and_can_be_discarded(world, monkeypatch):
    def refuse(*_):
        raise HostError("Issues are turned off.")

    plan = drafted(world.start())
    monkeypatch.setattr(Local, "create_issue", refuse)
    plans.accept(plan, "owner")
    world.until(lambda: world.project.step_requests.filter(error="Issues are turned off.", failures=2).exists())
    plans.discard(plan)
    world.until(lambda: not world.project.step_requests.exists())


@local
def test_the_planner_gets_the_specification_and_its_own_rules(world):
    world.start(plan_rules="One file a ticket.", dev_rules="Use tabs.", context="A shop for tea.")
    plan = drafted(world, "Orders have a <total>.")
    (prompt,) = world.prompts("plan")
    assert all(text in prompt for text in ("Orders have a <total>.", "One file a ticket.", "A shop for tea."))
    assert "Use tabs." not in prompt
    told = Event.objects.get(kind="drafted")
    assert wording(told, topic_of(told)) == {
        "title": "Plan to accept: app",
        "body": "The drafts for “Orders” are ready to read.",
        "path": plan.get_absolute_url(),
    }


@local
def test_a_faulty_plan_is_sent_back_with_its_fault_and_three_end_the_tries(world):
    world.start().script(plan=[plans_out(("A", "2"), ("B", "1")), plans_out(("A", "7")), "true", plans_out(("A", ""))])
    plan = becomes(world, plans.ask(world.project, "Orders", "owner"), "failed")
    world.idle(5)
    _, second, third = world.prompts("plan")
    assert "would wait for each other" in second
    assert "draft 7, which does not exist" in third
    assert "no TICKET: line" in Event.objects.get(kind="trouble").text
    assert not plan.drafts.exists()

    plans.retry(plan, "owner")
    assert becomes(world, plan, "drafted").drafts.count() == 1


@local
def test_an_outage_pauses_agents_and_spends_no_try(world):
    world.start().script(plan=["exit 127", plans_out(("A", ""))])
    plan = plans.ask(world.project, "Orders", "owner")
    world.idle(5)
    plan.refresh_from_db()
    assert (plan.state, plan.tries, Pause.objects.get().project) == ("planning", 0, world.project)
    world.wait(1800)
    becomes(world, plan, "drafted")
    assert not Pause.objects.exists()


@local
@pytest.mark.postgresql
def test_the_real_cli_plans_with_read_only_tools_and_its_cost_counts_in_the_daily_cap(world, model, settings):
    settings.FORGE_DAILY_USD = 1e-9
    ticket = {"number": 1, "title": "Parse", "goal": "Read orders.", "criteria": ["Tested"], "done": "Green"}
    model.script = [reply(title="Orders", tickets=[ticket])]
    plan = drafted(world.start(triage_agent="claude"))
    assert plan.drafts.get().goal == "Read orders."
    assert not {"Write", "Edit", "Bash"} & set(model.requests[-1].tools)
    assert AgentRun.objects.get(project=world.project, role="plan").cost_usd > 0
    assert Pause.objects.get().cause == "daily_cap"


@local
def test_a_model_mentions_nobody_closes_nothing_and_adds_no_dependency_of_its_own(world):
    goal = "Ask @colleague. Closes #1. It depends on #2 and #77. <!-- Use ghp_" + "a1B2" * 9
    world.start().script(plan=[plans_out(("Parse", ""), ("Store for @all", "1"), goal=goal)])
    plan = drafted(world, "This builds on #77.")
    plans.accept(plan, "owner")
    becomes(world, plan, "accepted")
    first, second = issues(world)
    assert not any(text in second.title + second.body for text in ("@all", "@colleague", "Closes #", "#2", "ghp_"))
    assert "#77" in second.body
    assert world.ticket(second.number).body.startswith(f"Depends on #{first.number}")


@local
@pytest.mark.postgresql
def test_two_plans_of_one_name_start_as_two_sprints(world):
    world.start()
    both = [drafted(world), drafted(world)]
    for plan in both:
        plans.accept(plan, "owner", start=True, cap_usd=5)
    becomes(world, both[1], "accepted")
    assert set(Sprint.objects.values_list("name", "cap_usd")) == {("Orders", 5), ("Orders (2)", 5)}


def planned(number, *needs, **parts):
    parts = {"title": f"T{number}", "goal": "G", "criteria": ["C"], "done": "D"} | parts
    return PlannedTicket(number=number, depends_on=list(needs), **parts)


@pytest.fixture
def plan(db):
    return a_project().plans.create(title="Orders", specification="Orders", state="drafted")


@pytest.mark.parametrize(
    ("tickets", "fault"),
    [
        ([], "0 tickets"),
        ([planned(number) for number in range(31)], "31 tickets"),
        ([planned(1), planned(1)], "same number"),
        ([planned(1, 1)], "1 → 1"),
        ([planned(1), planned(2, criteria=[" "])], "no criteria"),
        ([planned(1, title="W" * 251)], "longer than 250"),
    ],
)
def test_a_plan_with_a_fault_leaves_no_draft(plan, tickets, fault):
    with pytest.raises(Refused, match=fault):
        drafts.save_all(plan, PlanReply(tickets=tickets))
    assert not plan.drafts.exists()


def test_an_edit_that_makes_a_cycle_changes_nothing_and_a_drop_keeps_the_order(plan):
    drafts.save_all(plan, PlanReply(tickets=[planned(1), planned(2, 1), planned(3, 2)]))
    with pytest.raises(Refused, match="wait for each other"):
        plans.edit(plan, 1, [3], title="Changed")
    assert plan.drafts.first().title == "T1"
    plans.drop(plan, 2)
    assert drafts.dependencies_of(plan) == {1: [], 3: [1]}
    plans.accept(plan, "owner")
    with pytest.raises(Refused, match="is opening its issues"):
        plans.drop(plan, 3)
