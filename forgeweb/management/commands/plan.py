from argparse import ArgumentParser
from typing import Any

from forgeweb.management.base import OWNER, ForgeCommand, read_text
from forgeweb.management.planning import wait_for_drafts
from tickets.owner import plans, projects


class Command(ForgeCommand):
    help = "Have an agent split a specification into draft tickets. `drafts` edits and accepts them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("spec", help="A UTF-8 file, or - for standard input")

    def handle(self, project: str, spec: str, **options: Any) -> None:
        plan = plans.ask(projects.find(project), read_text(spec), OWNER)
        self.stdout.write("An agent is reading the specification and the code. This can take some minutes.\n\n")
        self.stdout.flush()
        self.stdout.write(wait_for_drafts(plan))
