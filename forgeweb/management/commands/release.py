from argparse import ArgumentParser
from typing import Any

from forgeweb.management.base import OWNER, ForgeCommand
from tickets.errors import refusing
from tickets.owner import projects
from tickets.shipping import releases


class Command(ForgeCommand):
    help = "Tag the next semantic version, with notes from Conventional Commits, and publish it on the host."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("number", nargs="?", default="", metavar="version", help="In place of the computed one")
        parser.add_argument("--dry-run", action="store_true", help="Only print the version and the notes")
        parser.add_argument("--unchecked", action="store_true", help="Even if no check has run on the commit")

    def handle(self, project: str, number: str, dry_run: bool, unchecked: bool, **options: Any) -> None:
        found = projects.find(project)
        with refusing():
            release = releases.draft(found, number)
            url = "" if dry_run else releases.cut(found, release, OWNER, unchecked=unchecked)
        self.stdout.write("\n\n".join(filter(None, [release.tag, release.notes, url])))
