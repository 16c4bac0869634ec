"""Made-up plans and sprints, in each state that has a page."""

from datetime import timedelta

from django.utils import timezone

from agents.replies import PlannedTicket, PlanReply
from tests.forgeweb.pages.rows import a_run, a_ticket
from tickets.sprints import drafts

DRAFTS = [
    ("Store gift cards", "Add a `GiftCard` model with a code and a balance in cents.", "A code is unique"),
    (
        "Pay with a gift card at checkout",
        "A code lowers the total by up to its balance.",
        "The balance never drops below 0",
    ),
    ("Show the balance", "A customer can look a code up, to see what is left.", "An unknown code gets a 404"),
]
SUGGESTIONS = ["Money is in whole cents: never use a float for it.", "Add a migration test when a column changes type."]


def a_plan(project, state="drafted", **fields):
    fields = {"title": "Gift cards", "specification": "# Gift cards\n\nCustomers can buy and spend them."} | fields
    plan = project.plans.create(state=state, **fields)
    tickets = [
        PlannedTicket(
            number=place,
            title=title,
            goal=goal,
            criteria=[criterion, "Existing orders are not changed"],
            done="Tests cover it, and `make test` passes.",
            depends_on=[place - 1] if place else [],
        )
        for place, (title, goal, criterion) in enumerate(DRAFTS)
    ]
    if state not in ("planning", "failed"):
        drafts.save_all(plan, PlanReply(tickets=tickets))
    return plan


def a_sprint(project, name, *titles, **fields):
    """All of its tickets but the last have merged."""
    began = timezone.now() - timedelta(days=40, hours=5)
    sprint = project.sprints.create(name=name, **{"started_at": timezone.now() - timedelta(hours=5)} | fields)
    for title in titles:
        status = "ready" if title == titles[-1] else "merged"
        sprint.tickets.add(ticket := a_ticket(status, project, title=title, changed_at=began))
        a_run(ticket, cost_usd=2.5, finished_at=timezone.now(), started_at=sprint.started_at)
    return sprint


def build(project):
    plan = a_plan(project)
    failed = a_plan(project, "failed", title="Loyalty points", problem="The agent was silent for 600 seconds.")
    running = a_sprint(project, "Search", "Index the catalogue", "Rank by stock", "Suggest spellings", cap_usd=25)
    running.left_out.add(a_ticket("backlog", project, title="Search by colour", author="visitor"))
    capped = a_sprint(project, "Returns", "Print a label", "Refund on arrival", cap_usd=5, capped_at=timezone.now())
    over = {"ended_at": timezone.now(), "ending": "The owner ended it.", "advised": True}
    ended = a_sprint(project, "Invoices", "Number the invoices", "Send them as PDF", **over)
    ended.issue = a_ticket("backlog", project, title="Retrospective: Invoices", url="https://git.example.com/i/9")
    ended.save()
    for text in SUGGESTIONS:
        ended.lessons.create(text=text)
    ended.lessons.create(text="Run `make assets` before a template test.", state="accepted")
    return {
        "sprints": "/sprints/",
        "new-plan": "/sprints/plans/new/",
        "plan": plan.get_absolute_url(),
        "plan-failed": failed.get_absolute_url(),
        "draft": f"{plan.get_absolute_url()}2/",
        "new-sprint": f"/sprints/new/?project={project}",
        "sprint": running.get_absolute_url(),
        "sprint-capped": capped.get_absolute_url(),
        "retrospective": ended.get_absolute_url(),
    }
