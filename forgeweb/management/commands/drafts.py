import re
from argparse import ArgumentParser
from typing import Any

from forgeweb.management.base import OWNER, ForgeCommand, OneLineParser
from forgeweb.management.planning import cap, describe_plan, number, wait_for_drafts
from tickets.core.steps import Step
from tickets.engine import run_inline
from tickets.errors import Refused
from tickets.models import Plan
from tickets.owner import plans, projects

VERBS = {
    "show": "Print a plan's drafts",
    "edit": "Change parts of one draft",
    "drop": "Remove one draft",
    "accept": "Open the drafts as issues, once",
    "discard": "Throw a plan away",
    "retry": "Plan again after a failure or a pause",
}


def numbers(written: str) -> list[int]:
    return [number(word) for word in re.findall(r"[^,\s]+", written) if word.casefold() != "none"]


class Command(ForgeCommand):
    help = "Read, edit and accept the drafts that `plan` made."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True, parser_class=OneLineParser)
        verbs.add_parser("list", help="List the plans that are not accepted yet").add_argument("project", nargs="?")
        parsers = {name: verbs.add_parser(name, help=description) for name, description in VERBS.items()}
        for name, verb in parsers.items():
            verb.add_argument("plan", type=number, help="The plan's number")
            if name in ("edit", "drop"):
                verb.add_argument("draft", type=number, help="The draft's number in it")
        edit, accept = parsers["edit"], parsers["accept"]
        edit.add_argument("--title")
        edit.add_argument("--goal")
        edit.add_argument("--criterion", action="append", help="Once for each. They replace the draft's")
        edit.add_argument("--done", help="The definition of done")
        edit.add_argument("--depends-on", type=numbers, metavar="N,N", help="Drafts' numbers, or none")
        accept.add_argument("--start", action="store_true", help="Also start them as a sprint")
        accept.add_argument("--name", default="", help="The sprint's, in place of the plan's")
        accept.add_argument("--cap", type=cap, metavar="USD", help="The most that the sprint may spend")

    def handle(self, verb: str, **options: Any) -> None:
        if verb == "list":
            self.stdout.write(_list_plans(options["project"]))
            return
        if not (plan := Plan.objects.filter(pk=options["plan"]).first()):
            raise Refused(f"There is no plan {options['plan']}. `forgeweb drafts list` shows them.")
        match verb:
            case "accept":
                self.stdout.write(_accept(plan, options["start"], options["name"], options["cap"]))
                return
            case "retry":
                plans.retry(plan, OWNER)
                wait_for_drafts(plan)
            case "edit":
                _edit(plan, options)
            case "drop":
                plans.drop(plan, options["draft"])
            case "discard":
                plans.discard(plan)
        plan.refresh_from_db()
        self.stdout.write(f"{plan} is discarded." if verb == "discard" else describe_plan(plan))


def _list_plans(project: str | None) -> str:
    waiting = (projects.find(project).plans if project else Plan.objects).filter(state__in=plans.OPEN)
    lines = [f"{plan.pk:>4}  {plan.project}  {plan.state:<9}  {plan.title}" for plan in waiting]
    return "\n".join(lines) or "No plan is waiting. Make one with `forgeweb plan PROJECT SPEC`."


def _edit(plan: Plan, options: dict[str, Any]) -> None:
    options["criteria"] = options["criterion"] and "\n".join(options["criterion"])
    text = {part: options[part] for part in ("title", "goal", "criteria", "done") if options[part] is not None}
    if not text and options["depends_on"] is None:
        raise Refused("Nothing was changed. Give --title, --goal, --criterion, --done or --depends-on.")
    plans.edit(plan, options["draft"], options["depends_on"], **text)


def _accept(plan: Plan, start: bool, name: str, cap: float | None) -> str:
    if not start and (name or cap is not None):
        raise Refused("--name and --cap belong to a sprint. Add --start.")
    plans.accept(plan, OWNER, start=start, name=name, cap_usd=cap)
    again = f"forgeweb drafts accept {plan.pk}"
    run_inline.run_to_the_end(plan.project, Step.PLAN, plan.pk, runs_an_agent=False, again=again)
    plan.refresh_from_db()
    issues = plan.project.issues.filter(opened_for_draft__plan=plan).order_by("number")
    how = f"forgeweb sprint start {plan.project} NAME {' '.join(issue.key for issue in issues)}"
    ending = f"They were started as the sprint “{plan.sprint}”." if plan.sprint else f"To start them: {how}"
    return "\n".join([*(f"{issue.name} {issue.title}" for issue in issues), ending])
