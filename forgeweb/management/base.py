"""What Forge's commands share: a database that is ready, and errors in one line."""

import sys
from pathlib import Path
from typing import Any, NoReturn

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError

from agents.git.runner import GitError
from agents.secrets.redaction import redact
from forgeweb.management import schema
from tickets.errors import Refused

OWNER = "owner"


class OneLineParser(CommandParser):
    def error(self, message: str) -> NoReturn:
        if not self.called_from_command_line:
            super().error(message)
        self.exit(2, f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.\n")


class AnyOrderParser(OneLineParser):
    """Takes words that follow an option too, as in `project set app --gate X merge=auto`."""

    _is_parsing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._is_parsing:  # argparse's intermixed parsing calls this method for each of its two passes
            return super().parse_known_args(args, namespace)
        self._is_parsing = True
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._is_parsing = False


class ForgeCommand(BaseCommand):
    requires_system_checks = ()
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--no-color",
        "--force-color",
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand.replace("_", "-"), **kwargs)
        parser.__class__ = OneLineParser  # Django has no hook for choosing the parser's class
        return parser

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            self.prepare()
            return super().execute(*args, **options)
        except (Refused, GitError) as error:
            raise CommandError(" ".join(redact(str(error)).split())) from error
        except DatabaseError as error:
            detail = " ".join(str(error).split())
            raise CommandError(f"The database cannot be used: {detail}. Check DATABASE_URL and the disk.") from error
        except BrokenPipeError:  # as in `forgeweb status | head`
            sys.exit(1)

    def prepare(self) -> None:
        schema.migrate_if_needed()


def read_text(name: str | None) -> str:
    """Reads a UTF-8 file, or standard input for `-`. With no name, it returns an empty string."""
    if not name:
        return ""
    try:
        return (sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()).decode("utf-8-sig")
    except OSError as error:
        raise Refused(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise Refused(f"{name} is not UTF-8 text. Save it as UTF-8.") from error
