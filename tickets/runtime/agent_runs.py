"""One agent run: its allowance, its record and transcript, and the outages that it can meet."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from django import db
from django.conf import settings
from django.utils import timezone

from agents.interface import Agent, AgentStep, Ending, Outcome, Reply, Request, StepKind
from agents.registry import make_agent
from agents.sandbox import Sandbox
from agents.secrets.detection import scrub
from tickets import prompts
from tickets.briefing import files, materials, model_choice, preview, related
from tickets.briefing.materials import Materials
from tickets.core.lifecycle import Budget, Cause
from tickets.core.snapshot import Reach
from tickets.core.text import visible
from tickets.hosts.base import Unavailable
from tickets.models import AgentRun, Attachment, Brief, Project, Ticket, locked
from tickets.runtime import paths
from tickets.runtime.context import Blocked, Interrupted, StepContext
from tickets.runtime.steering import Steering
from tickets.state import pauses, sprint_progress, transitions
from tickets.state.trust import Trust

SETTING_PREFIX = {  # whose agent and model each role uses
    AgentRun.Role.DEVELOP: "dev",
    AgentRun.Role.DOCS: "dev",
    AgentRun.Role.REVIEW: "review",
    AgentRun.Role.TRIAGE: "triage",
    AgentRun.Role.PLAN: "triage",
    AgentRun.Role.RETROSPECT: "triage",
    AgentRun.Role.MEND: "triage",
}
BRIEFED = (AgentRun.Role.DEVELOP, AgentRun.Role.REVIEW)  # the host is asked for their files and links
MOST_USD_TO_MEND = 2  # it may begin unasked
COUNTED = (Ending.REPLIED, Ending.NO_REPLY, Ending.OVER_BUDGET, Ending.TIMED_OUT)


def agents_of(project: Project) -> dict[str, Agent]:
    names = project.agent_names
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
    trust = Trust(context.project, context.host)
    model = model_choice.developers_model(trust, context.ticket) if role == AgentRun.Role.DEVELOP else ""
    state = paths.state_of(context.ticket)
    if role in BRIEFED:
        variables["linked"] = linked = related.linked(trust, context.ticket)
        files.fetch(context.host, context.ticket, linked)
        variables["dependencies"] = related.merged_dependencies(context.ticket)
    given = _materials(context, sandbox, state, list(context.ticket.attachments.defer("content")))
    if role == AgentRun.Role.REVIEW:
        variables["pictures"] = preview.write_pictures(given.folder, context.pull)
    with context.writing():
        ticket = context.ticket
        _check_allowance(context)
        steering = Steering(context.host, ticket, role)
        run = _begin(context, role, model, ticket=ticket, mode=ticket.mode)
        _tell_once(ticket, given.problems)
    variables |= {"ticket": ticket, "notes": steering.for_prompt, "resume": resume}
    request = _request(context, run, reply_type, sandbox, state, given, variables)
    request = replace(request, max_usd=ticket.ticket_usd - ticket.ticket_usd_used, session=session, resume=resume)
    messages = steering.new_messages if role == AgentRun.Role.DEVELOP else None
    request = replace(request, messages=messages, on_step=Transcript(run, steering.mark_read).add)
    outcome = agents_of(context.project)[run.agent].run(request)
    # A model that this ticket alone was given is no reason to pause the others.
    is_wrong_choice = outcome.ending is Ending.UNKNOWN_MODEL and model not in ("", context.project.dev_model)
    with context.writing(even_if_stopped=True):
        _record(run, outcome, may_pause=not is_wrong_choice)
        _charge(context.ticket, outcome)
        notes = steering.given
        if outcome.reply:
            steering.mark_read()
        if outcome.reply and role not in (AgentRun.Role.TRIAGE, AgentRun.Role.DOCS):
            context.ticket.notes.filter(pk__in=[note.pk for note in notes]).update(unread=False)
        if outcome.reply and role == AgentRun.Role.DEVELOP and notes:
            context.ticket.last_note_shown = notes[-1].pk

    if is_wrong_choice:
        _drop_model(context, model)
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
        given = _materials(context, sandbox, state := sandbox.home.parent, [])
        with context.writing():
            run = _begin(context, role, project=context.project)
        request = _request(context, run, reply_type, sandbox, state, given, variables)
        if role == AgentRun.Role.MEND:
            request = replace(request, max_usd=min(request.max_usd, MOST_USD_TO_MEND))
        outcome = agents_of(context.project)[run.agent].run(request)
        with context.writing(even_if_stopped=True):
            _record(run, outcome)
    return outcome


def _begin(context: StepContext, role: AgentRun.Role, model: str = "", **subject: object) -> AgentRun:
    agent, usual = (getattr(context.project, f"{SETTING_PREFIX[role]}_{setting}") for setting in ("agent", "model"))
    return context.job.runs.create(
        worker=settings.FORGE_WORKER, role=role, agent=agent, model=model or usual, **subject
    )


def _drop_model(context: StepContext, model: str) -> NoReturn:
    problem = f"The model {model} is unknown or closed to this account."
    if model in (context.ticket.model, context.project.escalate_model):
        raise Blocked(Cause.REQUEST, f"{problem} Correct the ticket's model or escalate_model, and retry.")
    with context.writing():
        transitions.record(context.ticket, f"{problem} Its label is passed over.")
    raise Interrupted


def _materials(context: StepContext, sandbox: Sandbox, state: Path, attached: list[Attachment]) -> Materials:
    return materials.make(state / "materials", context.project, context.clone, attached, for_writer=sandbox.writable)


def _tell_once(ticket: Ticket, problems: list[str]) -> None:
    for problem in problems:
        if not ticket.events.filter(text=problem).exists():
            transitions.record(ticket, problem)


def _request(
    context: StepContext,
    run: AgentRun,
    reply_type: type[Reply],
    sandbox: Sandbox,
    state: Path,
    given: Materials,
    variables: Mapping[str, object],
) -> Request[Reply]:
    """What it holds is stored, for the run's page."""
    system, for_subagents = prompts.system_prompts(AgentRun.Role(run.role), context.project, given.instructions)
    prompt = prompts.render(f"{run.role}.md", materials=given, lists_skills=run.agent != "claude", **variables)
    stored = {"system": system, "prompt": prompt, "loaded": "\n".join(given.loaded)}
    Brief.objects.create(run=run, **{name: visible(scrub(text)) for name, text in stored.items()})
    return Request(
        system=system,
        prompt=prompt,
        reply_type=reply_type,
        model=run.model,
        sandbox=replace(sandbox, extra_paths=(*sandbox.extra_paths, str(given.folder))),
        state_dir=state / "agent",
        total_seconds=context.project.run_timeout_seconds,
        silence_seconds=context.project.silence_seconds,
        max_usd=context.project.ticket_usd,
        role=run.role,
        on_step=Transcript(run).add,
        should_stop=context.should_stop,
        on_tokens=partial(_note_tokens, run),
        materials=given.folder,
        mcp_servers=given.mcp_servers,
        subagent_system=for_subagents,
        web=context.project.web,
    )


def _note_tokens(run: AgentRun, read: int, written: int) -> None:
    with suppress(db.OperationalError):  # the run's end stores them again
        AgentRun.objects.filter(pk=run.pk).update(input_tokens=read, output_tokens=written)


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


def _record(run: AgentRun, outcome: Outcome[Reply], *, may_pause: bool = True) -> None:
    run.finished_at, run.ending, run.detail = timezone.now(), outcome.ending, visible(scrub(outcome.detail))
    run.cost_usd, run.input_tokens, run.output_tokens = outcome.cost_usd, outcome.input_tokens, outcome.output_tokens
    run.save()
    if outcome.ending in pauses.OUTAGES and may_pause:
        pauses.pause_for_outage(run, outcome.resets_at)
    elif outcome.reply:
        pauses.outage_is_over(run)
    pauses.check_daily_cap()


class Transcript:
    def __init__(self, run: AgentRun, on_first_answer: Callable[[], None] = lambda: None) -> None:
        self.run, self.on_first_answer, self.model_has_answered = run, on_first_answer, False

    def add(self, step: AgentStep) -> None:
        self.run.steps.create(kind=step.kind, text=visible(scrub(step.text)))
        if not self.model_has_answered and step.kind in (StepKind.SAID, StepKind.TOOL):
            self.model_has_answered = True
            with locked():
                pauses.outage_is_over(self.run)
                self.on_first_answer()
