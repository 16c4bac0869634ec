"""A read-only agent splits a specification into drafts. Once the owner has accepted them, they become issues."""

from itertools import count

from agents.interface import Ending, Outcome
from agents.replies import PlanReply
from agents.secrets.detection import scrub
from tickets.core.text import LONGEST_TITLE, one_line
from tickets.errors import Refused
from tickets.hosts.base import Unavailable
from tickets.models import AgentRun, Event, Plan
from tickets.owner import sprints
from tickets.runtime import agent_runs
from tickets.runtime.context import Interrupted, StepContext
from tickets.sprints import drafts, issues
from tickets.state import outbox, pauses

State = Plan.State
MOST_TRIES = 3


def plan(context: StepContext) -> None:
    while row := _current(context, State.PLANNING):
        _run_planner(context, row)
    if row := _current(context, State.ACCEPTING):
        _open_issues(context, row)


def _current(context: StepContext, state: State) -> Plan | None:
    return context.project.plans.filter(pk=context.step_request.subject, state=state).first()


def _run_planner(context: StepContext, row: Plan) -> None:
    if row.tries >= MOST_TRIES:
        with context.writing():
            _notify_owner(row, State.FAILED, Event.Kind.TROUBLE, f"“{row.title}” could not be planned. {row.problem}")
        return
    agent_runs.stop_if_newly_paused(context)
    base = context.fetch()[0]
    with context.writing():
        row.tries += 1  # counted before the run, so that a run that kills its worker is not repeated for ever
        row.save(update_fields=["tries"])
    outcome = agent_runs.ask_about_project(
        context, AgentRun.Role.PLAN, PlanReply, base, plan=row, most=drafts.MOST_DRAFTS
    )
    is_not_counted = outcome.ending in (*pauses.OUTAGES, Ending.OVERLOADED) or context.should_stop()
    with context.writing(even_if_stopped=True):
        if not (fresh := _current(context, State.PLANNING)):
            return
        if outcome.reply or not is_not_counted:
            _record_outcome(fresh, outcome)
            return
        fresh.tries -= 1
        fresh.save()
    raise Unavailable(outcome.detail) if outcome.ending is Ending.OVERLOADED else Interrupted


def _record_outcome(row: Plan, outcome: Outcome[PlanReply]) -> None:
    try:
        if not outcome.reply:
            raise Refused(outcome.detail)
        drafts.save_all(row, outcome.reply)
    except Refused as fault:
        row.problem = one_line(scrub(str(fault)), 700)
        row.tries = MOST_TRIES if outcome.ending is Ending.OVER_BUDGET else row.tries
        row.save()
    else:
        row.problem, row.title = "", one_line(scrub(outcome.reply.title), sprints.LONGEST_NAME) or row.title
        _notify_owner(row, State.DRAFTED, Event.Kind.DRAFTED, f"The drafts for “{row.title}” are ready to read.")


def _notify_owner(row: Plan, state: State, kind: Event.Kind, text: str) -> None:
    row.state = state
    row.save()
    row.project.events.create(kind=kind, text=text, page=row.get_absolute_url())


def _open_issues(context: StepContext, row: Plan) -> None:
    for number in drafts.in_order(drafts.dependencies_of(row)):
        draft = row.drafts.get(number=number)
        issues.open_once(context, draft, outbox.postable(draft.title, LONGEST_TITLE), drafts.body_of(draft))
    with context.writing():
        row.state = State.ACCEPTED
        opened = context.project.issues.filter(opened_for_draft__plan=row).order_by("number")
        if row.sprint_name and (tickets := [ticket for ticket in opened if not sprints.why_cannot_join(ticket)]):
            row.sprint = sprints.begin(
                context.project, _unused_sprint_name(row), tickets, row.cap_usd, context.step_request.actor
            )
        row.save()


def _unused_sprint_name(row: Plan) -> str:
    stem = row.sprint_name[: sprints.LONGEST_NAME - 5]
    names = (row.sprint_name if number == 1 else f"{stem} ({number})" for number in count(1))
    return next(name for name in names if not sprints.is_name_taken(row.project, name))
