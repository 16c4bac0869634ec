from argparse import ArgumentParser
from typing import Any

from forgeweb.management.base import OWNER, ForgeCommand
from tickets.models import Pause
from tickets.owner import actions, projects


class Command(ForgeCommand):
    help = "Lift pauses, whatever caused them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project", nargs="?", help="Only this project")

    def handle(self, project: str | None, **options: Any) -> None:
        actions.resume(projects.find(project) if project else None, OWNER)
        if general := Pause.objects.filter(project=None).first():
            self.stdout.write(f"{general.reason} That holds every project: `forgeweb resume` lifts it.")
        else:
            self.stdout.write(f"{project or 'Forge'} is resumed.")
