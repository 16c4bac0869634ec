"""One agent run: its allowance, its record and transcript, and the outages that it can meet."""

from dataclasses import replace
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from agents.interface import Agent, AgentStep, Ending, Outcome, Reply, Request, StepKind
from agents.registry import make_agent
from agents.sandbox import Sandbox
from agents.secrets.detection import scrub
from tickets import prompts
from tickets.core.lifecycle import Budget, Cause
from tickets.core.snapshot import Reach
from tickets.core.text import visible
from tickets.hosts.base import Unavailable
from tickets.models import AgentRun, Project, Ticket, locked
from tickets.runtime import paths
from tickets.runtime.context import Blocked, Interrupted, StepContext
from tickets.state import pauses, sprint_progress

SETTING_PREFIX = {  # whose agent and model each role uses
    AgentRun.Role.DEVELOP: "dev",
    AgentRun.Role.DOCS: "dev",
    AgentRun.Role.REVIEW: "review",
    AgentRun.Role.TRIAGE: "triage",
    AgentRun.Role.PLAN: "triage",
    AgentRun.Role.RETROSPECT: "triage",
    AgentRun.Role.MEND: "triage",
}
MOST_USD_TO_MEND = 2  # it may begin unasked
COUNTED = (Ending.REPLIED, Ending.NO_REPLY, Ending.OVER_BUDGET, Ending.TIMED_OUT)


def agents_of(project: Project) -> dict[str, Agent]:
    names = sorted({getattr(project, f"{prefix}_agent") for prefix in SETTING_PREFIX.values()})
    return {
        name: make_agent(name, claude_bin=settings.FORGE_CLAUDE_BIN, command=project.agent_command) for name in names
    }


def ask(
    context: StepContext,
    role: AgentRun.Role,
    reply_type: type[Reply],
    sandbox: Sandbox,
    *,
    session: str = "",
    resume: bool = False,
    **variables: object,
) -> Outcome[Reply]:
    """Run the role's agent. It returns when the run replied, gave no reply, timed out, or had nothing to resume."""
    system = prompts.system_prompt(role, context.project, context.clone)
    with context.writing():
        ticket = context.ticket
        _check_allowance(context)
        notes = list(ticket.notes.all())
        run = _begin(context, role, ticket=ticket, mode=ticket.mode)
    prompt = prompts.render(f"{role}.md", ticket=ticket, notes=notes, resume=resume, **variables)
    request = _request(context, run, system, prompt, reply_type, sandbox, paths.state_of(ticket))
    request = replace(request, max_usd=ticket.ticket_usd - ticket.ticket_usd_used, session=session, resume=resume)
    outcome = agents_of(context.project)[run.agent].run(request)
    with context.writing(even_if_stopped=True):
        _record(run, outcome)
        _charge(context.ticket, outcome)
        if outcome.reply and role not in (AgentRun.Role.TRIAGE, AgentRun.Role.DOCS):
            context.ticket.notes.filter(pk__in=[note.pk for note in notes]).update(unread=False)
        if outcome.reply and role == AgentRun.Role.DEVELOP and notes:
            context.ticket.last_note_shown = notes[-1].pk

    if outcome.ending in pauses.OUTAGES:
        raise Interrupted
    if outcome.ending is Ending.STOPPED:
        raise context.stopped()
    if outcome.ending is Ending.OVERLOADED:
        raise Unavailable(outcome.detail)
    if outcome.ending is Ending.OVER_BUDGET:
        raise _spent(ticket, Budget.DOLLARS)
    return outcome


def ask_about_project(
    context: StepContext, role: AgentRun.Role, reply_type: type[Reply], base: str, **variables: object
) -> Outcome[Reply]:
    """A run for no ticket, which reads the base. It returns however the run ended."""
    with context.checkout(base) as sandbox:
        system = prompts.system_prompt(role, context.project, context.clone)
        with context.writing():
            run = _begin(context, role, project=context.project)
        prompt = prompts.render(f"{role}.md", **variables)
        request = _request(context, run, system, prompt, reply_type, sandbox, sandbox.home.parent)
        if role == AgentRun.Role.MEND:
            request = replace(request, max_usd=min(request.max_usd, MOST_USD_TO_MEND))
        outcome = agents_of(context.project)[run.agent].run(request)
        with context.writing(even_if_stopped=True):
            _record(run, outcome)
    return outcome


def _begin(context: StepContext, role: AgentRun.Role, **subject: object) -> AgentRun:
    agent, model = (getattr(context.project, f"{SETTING_PREFIX[role]}_{setting}") for setting in ("agent", "model"))
    return context.job.runs.create(worker=settings.FORGE_WORKER, role=role, agent=agent, model=model, **subject)


def _request(
    context: StepContext,
    run: AgentRun,
    system: str,
    prompt: str,
    reply_type: type[Reply],
    sandbox: Sandbox,
    state: Path,
) -> Request[Reply]:
    return Request(
        system=system,
        prompt=prompt,
        reply_type=reply_type,
        model=run.model,
        sandbox=sandbox,
        state_dir=state / "agent",
        total_seconds=context.project.run_timeout_seconds,
        silence_seconds=context.project.silence_seconds,
        max_usd=context.project.ticket_usd,
        role=run.role,
        on_step=Transcript(run).add,
        should_stop=context.should_stop,
    )


def _check_allowance(context: StepContext) -> None:
    for budget in (Budget.DOLLARS, Budget.RUNS):
        if context.ticket.is_spent(budget):
            raise _spent(context.ticket, budget)
    stop_if_newly_paused(context)
    if sprint_progress.running().filter(tickets=context.ticket, capped_at__gte=context.job.created_at).exists():
        raise Interrupted


def stop_if_newly_paused(context: StepContext) -> None:
    """The planner has already allowed for the pauses that are older than this step."""
    newer = pauses.affecting(context.project).filter(created_at__gte=context.job.created_at)
    if any(pause.reach >= Reach.AGENTS for pause in newer):
        raise Interrupted


def _spent(ticket: Ticket, budget: Budget) -> Blocked:
    return Blocked(Cause.SPEND, f"The ticket's budget {budget} ({ticket.limit(budget):g}) is spent.")


def _charge(ticket: Ticket, outcome: Outcome[Reply]) -> None:
    ticket.spend_usd += outcome.cost_usd or 0
    ticket.charge(Budget.DOLLARS, outcome.cost_usd or 0)
    if outcome.ending in COUNTED:
        ticket.charge(Budget.RUNS)
    for sprint in sprint_progress.running().filter(tickets=ticket):
        sprint_progress.check_cap_reached(sprint)


def _record(run: AgentRun, outcome: Outcome[Reply]) -> None:
    run.finished_at, run.ending, run.detail = timezone.now(), outcome.ending, visible(scrub(outcome.detail))
    run.cost_usd, run.input_tokens, run.output_tokens = outcome.cost_usd, outcome.input_tokens, outcome.output_tokens
    run.save()
    if outcome.ending in pauses.OUTAGES:
        pauses.pause_for_outage(run, outcome.resets_at)
    elif outcome.reply:
        pauses.outage_is_over(run)
    pauses.check_daily_cap()


class Transcript:
    def __init__(self, run: AgentRun) -> None:
        self.run, self.model_has_answered = run, False

    def add(self, step: AgentStep) -> None:
        self.run.steps.create(kind=step.kind, text=visible(scrub(step.text)))
        if not self.model_has_answered and step.kind in (StepKind.SAID, StepKind.TOOL):
            self.model_has_answered = True
            with locked():
                pauses.outage_is_over(self.run)
