from argparse import ArgumentParser
from typing import Any

from forgeweb.management.base import OWNER, ForgeCommand
from tickets.owner import actions, projects


class Command(ForgeCommand):
    help = "Start no agent, and push and merge nothing, until `resume`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project", nargs="?", help="Only this project")

    def handle(self, project: str | None, **options: Any) -> None:
        actions.pause(projects.find(project) if project else None, OWNER)
        self.stdout.write(f"{project or 'Forge'} is paused.")
