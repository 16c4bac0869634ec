from argparse import ArgumentParser
from typing import Any

from forgeweb.management.base import OWNER, ForgeCommand
from tickets.errors import refusing
from tickets.owner import projects
from tickets.shipping import promotions


class Command(ForgeCommand):
    help = "Open the pull request from the base to promote_to. It merges on green."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")

    def handle(self, project: str, **options: Any) -> None:
        with refusing():
            ticket = promotions.promote(projects.find(project), OWNER)
        self.stdout.write(f"{ticket} merges on green. {ticket.pulls.get().url}".strip())
