"""The kinds of setting. Each is a model field that also knows how its value is typed and shown."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.expressions import Combinable

from tickets.models.fields import EncryptedField, lines
from tickets.models.settings import parsers

T = TypeVar("T")

if TYPE_CHECKING:
    from tickets.models.project import Project

    class TypedField(models.Field[T | Combinable, T]): ...

else:

    class TypedField(models.Field, Generic[T]):
        """Django's Field takes type arguments only in its stubs."""


class Setting(TypedField[T]):
    """Makes a model field a setting. It takes the field's own options, and these:

    parser: turns typed text into the stored text, or raises ValidationError. It is not called for empty text.
    cli_help: what `--help` says of a setting that has no `help_text`, because the page shows no hint for it.
    checked_on_host: whether a change makes Forge check the project against its host again.
    """

    section = ""  # the title on the settings page, taken from the group that declares the field

    def __init__(
        self,
        *args: Any,
        parser: Callable[[str], str] | None = None,
        cli_help: str = "",
        checked_on_host: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(*args, **options)
        self.parser = parser
        self.cli_help = cli_help or str(self.help_text)
        self.checked_on_host = checked_on_host

    def contribute_to_class(self, cls: type[models.Model], name: str, private_only: bool = False) -> None:
        super().contribute_to_class(cls, name, private_only)
        # Django calls this for the group, and then on a copy of the field for each model that inherits it.
        self.section = self.section or getattr(cls, "settings_section", "")

    def deconstruct(self) -> tuple[str, str, Sequence[Any], dict[str, Any]]:
        """Migrations get the plain field under this one, so that they never import parsing code."""
        name, _, args, options = super().deconstruct()
        plain = next(c for c in type(self).__mro__ if issubclass(c, models.Field) and not issubclass(c, TypedField))
        return name, plain().deconstruct()[1], args, options

    def normalise(self, text: str) -> str:
        """Typed text as the form field expects it."""
        return text

    def parse(self, value: Any, project: "Project") -> Any:
        """What to store for a value that the form field has accepted, and that is not empty."""
        return self.parser(value) if self.parser else value

    def combine(self, earlier: str, later: str) -> str:
        """The value of a setting that one command line gives twice."""
        return later

    def display(self, value: T) -> str:
        """The value as `project show` prints it."""
        return str(value)


class CharSetting(Setting[str], models.CharField):
    pass


class TextSetting(Setting[str], models.TextField):
    pass


class IntegerSetting(Setting[int], models.PositiveIntegerField):
    pass


class MegabytesSetting(IntegerSetting):
    def normalise(self, text: str) -> str:
        """Also takes 900M and 2 GB."""
        if not (size := re.fullmatch(r"(?i)([0-9]{1,9}(?:\.[0-9]+)?) ?(?:(g)|m)i?b?", text)):
            return text
        return str(round(float(size[1]) * (1024 if size[2] else 1)))


class SmallIntegerSetting(Setting[int], models.PositiveSmallIntegerField):
    pass


class FloatSetting(Setting[float], models.FloatField):
    pass


class BooleanSetting(Setting[bool], models.BooleanField):
    def normalise(self, text: str) -> str:
        """A checkbox would take any word but "false" for on."""
        if text.lower() in ("true", "yes", "on", "1"):
            return "on"
        if text.lower() in ("false", "no", "off", "0", ""):
            return ""
        raise ValidationError("Use on or off.")


class ChoiceSetting(CharSetting):
    """One of `choices`, in any letter case. `page_labels` words them for the settings page."""

    def __init__(self, *args: Any, page_labels: Mapping[str, str] | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        self.page_labels = page_labels or {}

    def normalise(self, text: str) -> str:
        return text.lower()


class AgentSetting(ChoiceSetting):
    """A name from agents.registry. It has no `choices`, so that a new agent needs no migration."""


class PromptSetting(TextSetting):
    """Text that goes into agents' prompts."""

    LONGEST = 10_000


class ListSetting(TextSetting):
    """Entries that are stored one on a line. Commas separate them too, unless `commas_in_entries` is set."""

    def __init__(self, *args: Any, commas_in_entries: bool = False, **options: Any) -> None:
        super().__init__(*args, **options)
        self.commas_in_entries = commas_in_entries

    def parse(self, value: str, project: "Project") -> str:
        if self.parser:
            return self.parser(value)
        return "\n".join(parsers.entries(value, "\n" if self.commas_in_entries else "\n,"))

    def combine(self, earlier: str, later: str) -> str:
        return f"{earlier}\n{later}" if self.commas_in_entries else f"{earlier},{later}"


class FilesSetting(ListSetting):
    """Files on this machine, each with its place in a worktree."""

    def parse(self, value: str, project: "Project") -> str:
        return parsers.files_to_copy(value, Path(project.source) if project.host == "local" else None)


class SecretSetting(Setting[str], EncryptedField):
    """Stored encrypted. It can be replaced, and no page, command or error shows it.

    folder_error: if given, a project that is a folder on disk cannot have the secret, and is refused in these words.
    """

    def __init__(self, *args: Any, folder_error: str = "", **options: Any) -> None:
        super().__init__(*args, **options)
        self.folder_error = folder_error

    def display(self, value: str) -> str:
        return "…" if value else ""


class VariablesSetting(SecretSetting):
    """Environment variables, stored as NAME=value on lines. Only their values are secret."""

    def parse(self, value: str, project: "Project") -> str:
        return parsers.variables(value, stored=self.value_from_object(project))

    def combine(self, earlier: str, later: str) -> str:
        return f"{earlier}\n{later}"

    def display(self, value: str) -> str:
        return ", ".join(dict.fromkeys(f"{line.partition('=')[0]}=…" for line in lines(value)))
