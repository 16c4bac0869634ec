"""One agent run for a ticket: its allowance, its record and transcript, and the outages that it can meet."""

from django.conf import settings
from django.utils import timezone

from agents.interface import Agent, Ending, Outcome, Reply, Request, Step, StepKind
from agents.registry import make_agent
from agents.sandbox import Sandbox
from agents.secrets import scrub
from tickets import pauses, places, prompts
from tickets.core.lifecycle import Budget, Cause
from tickets.core.snapshot import Reach
from tickets.core.text import visible
from tickets.hosts.base import Unavailable
from tickets.models import AgentRun, Project, Ticket, locked
from tickets.steps.assignment import Assignment, Blocked, Interrupted

SETTING_PREFIX = {AgentRun.Role.DEVELOP: "dev", AgentRun.Role.REVIEW: "review", AgentRun.Role.TRIAGE: "triage"}
COUNTED = (Ending.REPLIED, Ending.NO_REPLY, Ending.OVER_BUDGET, Ending.TIMED_OUT)


def agents_of(project: Project) -> dict[str, Agent]:
    names = sorted({getattr(project, f"{prefix}_agent") for prefix in SETTING_PREFIX.values()})
    return {
        name: make_agent(name, claude_bin=settings.FORGE_CLAUDE_BIN, command=project.agent_command) for name in names
    }


def ask(
    work: Assignment,
    role: AgentRun.Role,
    reply_type: type[Reply],
    sandbox: Sandbox,
    *,
    session: str = "",
    resume: bool = False,
    **context: object,
) -> Outcome[Reply]:
    """Run the role's agent. It returns when the run replied, gave no reply, timed out, or had nothing to resume."""
    project = work.project
    agent, model = (getattr(project, f"{SETTING_PREFIX[role]}_{setting}") for setting in ("agent", "model"))
    system = prompts.system_prompt(role, work.clone, work.clone.tip(project.base))
    with work.writing():
        ticket = work.ticket
        _check_allowance(work)
        notes = list(ticket.notes.all())
        run = ticket.runs.create(
            job=work.job, worker=settings.FORGE_WORKER, role=role, mode=ticket.mode, agent=agent, model=model
        )
    request = Request(
        system=system,
        prompt=prompts.render(f"{role}.md", ticket=ticket, notes=notes, resume=resume, **context),
        reply_type=reply_type,
        model=model,
        sandbox=sandbox,
        state_dir=places.state_of(ticket) / "agent",
        total_seconds=project.run_timeout_seconds,
        silence_seconds=project.silence_seconds,
        max_usd=ticket.ticket_usd - ticket.ticket_usd_used,
        session=session,
        resume=resume,
        on_step=Transcript(run).add,
        should_stop=work.should_stop,
    )
    outcome = agents_of(project)[agent].run(request)
    with work.writing(even_if_stopped=True):
        _record(work.ticket, run, outcome)
        if outcome.reply and role != AgentRun.Role.TRIAGE:
            work.ticket.notes.filter(pk__in=[note.pk for note in notes]).update(unread=False)

    if outcome.ending in pauses.OUTAGES:
        raise Interrupted
    if outcome.ending is Ending.STOPPED:
        raise work.stopped()
    if outcome.ending is Ending.OVERLOADED:
        raise Unavailable(outcome.detail)
    if outcome.ending is Ending.OVER_BUDGET:
        raise _spent(ticket, Budget.DOLLARS)
    return outcome


def _check_allowance(work: Assignment) -> None:
    for budget in (Budget.DOLLARS, Budget.RUNS):
        if work.ticket.is_spent(budget):
            raise _spent(work.ticket, budget)
    # The planner has weighed the pauses that are older than this step.
    newer = pauses.affecting(work.project).filter(created_at__gte=work.job.created_at)
    if any(pause.reach >= Reach.AGENTS for pause in newer):
        raise Interrupted


def _spent(ticket: Ticket, budget: Budget) -> Blocked:
    return Blocked(Cause.SPEND, f"The ticket's budget {budget} ({ticket.limit(budget):g}) is spent.")


def _record(ticket: Ticket, run: AgentRun, outcome: Outcome[Reply]) -> None:
    run.finished_at, run.ending, run.detail = timezone.now(), outcome.ending, visible(scrub(outcome.detail))
    run.cost_usd, run.input_tokens, run.output_tokens = outcome.cost_usd, outcome.input_tokens, outcome.output_tokens
    run.save()
    ticket.spend_usd += outcome.cost_usd or 0
    ticket.charge(Budget.DOLLARS, outcome.cost_usd or 0)
    if outcome.ending in COUNTED:
        ticket.charge(Budget.RUNS)
    if outcome.ending in pauses.OUTAGES:
        pauses.pause_for_outage(run, outcome.resets_at)
    elif outcome.reply:
        pauses.outage_is_over(run)
    pauses.check_daily_cap()


class Transcript:
    def __init__(self, run: AgentRun) -> None:
        self.run, self.model_has_answered = run, False

    def add(self, step: Step) -> None:
        self.run.steps.create(kind=step.kind, text=visible(scrub(step.text)))
        if not self.model_has_answered and step.kind in (StepKind.SAID, StepKind.TOOL):
            self.model_has_answered = True
            with locked():
                pauses.outage_is_over(self.run)
