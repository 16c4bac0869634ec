from argparse import ArgumentParser
from typing import Any

from forgeweb.management.base import OWNER, ForgeCommand
from tickets.owner import bootstrap, projects
from tickets.shipping.bootstrap import planning
from tickets.shipping.bootstrap.changes import BRANCH, Follow


class Command(ForgeCommand):
    help = "Set a repository up with labels, CI, dependency updates, releases and protection."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--apply", action="store_true", help="Do it. Without this, the plan is only shown")
        parser.add_argument(
            "--develop", action="store_true", help="Work on `develop`, and promote to the default branch"
        )

    def handle(self, *, apply: bool, develop: bool, **options: Any) -> None:
        project = projects.find(options["project"])
        plan = bootstrap.apply(project, OWNER, develop=develop) if apply else planning.plan(project, develop=develop)
        for item in plan.items:
            self.stdout.write(f"{'done' if apply and item.change else item.state:<9} {item.text}")
        if not plan.changes:
            self.stdout.write(f"Nothing to change in {project}.")
        elif not apply:
            again = f"forgeweb bootstrap {project}{' --develop' * develop} --apply"
            self.stdout.write(f"Nothing was changed. To do it: {again}")
        elif any(isinstance(change, Follow) for change in plan.changes):
            self.stdout.write(f"The pull request: {project.pulls.filter(branch=BRANCH).latest('pk').url}")
