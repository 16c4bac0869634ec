"""A plan's drafts: checking what the model proposed, their order, and their text as issues."""

import re
from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter

from agents.replies import PlannedTicket, PlanReply
from agents.secrets.detection import scrub
from tickets.core.text import LONGEST_TITLE, inert, one_line, under_headings, visible, without_bullet
from tickets.errors import Refused
from tickets.models import Draft, Plan

MOST_DRAFTS = 30
LONGEST_DRAFT = 20_000
DEPENDENCY = re.compile(r"(?is)\b(?:depends?[\W_]+(?:up)?on|blocked[\W_]+by)(?![a-z]).*")


def in_order(dependencies: Mapping[int, Collection[int]]) -> list[int]:
    """The drafts' numbers, each after those that it depends on, and otherwise lowest first."""
    for number, needed in dependencies.items():
        if missing := sorted(set(needed) - set(dependencies)):
            raise Refused(f"Draft {number} depends on draft {missing[0]}, which does not exist.")
    sorter, ready, order = TopologicalSorter(dependencies), set[int](), []
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " → ".join(map(str, reversed(error.args[1])))
        raise Refused(f"These drafts would wait for each other for ever: {cycle}. Remove one dependency.") from None
    while ready := ready | set(sorter.get_ready()):
        order.append(min(ready))
        ready.remove(order[-1])
        sorter.done(order[-1])
    return order


def dependencies_of(plan: Plan) -> dict[int, list[int]]:
    drafts = plan.drafts.prefetch_related("depends_on")
    return {draft.number: [other.number for other in draft.depends_on.all()] for draft in drafts}


def clean(draft: Draft) -> None:
    """Cleans the draft's text in place, and refuses a draft that lacks a part or is too long."""
    draft.title = one_line(draft.title, LONGEST_DRAFT)
    draft.goal, draft.done = visible(draft.goal).strip(), visible(draft.done).strip()
    criteria = (without_bullet(line) for line in visible(draft.criteria).split("\n"))
    draft.criteria = "\n".join(filter(None, criteria))
    parts = {"title": draft.title, "goal": draft.goal, "criteria": draft.criteria, "definition of done": draft.done}
    for name, text in parts.items():
        if not text:
            raise Refused(f"{draft} has no {name}. It needs a title, a goal, criteria and a definition of done.")
    if len(draft.title) > LONGEST_TITLE:
        raise Refused(f"The title of draft {draft.number} is longer than {LONGEST_TITLE} characters. Shorten it.")
    if sum(map(len, parts.values())) > LONGEST_DRAFT:
        raise Refused(f"{draft} is longer than {LONGEST_DRAFT:,} characters. Shorten it.")


def save_all(plan: Plan, reply: PlanReply) -> None:
    """Stores the model's tickets as drafts, or refuses them all and says why."""
    if not 0 < len(reply.tickets) <= MOST_DRAFTS:
        raise Refused(f"It has {len(reply.tickets)} tickets, and a plan has from 1 to {MOST_DRAFTS}.")
    planned = {ticket.number: ticket for ticket in reply.tickets}
    if len(planned) < len(reply.tickets):
        raise Refused("Two of its tickets have the same number.")
    order = in_order({number: ticket.depends_on for number, ticket in planned.items()})
    drafts = {number: _draft(plan, place, planned[number]) for place, number in enumerate(order, 1)}
    for number, draft in drafts.items():
        draft.save()
        draft.depends_on.set(drafts[other] for other in planned[number].depends_on)


def _draft(plan: Plan, number: int, ticket: PlannedTicket) -> Draft:
    real = set(re.findall(r"#(\d+)", plan.specification))

    def unlink_numbers(sentence: re.Match[str]) -> str:
        """A model that writes "depends on #2" means its own second ticket, and not the issue."""
        return re.sub(r"#(\d+)\b", lambda found: found[0] if found[1] in real else f"no. {found[1]}", sentence[0])

    criteria = "\n".join(one_line(criterion, LONGEST_DRAFT) for criterion in ticket.criteria)
    parts = {"title": ticket.title, "goal": ticket.goal, "criteria": criteria, "done": ticket.done}
    safe = {name: DEPENDENCY.sub(unlink_numbers, scrub(visible(text))) for name, text in parts.items()}
    clean(draft := Draft(plan=plan, number=number, **safe))
    return draft


def body_of(draft: Draft) -> str:
    """The issue's text. Its dependencies, which are issues by now, come first, where no stray markup can hide them."""
    numbers = draft.depends_on.order_by("issue__number").values_list("issue__number", flat=True)
    criteria = "\n".join(f"- {criterion}" for criterion in draft.criteria_list)
    sections = {"Goal": draft.goal, "Acceptance criteria": criteria, "Definition of done": draft.done}
    text = under_headings({heading: inert(scrub(part)) for heading, part in sections.items()})
    return "".join(f"Depends on #{number}\n\n" for number in numbers) + text
