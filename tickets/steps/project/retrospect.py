"""Opens a sprint's retrospective: facts, then a model's suggestions. For a running sprint, see stalled_sprints."""

from django.utils import timezone

from agents.interface import Ending
from agents.replies import RetrospectReply
from agents.secrets.detection import scrub
from tickets.core.text import LONGEST_TITLE, one_line, shorten, under_headings
from tickets.hosts.base import PullState
from tickets.models import AgentRun, Event, Installation, Review, Sprint, Ticket
from tickets.owner import sprints
from tickets.runtime import agent_runs
from tickets.runtime.context import StepContext
from tickets.sprints import facts, issues, vault
from tickets.state import outbox, sprint_progress
from tickets.steps.project import stalled_sprints

MOST_TRIES = 2
MOST_SUGGESTIONS = 5
MOST_REVIEWS = 30
LONGEST_FACTS = 50_000


def retrospect(context: StepContext) -> None:
    vault.remember_secrets_of(context.project)
    with context.writing():
        sprint = context.project.sprints.get(pk=context.step_request.subject)
        if not sprint.ended_at:
            stalled_sprints.end_or_free_slots(sprint)
            return
        sprint.facts = sprint.facts or shorten(scrub(facts.report(sprint)), LONGEST_FACTS)
        sprint.save()
    while not sprint.advised:
        _ask_for_suggestions(context, sprint)
    issues.open_once(context, sprint, outbox.postable(f"Retrospective: {sprint}", LONGEST_TITLE), _body(sprint))
    _announce(context, sprint)
    _write_note(sprint)


def _ask_for_suggestions(context: StepContext, sprint: Sprint) -> None:
    """Stores a model's suggestions as lessons. However its run ends, the retrospective still opens."""
    reply, problem, may_retry = None, sprint.problem or "Its run failed.", sprint.tries < MOST_TRIES
    if may_retry:
        base = context.fetch()[0]
        with context.writing():
            sprint.tries += 1
            sprint.save()
        rejections = Review.objects.filter(pull__ticket__sprints=sprint, created_at__gte=sprint.started_at)
        shown = {"sprint": sprint, "reviews": rejections.exclude(findings="")[:MOST_REVIEWS], "most": MOST_SUGGESTIONS}
        outcome = agent_runs.ask_about_project(context, AgentRun.Role.RETROSPECT, RetrospectReply, base, **shown)
        reply, problem = outcome.reply, outcome.detail
        may_retry = outcome.ending in (Ending.NO_REPLY, Ending.OVERLOADED, Ending.STOPPED)
    with context.writing(even_if_stopped=bool(reply)):
        sprint.advised, sprint.problem = not may_retry, one_line(scrub(problem), 500)
        sprint.save()
        texts = (one_line(scrub(text), sprints.LONGEST_LESSON) for text in (reply.suggestions if reply else ()))
        for text in list(dict.fromkeys(filter(None, texts)))[:MOST_SUGGESTIONS]:
            sprint.lessons.create(text=text)


def _suggestions(sprint: Sprint) -> str:
    if not (lessons := sprint.lessons.all()):
        return f"There are none: the model gave no reply. {sprint.problem}" if sprint.problem else "It had none."
    listed = "\n".join(f"- {lesson.text}" for lesson in lessons)
    page = f"{Installation.public_url()}{sprint.get_absolute_url()}"
    return f"A model wrote these, and they may be wrong. No agent sees one until you accept it at {page}\n\n{listed}"


def _body(sprint: Sprint) -> str:
    computed = outbox.postable(sprint.facts, LONGEST_FACTS)
    advice = outbox.postable(_suggestions(sprint))
    return f"## Facts\n\nComputed from Forge's events.\n\n{computed}\n\n## A model's suggestions\n\n{advice}"


def _announce(context: StepContext, sprint: Sprint) -> None:
    with context.writing():
        if not context.project.events.filter(kind=Event.Kind.LOOKED_BACK, page=sprint.get_absolute_url()).exists():
            Ticket.objects.filter(pk=sprint.issue_id or 0).update(reason=sprint_progress.NOT_WORK)
            summary = sprint.facts.partition("\n### ")[0].strip()
            sprint_progress.record(
                sprint, f"The retrospective of “{sprint}” is ready.\n{summary}", kind=Event.Kind.LOOKED_BACK
            )


def _write_note(sprint: Sprint) -> None:
    merges = sprint.project.pulls.filter(ticket__sprints=sprint, state=PullState.MERGED).order_by("merged_at")
    sections = {
        "Facts": vault.as_text(sprint.facts),
        "A model's suggestions": vault.as_text(_suggestions(sprint)),
        "Merges": "\n".join(f"- {vault.link(pull)}" for pull in merges) or "None.",
    }
    properties = {"ended": timezone.localtime(sprint.ended_at).date().isoformat(), "tags": ["forge/sprint"]}
    vault.write(sprint.project, vault.name_of(sprint), f"Sprint: {sprint}", properties, under_headings(sections))
