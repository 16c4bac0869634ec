from typing import Any

from forgeweb import signin
from forgeweb.management.base import ForgeCommand


class Command(ForgeCommand):
    help = "Print a sign-in link that works once."

    def handle(self, **options: Any) -> None:
        self.stdout.write(signin.link_for_terminal())
