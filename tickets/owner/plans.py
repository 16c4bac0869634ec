"""What the owner can do with a specification and its drafts. The plan step does the slow parts."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from tickets.core.steps import Step
from tickets.core.text import one_line
from tickets.errors import Refused
from tickets.models import Draft, Plan, Project, Sprint, StepRequest, locked
from tickets.notify import outbox
from tickets.owner import sprints
from tickets.owner.actions import words
from tickets.runtime import task_queue
from tickets.sprints import drafts

State = Plan.State
OPEN = (State.PLANNING, State.FAILED, State.DRAFTED, State.ACCEPTING)
MOST_OPEN_FOR_A_PROGRAM = 10


def ask(project: Project, specification: str, actor: str) -> Plan:
    text = words(specification, "specification")
    title = one_line(text.partition("\n")[0].strip("# "), sprints.LONGEST_NAME) or "Untitled"
    with locked():
        plan, _ = project.plans.get_or_create(specification=text, state=State.PLANNING, defaults={"title": title})
        _request_step(plan, actor)
    return plan


def ask_for_a_program(project: Project, specification: str, actor: str) -> Plan:
    """Each plan costs money, and a program can ask in a loop."""
    with locked():
        plan = ask(project, specification, actor)
        if project.plans.filter(state__in=OPEN).count() > MOST_OPEN_FOR_A_PROGRAM:
            raise Refused(f"{project} has {MOST_OPEN_FOR_A_PROGRAM} plans open. Accept or discard one first.")
    return plan


def _request_step(plan: Plan, actor: str) -> None:
    StepRequest.ask(plan.project, Step.PLAN, plan.pk, actor)
    task_queue.ask_for_tick()


@contextmanager
def _editing(stale: Plan, verb: str, allowed: Collection[str] = (State.DRAFTED,)) -> Iterator[Plan]:
    with locked():
        plan = Plan.objects.get(pk=stale.pk)
        if plan.state not in allowed:
            now = "opening its issues" if plan.state == State.ACCEPTING else plan.state
            raise Refused(f"{plan} is {now}. You can {verb} a plan that is {' or '.join(allowed)}.")
        yield plan
        plan.save()
        if plan.state != State.DRAFTED:
            outbox.withdraw(plan.get_absolute_url())


def retry(stale: Plan, actor: str) -> None:
    with _editing(stale, "retry", (State.FAILED, State.PLANNING)) as plan:
        if plan.state == State.FAILED:
            plan.state, plan.tries = State.PLANNING, 0
        _request_step(plan, actor)


def draft_of(plan: Plan, number: int) -> Draft:
    if draft := plan.drafts.filter(number=number).first():
        return draft
    raise Refused(f"{plan} has no draft {number}. `forgeweb drafts show {plan.pk}` lists them.")


def edit(stale: Plan, number: int, depends_on: Collection[int] | None = None, **text: str) -> None:
    """Changes a draft. `text` holds any of title, goal, criteria and done."""
    with _editing(stale, "edit") as plan:
        draft = draft_of(plan, number)
        for part, written in text.items():
            setattr(draft, part, words(written, part, required=False))
        drafts.clean(draft)
        draft.save()
        if depends_on is not None:
            drafts.in_order(drafts.dependencies_of(plan) | {number: depends_on})
            draft.depends_on.set(plan.drafts.filter(number__in=depends_on))


def drop(stale: Plan, number: int) -> None:
    """Deletes a draft. The drafts that depended on it take over its dependencies."""
    with _editing(stale, "edit") as plan:
        draft = draft_of(plan, number)
        if plan.drafts.count() == 1:
            raise Refused(f"That is the last draft of plan {plan.pk}. Discard the plan instead.")
        for dependant in draft.dependants.all():
            dependant.depends_on.add(*draft.depends_on.all())
        draft.delete()


def discard(stale: Plan) -> None:
    """Stops work on the plan. Issues that it has already opened stay."""
    with _editing(stale, "discard", (*OPEN, State.DISCARDED)) as plan:
        plan.state = State.DISCARDED
        plan.project.jobs.filter(step_request__step=Step.PLAN, step_request__subject=plan.pk).update(stop_asked=True)


def accept(stale: Plan, actor: str, *, start: bool = False, name: str = "", cap_usd: float | None = None) -> None:
    """Has the plan's issues opened, and with `start`, started as a sprint. Accepting it again changes nothing."""
    sprints.check_cap(cap_usd)
    with _editing(stale, "accept", (State.DRAFTED, State.ACCEPTING, State.ACCEPTED)) as plan:
        if plan.state == State.DRAFTED:
            plan.state, plan.cap_usd = State.ACCEPTING, cap_usd
            plan.name_for_later = sprints.clean_name(name.strip() or plan.title)
            plan.sprint_name = plan.name_for_later if start else ""
        elif start and not (plan.sprint_name or plan.sprint):
            raise Refused(f"{plan} was accepted already, without a sprint. Start its tickets as one.")
        if plan.state == State.ACCEPTING:
            _request_step(plan, actor)


def start_later(stale: Plan, actor: str, name: str, cap_usd: float | None) -> Sprint:
    """Starts the issues of a plan that was accepted without a sprint."""
    issues = [draft.issue for draft in stale.drafts.all() if draft.issue]
    if not (numbers := [issue.number for issue in issues if not sprints.why_cannot_join(issue)]):
        raise Refused("Its tickets have all ended, or are in a sprint.")
    sprint = sprints.start(stale.project, name or stale.title, actor, numbers=numbers, cap_usd=cap_usd)
    Plan.objects.filter(pk=stale.pk).update(sprint=sprint)
    return sprint
