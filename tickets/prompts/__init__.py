"""Renders the prompt templates in this folder."""

from collections.abc import Sequence
from pathlib import Path

from django.template import Context, Engine

from agents.guidance.instructions import Document
from agents.secrets.redaction import redact
from tickets.models import AgentRun, Lesson, Project

LESSONS_IN_ALL = 4000  # characters in a project's accepted lessons; one that would exceed this cannot be accepted
RULES_SETTING = {
    AgentRun.Role.DEVELOP: "dev_rules",
    AgentRun.Role.REVIEW: "review_rules",
    AgentRun.Role.TRIAGE: "triage_rules",
    AgentRun.Role.DOCS: "docs_rules",
    AgentRun.Role.PLAN: "plan_rules",
}
_engine = Engine(dirs=[str(Path(__file__).parent)], autoescape=False)


def render(name: str, **context: object) -> str:
    return redact(_engine.get_template(name).render(Context(context, autoescape=False, use_l10n=False))).strip()


def system_prompts(
    role: AgentRun.Role, project: Project, instructions: Sequence[tuple[str, Document]]
) -> tuple[str, str]:
    """The agent's, and its subagents', which lacks the role's own rules. Each instruction comes with its folder."""
    shown = {
        "project": project,
        "instructions": instructions,
        "context": project.context,
        "lessons": Lesson.accepted_for(project),
        "rules": getattr(project, RULES_SETTING[role]) if role in RULES_SETTING else "",
    }
    return render(f"{role}_rules.md", **shown), render("_instructions.md", **shown)
