"""Renders the prompt templates in this folder."""

from pathlib import Path

from django.template import Context, Engine

from agents.clone import Clone
from agents.redaction import redact
from tickets.core.text import shorten

LONGEST_INSTRUCTIONS = 60_000
_engine = Engine(dirs=[str(Path(__file__).parent)], autoescape=False)


def render(name: str, **context: object) -> str:
    return redact(_engine.get_template(name).render(Context(context, autoescape=False, use_l10n=False))).strip()


def system_prompt(role: str, clone: Clone, base: str) -> str:
    """The role's rules, and the project's instructions as the base branch has them."""
    found = [text for name in ("CLAUDE.md", "AGENTS.md") if base and (text := clone.read(base, name))]
    instructions = shorten("\n\n".join(dict.fromkeys(found)), LONGEST_INSTRUCTIONS)
    return render(f"{role}_rules.md", instructions=instructions)
