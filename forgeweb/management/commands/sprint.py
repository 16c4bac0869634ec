from argparse import ArgumentParser
from typing import Any

from forgeweb.management.base import OWNER, ForgeCommand, OneLineParser
from forgeweb.management.planning import cap, number
from tickets.core.lifecycle import ACTIVE, Status
from tickets.core.steps import Step
from tickets.core.text import one_line
from tickets.core.wording import plainly
from tickets.engine import run_inline
from tickets.models import Lesson, Sprint
from tickets.owner import projects, sprints
from tickets.sprints import facts
from tickets.state import sprint_progress


class Command(ForgeCommand):
    help = "Start a set of tickets as a sprint, follow it, cap it or end it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True, parser_class=OneLineParser)
        verbs.add_parser("list", help="List sprints").add_argument("project", nargs="?")
        start = verbs.add_parser("start", help="Start tickets, a milestone or a GitHub iteration")
        show = verbs.add_parser("show", help="Print its progress, or its retrospective")
        limit = verbs.add_parser("cap", help="Change the most that it may spend")
        end = verbs.add_parser("end", help="End it now. Tickets that have not begun return to the backlog")
        for verb in (start, show, limit, end):
            verb.add_argument("project")
        start.add_argument("name", nargs="?", default="", help="By default the milestone's or the iteration's")
        start.add_argument("numbers", nargs="*", type=number, metavar="N")
        start.add_argument("--milestone", default="", metavar="TITLE")
        start.add_argument("--iteration", default="", metavar="TITLE", help="Or current")
        start.add_argument("--cap", type=cap, metavar="USD")
        show.add_argument("name", nargs="?", default="", help="By default the latest")
        limit.add_argument("name")
        limit.add_argument("cap", type=cap, metavar="USD", help="Or none")
        end.add_argument("name")

    def handle(self, verb: str, **options: Any) -> None:
        if verb == "list":
            listed = projects.find(options["project"]).sprints if options["project"] else Sprint.objects
            self.stdout.write("\n".join(map(_summary, listed.all())) or "There is no sprint yet.")
            return
        project, name = projects.find(options["project"]), options["name"]
        if verb == "start":
            source = {key: options[key] for key in ("numbers", "milestone", "iteration")}
            sprint = sprints.start(project, name, OWNER, cap_usd=options["cap"], **source)
        else:
            sprint = sprints.find(project, name)
        if verb == "cap":
            sprints.set_cap(sprint, options["cap"], OWNER)
        elif verb == "end":
            sprints.end(sprint, OWNER)
        sprint.refresh_from_db()
        left_out = sprints.why_left_out(sprint.left_out.order_by("number"))
        unpriced = " and ".join(project.unpriced_agents) if sprint.cap_usd and not sprint.ended_at else ""
        uncapped = unpriced and f"The {unpriced} agent reports no cost, so the cap cannot stop it."
        parts = [_summary(sprint), left_out, uncapped, *(_details(sprint) if verb == "show" else [])]
        self.stdout.write("\n\n".join(filter(None, [*parts, _retrospective(sprint)])))


def _summary(sprint: Sprint) -> str:
    state = "has ended" if sprint.ended_at else "is at its cap" if sprint.capped_at else "is running"
    merged = f"{sprint.tickets.filter(status=Status.MERGED).count()} of {sprint.tickets.count()} merged"
    spend = f"{sprint_progress.runs_of(sprint).spend()}" + (f" of ${sprint.cap_usd:,.2f}" if sprint.cap_usd else "")
    return f"{sprint.project}: “{sprint}” {state}, {merged}, {spend}."


def _details(sprint: Sprint) -> list[str]:
    active = () if sprint.ended_at else sprint.tickets.filter(status__in=ACTIVE).order_by("number")
    waits = "\n".join(f"{ticket.name}: {one_line(plainly(ticket.reason))}" for ticket in active)
    lessons = "\n".join(f"{lesson.pk:>4}  {lesson}" for lesson in sprint.lessons.filter(state=Lesson.State.SUGGESTED))
    suggested = lessons and f"A model suggests these. `forgeweb lesson accept N` keeps one.\n{lessons}"
    return [sprint.facts or facts.report(sprint), waits, suggested]


def _retrospective(sprint: Sprint) -> str:
    if sprint.issue:
        return f"Its retrospective is issue {sprint.issue.name}. {sprint.issue.url}".strip()
    why = run_inline.why_waiting(sprint.project, Step.RETROSPECT, sprint.pk)
    return f"`serve` will open its retrospective. {why}".strip() if sprint.ended_at else ""
