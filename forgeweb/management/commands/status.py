import json
from argparse import ArgumentParser
from typing import Any

from forgeweb.display.tickets import spend_of, with_facts, without_trains
from forgeweb.management.base import ForgeCommand
from tickets.core.lifecycle import AWAIT_A_REPLY, FINISHED
from tickets.core.text import one_line
from tickets.core.wording import MODES, plainly, status_words
from tickets.models import Pause, Project, Ticket, Worker
from tickets.owner import overview

FINISHED_SHOWN = 10
BEFORE_OUTPUT = "\n\n"
COLUMNS = ("project", "kind", "number", "title", "status", "cause", "mode", "reason", "spend_usd")


class Command(ForgeCommand):
    help = "Show each ticket, and what it is waiting for."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", dest="as_json", help="Print every ticket as JSON")

    def handle(self, as_json: bool, **options: Any) -> None:
        if as_json:
            self.stdout.write(json.dumps(overview.as_json()))
            return
        if not any(worker.is_ticking for worker in Worker.objects.all()):
            self.stdout.write("Forge is not running. Start it with `forgeweb serve`.")
        for pause in Pause.objects.all():
            until = f" Until {pause.until.astimezone():%a %H:%M}." if pause.until else ""
            first_line = pause.reason.partition("\n")[0]  # a command's output may follow, which the Inbox folds
            self.stdout.write(f"{first_line}{until}")
        for project in Project.objects.exclude(problem=""):
            self.stdout.write(f"{project}: {project.problem}")
        for project in Project.objects.exclude(train_obstacle=""):
            if project.is_without_trains:
                self.stdout.write(project.train_obstacle)
        tickets = with_facts(Ticket.objects.prefetch_related("project").only(*COLUMNS))
        finished = without_trains(tickets).filter(status__in=FINISHED).order_by("-changed_at")[:FINISHED_SHOWN]
        shown = [*tickets.exclude(status__in=FINISHED).order_by("project__name", "number"), *finished]
        for ticket in shown:
            mode = f" ({MODES[ticket.mode]})" if ticket.mode in MODES else ""
            mode = f" ({ticket.cause})" if ticket.cause in AWAIT_A_REPLY else mode
            self.stdout.write(f"{ticket}  {status_words(ticket.status)}{mode}  {spend_of(ticket)}  {ticket.title}")
            self.stdout.write(f"    {one_line(plainly(ticket.reason).partition(BEFORE_OUTPUT)[0], 300)}")
        if not shown:
            self.stdout.write("No tickets. Label an issue, or write one with `forgeweb ticket add`.")
