"""What the pages say about tickets."""

from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery, Sum

from tickets.core.checks import CI
from tickets.core.lifecycle import ACTIVE, Budget, Cause, Kind, Repair, Stage, Status
from tickets.core.merge_policy import needs_owner
from tickets.core.steps import FAILURES_THAT_ALERT, Step
from tickets.core.wording import BUDGETS, Spend
from tickets.models import AgentRun, Job, Project, PullRequest, Review, Sprint, Ticket, Worker
from tickets.models.pull_columns import WAITS_FOR_A_PERSON

STAGES = {
    Stage.PREPARE: "Preparing",
    Stage.AGENT: "Coding",
    Stage.DOCS: "Docs",
    Stage.GATES: "Gates",
    Stage.PUBLISH: "Pushing",
}
STEPS = {
    Step.CHECK: "Checks",
    Step.PREVIEW: "Preview",
    Step.REVIEW: "Review",
    Step.MERGE: "Merging",
    Step.UPDATE: "Updating",
}


@dataclass(frozen=True)
class Slot:
    number: int
    ticket: Ticket | None
    step: str = ""
    is_running: bool = False
    worker: str = ""  # named only where there are several


@dataclass(frozen=True)
class Milestone:
    name: str
    state: str  # done, current, stuck or ahead


@dataclass(frozen=True)
class Bar:
    name: str
    used: float
    limit: float
    money: str  # what is used, if it is dollars

    @property
    def is_spent(self) -> bool:
        return self.used >= self.limit


def listed() -> QuerySet[Ticket]:
    """Tickets for a list, without their long texts or their projects' secrets."""
    long_texts = ("body", "pr_body", "feedback", "setback", "project__token", "project__env")
    return with_facts(Ticket.objects.select_related("project").defer(*long_texts))


def with_facts(tickets: QuerySet[Ticket]) -> QuerySet[Ticket]:
    return tickets.annotate(
        has_unpriced_runs=Exists(AgentRun.objects.unpriced().filter(ticket=OuterRef("pk"))),
        is_retrospective=Exists(Sprint.objects.filter(issue=OuterRef("pk"))),
    )


def without_trains(tickets: QuerySet[Ticket]) -> QuerySet[Ticket]:
    """A merge train only carries tickets. The subquery reads an index, where a plain filter would read each row."""
    return tickets.exclude(pk__in=Ticket.objects.filter(kind=Kind.TRAIN).values("pk"))


def trains(tickets: QuerySet[Ticket]) -> list[tuple[Ticket, list[Ticket]]]:
    """Those under way, each with its riders."""
    under_way = (listed() & tickets).filter(status__in=ACTIVE, kind=Kind.TRAIN).order_by("project", "number")
    return [(train, riders_of(train)) for train in under_way]


def riders_of(train: Ticket) -> list[Ticket]:
    return list(listed().filter(pulls__rides__train__ticket=train).order_by("pulls__rides"))


def has_suspects(trains: list[Ticket]) -> bool:
    return PullRequest.objects.filter(rides__train__ticket__in=trains, suspected=True).exists()


def trains_of(rider: Ticket) -> list[Ticket]:
    return list(listed().filter(pulls__seats__rider__ticket=rider, status__in=ACTIVE).order_by("number"))


def spend_of(ticket: Ticket) -> Spend:
    """The ticket comes from `listed` or `with_facts`."""
    return Spend(ticket.spend_usd, vars(ticket)["has_unpriced_runs"])


def needing_the_owner() -> QuerySet[Ticket]:
    """Decisions, failed undos, and tickets that wait for a person on the host or keep failing by their own fault."""
    held = PullRequest.objects.filter(WAITS_FOR_A_PERSON, ticket=OuterRef("pk"), state="open")
    is_stuck = (
        Q(status__in=(Status.AWAITING_APPROVAL, Status.BLOCKED))
        | Q(Exists(held), status=Status.IN_REVIEW)
        | ~Q(dead_end="")
        | Q(failures__gte=FAILURES_THAT_ALERT, project__problem="")
    )
    failed_undos = Ticket.objects.filter(undo_failed=True).values("pk")
    return Ticket.objects.filter(Q(is_stuck, status__in=ACTIVE) | Q(pk__in=failed_undos))


def pulls() -> QuerySet[PullRequest]:
    """Newest first, each with its size and whether a model, and not only the owner, has judged it."""
    approvals = Review.objects.filter(pull=OuterRef("pk"), content=OuterRef("content"), verdict=Review.Verdict.APPROVE)
    undos = PullRequest.objects.filter(ticket=OuterRef("ticket"), is_revert=True, state="merged")
    size = {"file_count": Count("files"), "added": Sum("files__added"), "removed": Sum("files__removed")}
    return (
        PullRequest.objects.select_related("ticket", "project")
        .annotate(is_judged=Exists(approvals), undo_note=Subquery(undos.values("owner_note")[:1]), **size)
        .order_by("-id")
    )


def slots() -> list[Slot]:
    holders = {(ticket.worker_id, ticket.slot): ticket for ticket in listed().filter(slot__isnull=False)}
    jobs = dict(Job.objects.filter(step__in=[Step.DEVELOP, *STEPS]).values_list("ticket", "step"))
    found, workers = [], list(Worker.objects.all())
    for worker in workers:
        name = worker.name if len(workers) > 1 else ""
        offered = range(1, worker.slots + 1) if worker.serving or worker.is_main else ()
        # A worker that was restarted with fewer slots may still hold higher ones.
        numbers = {*offered, *(slot for holder, slot in holders if holder == worker.pk and slot)}
        for number in sorted(numbers):
            if ticket := holders.get((worker.pk, number)):
                found.append(Slot(number, ticket, _step(ticket, jobs.get(ticket.pk)), ticket.pk in jobs, name))
            else:
                found.append(Slot(number, None, worker=name))
    return sorted(found, key=lambda slot: not slot.ticket)


def _step(ticket: Ticket, running: str | None) -> str:
    if ticket.taken_over:
        return "Taken over"
    if running == Step.DEVELOP and ticket.stage:
        return STAGES[Stage(ticket.stage)]
    return STEPS.get(Step(running), "Waiting") if running else "Waiting"


def progress(ticket: Ticket, pull: PullRequest | None) -> list[Milestone]:
    leads_to_no_merge = ticket.reverting or ticket.policy.only_reviewed or ticket.is_answered
    if ticket.status in (Status.BACKLOG, Status.CLOSED) or leads_to_no_merge:
        return []
    if ticket.policy.is_train:
        return []
    asks = ticket.project.merge == Project.Merge.ASK or ticket.status == Status.AWAITING_APPROVAL
    was_asked = pull and (pull.approved_content or (pull.is_open and needs_owner(pull.facts())))
    first = ["Ready", "Develop", "Checks", "Review"] if ticket.policy.has_agent else ["Checks"]
    first = first if ticket.is_issue or not ticket.policy.has_agent else ["Checks", "Review"]
    if ticket.planning or ticket.plan:
        first[0] = "Plan"
    names = [*first, *(["Approval"] if asks or was_asked else []), "Merged"]
    if ticket.status == Status.MERGED:
        return [Milestone(name, "done") for name in names]
    reached = names.index(_milestone(ticket, pull))
    here = "stuck" if ticket.status == Status.BLOCKED and ticket.cause != Cause.PLAN else "current"
    states = ["done"] * reached + [here] + ["ahead"] * (len(names) - reached - 1)
    return [Milestone(*pair) for pair in zip(names, states, strict=True)]


def _milestone(ticket: Ticket, pull: PullRequest | None) -> str:
    if ticket.planning:
        return "Plan"
    if ticket.policy.is_a_persons and (ticket.stage or not (pull and pull.is_open)):
        return "Review" if ticket.repair == Repair.REVIEW else "Checks"
    if ticket.status == Status.READY:
        return "Develop" if ticket.plan else "Ready"
    if ticket.status == Status.AWAITING_APPROVAL:
        return "Approval"
    if not ticket.policy.has_agent and not (pull and pull.is_open and pull.ci == CI.GREEN):
        return "Checks"
    if ticket.stage or not pull or not pull.is_open:
        return "Develop"
    if not pull.is_reviewed:
        return "Review" if pull.ci == CI.GREEN else "Checks"
    return "Approval" if needs_owner(pull.facts()) else "Merged"


def budgets(ticket: Ticket) -> list[Bar]:
    return [
        Bar(BUDGETS[budget], ticket.used(budget), ticket.limit(budget), _money(ticket, budget))
        for budget in map(Budget, BUDGETS)
    ]


def _money(ticket: Ticket, budget: Budget) -> str:
    return str(Spend(ticket.used(budget), spend_of(ticket).is_partial)) if budget is Budget.DOLLARS else ""
