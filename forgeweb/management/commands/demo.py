from typing import Any

from django.conf import settings

from forgeweb.demo import samples
from forgeweb.management.base import OWNER
from forgeweb.management.commands import serve


class Command(serve.Command):
    """`serve` with the sample projects. forgeweb.cli has already pointed FORGE_HOME at a temporary folder."""

    help = "Serve sample projects from a scratch folder, with a scripted agent. It needs no account."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(
            "This is a demo. Its agent is scripted, no model is called, "
            f"and {settings.FORGE_HOME} is removed when it stops."
        )
        samples.add_all(OWNER)
        super().handle(*args, **options)
