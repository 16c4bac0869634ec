"""Which model develops a ticket."""

import re

from agents.interface import Ending
from tickets.core.lifecycle import Budget, budget_for
from tickets.models import Ticket
from tickets.state.trust import Trust

NAME = r"\w[\w.:/@\[\]-]{0,99}"
LABEL = re.compile(rf"(?i)model\s*::?\s*({NAME})")


def developers_model(trust: Trust, ticket: Ticket) -> str:
    project, budget = ticket.project, budget_for(ticket.armed_repair)
    if project.escalate_model and budget in (Budget.ATTEMPTS, Budget.ROUNDS) and ticket.is_spent(budget):
        return project.escalate_model  # this try was the last to be paid for
    return ticket.model or _by_label(trust, ticket) or project.dev_model


def _by_label(trust: Trust, ticket: Ticket) -> str:
    """A label such as `model: User` may be about the code, so a name that proved unknown is passed over."""
    for found in filter(None, (LABEL.fullmatch(label.strip()) for label in ticket.label_names)):
        name = found[1].lower() if found[1].isalpha() else found[1]  # an alias, such as Opus
        if ticket.runs.filter(model=name, ending=Ending.UNKNOWN_MODEL).exists():
            continue
        if (labelling := trust.host.labelling(ticket.number, found.string)) and labelling.actor in trust:
            return name
    return ""
