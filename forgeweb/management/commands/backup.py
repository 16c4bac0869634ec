from argparse import ArgumentParser
from typing import Any

from forgeweb.backup import archive
from forgeweb.management.base import ForgeCommand
from tickets.errors import Refused


class Command(ForgeCommand):
    help = "Write the database, the keys and all unmerged work to one file, and print its path. Forge may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", metavar="FILE", help="A file or a folder; by default FORGE_HOME/backups")

    def handle(self, file: str | None, **options: Any) -> None:
        try:
            archive.write(path := archive.destination(file))
        except OSError as error:
            raise Refused(f"No backup was written: {error}. Check the path and the disk.") from error
        self.stdout.write(str(path))
