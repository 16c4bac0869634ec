"""What the plan, drafts and sprint commands share."""

import textwrap
from argparse import ArgumentTypeError

from forgeweb.forms.sprints import parse_cap
from tickets.core.steps import Step
from tickets.engine import run_inline
from tickets.errors import Refused
from tickets.models import Draft, Installation, Plan


def number(written: str) -> int:
    if not 0 < (value := int(written.strip(" ,").removeprefix("#"))) < 2**31:
        raise ValueError(written)
    return value


def cap(written: str) -> float | None:
    try:
        return None if written.strip().casefold() == "none" else parse_cap(written)
    except Refused as refusal:
        raise ArgumentTypeError(str(refusal).rstrip(".")) from None


def wait_for_drafts(plan: Plan) -> str:
    again = f"forgeweb drafts retry {plan.pk}"
    try:
        run_inline.run_to_the_end(plan.project, Step.PLAN, plan.pk, runs_an_agent=True, again=again)
    except KeyboardInterrupt:
        raise Refused(
            f"{plan} is kept. Go on with `{again}`, or end it: `forgeweb drafts discard {plan.pk}`."
        ) from None
    plan.refresh_from_db()
    if plan.state == Plan.State.FAILED:
        raise Refused(f"The agent made no usable plan. {plan.problem} Try again with `{again}`.")
    return describe_plan(plan)


def describe_plan(plan: Plan) -> str:
    drafts = plan.drafts.select_related("issue").prefetch_related("depends_on")
    return "\n\n".join([f"{plan} for {plan.project}: {plan.title}", *map(_describe_draft, drafts), _next_step(plan)])


def _describe_draft(draft: Draft) -> str:
    needs = ", ".join(str(other.number) for other in draft.depends_on.all())
    lines = [
        f"Goal: {draft.goal}",
        *(f"- {criterion}" for criterion in draft.criteria_list),
        f"Done: {draft.done}",
        *([f"Depends on: draft {needs}"] if needs else []),
    ]
    heading = f"{draft.number}. {draft.title}" + (f" (issue {draft.issue.name})" if draft.issue else "")
    return f"{heading}\n" + textwrap.indent("\n".join(lines), "   ")


def _next_step(plan: Plan) -> str:
    if plan.state == Plan.State.DRAFTED:
        return (
            f"These are drafts. Read them at {Installation.public_url()}{plan.get_absolute_url()}, or here:\n"
            f"  forgeweb drafts accept {plan.pk} --start    opens the issues, and starts them as a sprint\n"
            f"  forgeweb drafts accept {plan.pk}            only opens them\n"
            f"  forgeweb drafts edit {plan.pk} N --help     changes one; `drop` removes it"
        )
    why = plan.problem or run_inline.why_waiting(plan.project, Step.PLAN, plan.pk)
    return f"The plan is {plan.state}. {why}".strip()
