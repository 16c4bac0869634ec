"""Validates a project's settings as people type them, in a page or after `--set`."""

import shlex
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django import forms
from django.core.exceptions import ValidationError

from agents.registry import AGENTS
from tickets.errors import Refused
from tickets.hosts.base import HostError
from tickets.hosts.registry import HOSTS, host_of
from tickets.models import Project
from tickets.models.fields import lines
from tickets.models.project import SETTINGS
from tickets.models.settings.fields import AgentSetting, PromptSetting, SecretSetting, Setting

if TYPE_CHECKING:
    ModelForm = forms.ModelForm[Project]
else:
    ModelForm = forms.ModelForm

AGENT_SETTINGS = [name for name, setting in SETTINGS.items() if isinstance(setting, AgentSetting)]


class ProjectForm(ModelForm):
    """Each setting parses its own value. The form adds the rules that need the host, or more than one setting."""

    class Meta:
        model = Project
        fields = list(SETTINGS)

    def __init__(self, data: Mapping[str, str] | None = None, **options: Any) -> None:
        self._unreadable: dict[str, ValidationError] = {}
        super().__init__(data and {name: self._normalise(name, text) for name, text in data.items()}, **options)
        for name, setting in SETTINGS.items():
            if not hasattr(self, f"clean_{name}"):
                setattr(self, f"clean_{name}", partial(self._parse, setting))

    def _normalise(self, name: str, text: str) -> str:
        text = text.replace("\r\n", "\n").strip()
        try:
            return SETTINGS[name].normalise(text) if name in SETTINGS else text
        except ValidationError as error:
            self._unreadable[name] = error
            return text

    def _parse(self, setting: Setting[Any]) -> Any:
        if setting.name in self._unreadable:
            raise self._unreadable[setting.name]
        if (value := self.cleaned_data[setting.name]) == "":
            return value
        if isinstance(setting, SecretSetting) and setting.folder_error and not HOSTS[self.instance.host].has_ci:
            raise ValidationError(setting.folder_error)
        try:
            return setting.parse(value, self.instance)
        except OSError as error:  # a path that is too long, or that Forge may not look at
            raise ValidationError(f"{error.strerror}.") from None

    def clean_board(self) -> str:
        try:
            return host_of(self.instance).board(board).name if (board := self.cleaned_data["board"]) else ""
        except HostError as error:
            raise ValidationError(str(error)) from None

    def clean(self) -> dict[str, Any]:
        settings = {name: self.cleaned_data.get(name, getattr(self.instance, name)) for name in SETTINGS}
        if conflict := next(self._conflicts(settings), None):
            self.add_conflict(*conflict)
        return self.cleaned_data

    def add_conflict(self, name: str, problem: str) -> None:
        """`name` is the setting to correct, which a command need not have been given."""
        self.add_error(None, problem)

    def _conflicts(self, settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        for name in AGENT_SETTINGS:
            if settings[name] not in AGENTS:
                yield name, f"There is no agent {settings[name]!r}. Use {' or '.join(AGENTS)}."
            if settings[name] == "command" and not settings["agent_command"]:
                yield "agent_command", "The command agent needs a program. Set agent_command too."
        if settings["proof"] == Project.ProofPolicy.REQUIRE and not settings["test_command"]:
            yield "test_command", "proof=require needs a command that runs the tests. Set test_command too."
        for name, value in self.cleaned_data.items():
            if isinstance(SETTINGS.get(name), PromptSetting) and len(value) > PromptSetting.LONGEST:
                yield name, f"{name} is longer than {PromptSetting.LONGEST:,} characters. Shorten it."
        if settings["promote_to"] and settings["promote_to"] == settings["base"]:
            yield "promote_to", f"{settings['base']} cannot be promoted to itself. Set base to another branch."
        copied = (Path(line.rpartition(":")[0]).resolve() for line in lines(settings["copy_files"]))
        if settings["signing_key"] and Path(settings["signing_key"]).resolve() in copied:
            yield "copy_files", "copy_files would give the signing_key to agents. Take it out there."
        if settings["ci"] == Project.CISource.HOST and not HOSTS[self.instance.host].has_ci:
            yield "ci", "A folder on disk has no CI of its own. Leave ci=gates."


def _invalid(name: str, text: str, remedy: object) -> Refused:
    is_shown = not (isinstance(SETTINGS[name], SecretSetting) or "PRIVATE KEY" in text or "\n" in text)
    subject = f"{name}={text!r}" if is_shown else name
    return Refused(f"{subject} is not valid. {remedy}")


def parse_pairs(pairs: list[str]) -> dict[str, str]:
    """Reads KEY=VALUE words. The key `agent` stands for the agents of all roles."""
    values: dict[str, str] = {}
    for pair in pairs:
        written, equals, value = pair.partition("=")
        name = written.strip().lower().replace("-", "_")
        if not equals:
            raise Refused(f"{shlex.quote(pair)} has no value. Write it as KEY=VALUE.")
        if name == "agent":
            values |= dict.fromkeys(AGENT_SETTINGS, value)
        elif name in SETTINGS:
            values[name] = SETTINGS[name].combine(values[name], value) if name in values else value
        else:
            close = get_close_matches(name, SETTINGS, n=1)
            hint = f"Did you mean {close[0]}?" if close else "docs/settings.md lists the settings."
            raise Refused(f"There is no setting {written.strip()!r}. {hint}")
    return values


def apply_settings(project: Project, values: Mapping[str, str]) -> None:
    """Changes the project in memory, or refuses with the first problem."""
    if not values:
        return
    form = forms.modelform_factory(Project, form=ProjectForm, fields=list(values))(values, instance=project)
    for name, problems in form.errors.items():
        if name not in values:
            raise Refused(str(problems[0]))
        options = [str(option) for option, _ in getattr(form.fields[name], "choices", []) if option]
        raise _invalid(name, values[name], f"Use {' or '.join(options)}." if options else problems[0])
