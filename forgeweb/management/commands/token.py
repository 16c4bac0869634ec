from argparse import ArgumentParser
from typing import Any

from django.utils import timezone

from forgeweb import tokens
from forgeweb.management.base import OWNER, ForgeCommand, OneLineParser
from forgeweb.models import ApiToken
from tickets.models.settings.parsers import entries
from tickets.owner import projects


class Command(ForgeCommand):
    help = "Make, list and remove tokens for the API."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True, parser_class=OneLineParser)
        add = verbs.add_parser("add", help="Make a token, and print it this once")
        add.add_argument("name")
        explained = "read, write or approve. Repeat it for each. Without it, read"
        add.add_argument("--scope", action="extend", default=[], type=lambda s: entries(s.lower()), help=explained)
        add.add_argument("--project", help="The only one that it is for")
        verbs.add_parser("list", help="List the tokens")
        verbs.add_parser("remove", help="End a token at once").add_argument("name")

    def handle(self, verb: str, **options: Any) -> None:
        getattr(self, f"do_{verb}")(**options)

    def do_add(self, name: str, scope: list[str], project: str | None, **options: Any) -> None:
        self.stdout.write(tokens.add(name, scope, None if project is None else projects.find(project), OWNER))
        self.stderr.write(f"It may {tokens.find(name).may}. Keep it now, as it is not shown again.", style_func=str)

    def do_list(self, **options: Any) -> None:
        for token in (found := ApiToken.objects.select_related("project")):
            used = f"last used {timezone.localtime(token.used_at):%Y-%m-%d %H:%M}" if token.used_at else "never used"
            self.stdout.write(f"{token}  may {token.may}  {used}")
        if not found:
            self.stdout.write("No tokens. Make one with `forgeweb token add NAME`.")

    def do_remove(self, name: str, **options: Any) -> None:
        tokens.remove(token := tokens.find(name), OWNER)
        self.stdout.write(f"Removed {token}.")
