from argparse import ArgumentParser
from typing import Any

from forgeweb.management.base import OWNER, ForgeCommand, OneLineParser, read_text
from tickets.core.wording import status_words
from tickets.errors import NothingToDo
from tickets.models import Preferences, Schedule
from tickets.owner import projects, schedules


class Command(ForgeCommand):
    help = "Have a ticket filed at set times."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True, parser_class=OneLineParser)
        add = verbs.add_parser("add", help="Add a schedule")
        run = verbs.add_parser("run", help="File its ticket now, unless its last one is unfinished")
        for verb in (add, run, verbs.add_parser("remove", help="Remove a schedule. Its tickets stay")):
            verb.add_argument("project")
            verb.add_argument("name")
        add.add_argument("--cron", required=True, metavar="EXPR", help="In your time zone, such as '0 9 * * 1'")
        add.add_argument("--title", required=True)
        add.add_argument("--body-file", metavar="F", help="A UTF-8 file, or - for standard input. It is read now")
        add.add_argument("--label", action="append", default=[])
        verbs.add_parser("list", help="List the schedules").add_argument("project", nargs="?")

    def handle(self, verb: str, **options: Any) -> None:
        getattr(self, f"do_{verb}")(**options)

    def do_add(self, project: str, name: str, cron: str, title: str, label: list[str], **options: Any) -> None:
        body = read_text(options["body_file"])
        self.stdout.write(
            f"Added {_line(schedules.add(projects.find(project), name, cron, title, body, OWNER, label))}"
        )

    def do_list(self, project: str | None, **options: Any) -> None:
        found = projects.find(project).schedules.all() if project else Schedule.objects.all()
        self.stdout.write("\n".join(map(_line, found)) or "No schedules. Add one with `forgeweb schedule add`.")

    def do_run(self, project: str, name: str, **options: Any) -> None:
        try:
            self.stdout.write(f"Filed {schedules.run(schedules.find(projects.find(project), name), OWNER)}.")
        except NothingToDo as why:
            self.stdout.write(str(why))

    def do_remove(self, project: str, name: str, **options: Any) -> None:
        schedules.remove(schedule := schedules.find(projects.find(project), name), OWNER)
        self.stdout.write(f"Removed {schedule}.")


def _line(schedule: Schedule) -> str:
    zone, last = Preferences.load().clock_zone, (filing := schedule.last_filing) and filing.issue
    when = f"{schedule.in_words} ({schedule.cron}), next {schedule.next_in(zone):%Y-%m-%d %H:%M} {zone}"
    ended = f"  last {last.name}, {status_words(last.status)}" if last else ""
    return f"{schedule.project}  {schedule}  {when}  {schedule.title}{ended}"
