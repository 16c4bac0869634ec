"""Renders the prompt templates in this folder."""

from pathlib import Path

from django.template import Context, Engine

from agents.git.clone import Clone
from agents.secrets.redaction import redact
from tickets.core.text import shorten
from tickets.models import AgentRun, Lesson, Project

LONGEST_INSTRUCTIONS = 60_000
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


def system_prompt(role: AgentRun.Role, project: Project, clone: Clone) -> str:
    """The role's rules, the project's instructions as the base branch has them, and what the owner has added."""
    base = clone.tip(project.base)
    found = [text for name in ("CLAUDE.md", "AGENTS.md") if base and (text := clone.read(base, name))]
    instructions = shorten("\n\n".join(dict.fromkeys(found)), LONGEST_INSTRUCTIONS)
    rules = getattr(project, RULES_SETTING[role]) if role in RULES_SETTING else ""
    return render(
        f"{role}_rules.md",
        project=project,
        instructions=instructions,
        context=project.context,
        lessons=Lesson.accepted_for(project),
        rules=rules,
    )
