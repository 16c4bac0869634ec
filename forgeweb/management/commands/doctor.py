from typing import Any

from django.core.management.base import CommandError

from forgeweb.health_checks import run_checks
from forgeweb.management.base import ForgeCommand
from tickets.models import Project
from tickets.owner import confinement
from tickets.owner.doctor import Level


class Command(ForgeCommand):
    help = "Check the machine, the agents and each project, with a remedy for each problem."

    def handle(self, **options: Any) -> None:
        errors = 0
        for finding in run_checks():
            first_line = finding.text.partition("\n")[0]  # a command's output may follow, which the page folds
            self.stdout.write(f"{finding.level:8}{finding.subject}: {first_line}")
            errors += finding.level is Level.ERROR
        self.stdout.write("\nConfined on this machine:")
        for row in confinement.table(list(Project.objects.all())):
            self.stdout.write(f"  {row.subject:12}{'yes' if row.is_confined else 'no':5}{row.text}")
        if errors:
            raise CommandError(f"Found {errors} error{'s' if errors > 1 else ''}. The remedies are above.")
