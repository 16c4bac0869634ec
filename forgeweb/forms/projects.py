import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from django import forms
from django.conf import settings
from django.utils.text import slugify

from agents.registry import AGENTS
from agents.sandbox import restriction_problem
from forgeweb.display.remedies import reword_for_web
from forgeweb.forms.widgets import VERBATIM, code, secret, verbatim
from tickets.errors import Refused
from tickets.hosts.address import hostname, parse
from tickets.hosts.base import BadToken, HostError
from tickets.hosts.registry import HOSTS
from tickets.models import Project
from tickets.models.project import SETTINGS
from tickets.models.settings.fields import AgentSetting, ChoiceSetting, SecretSetting, Setting
from tickets.models.settings.groups import HostSettings
from tickets.models.settings.parsers import VARIABLE_NAME
from tickets.owner import projects
from tickets.owner.advice import Advice
from tickets.owner.project_form import AGENT_SETTINGS, ProjectForm

SECRETS = {name: setting for name, setting in SETTINGS.items() if isinstance(setting, SecretSetting)}
AGENT_LABELS = {"claude": "Claude Code", "codex": "Codex", "command": "A command of my own"}
SHOWN = [name for name in SETTINGS if name not in SECRETS]


def _menu(setting: Setting[Any]) -> list[tuple[str, str]]:
    """The options of a setting whose menu is not simply the model's `choices`."""
    if isinstance(setting, AgentSetting):
        return [(agent, agent) for agent in AGENTS]
    if isinstance(setting, ChoiceSetting) and setting.page_labels:
        return [(value, setting.page_labels.get(value, label)) for value, label in setting.flatchoices]
    return []


def _input_names(setting: Setting[Any]) -> list[str]:
    """The form fields that edit a setting. A secret has none under its own name, which would show its value."""
    if setting.name == "env":
        return ["new_variables", "old_variables"]
    return [f"new_{setting.name}" if setting.name in SECRETS else setting.name]


def _hostname(source: str) -> str:
    try:
        return hostname(source)
    except HostError as error:
        raise forms.ValidationError(reword_for_web(str(error))) from None


def server_of(source: str) -> str:
    """The scheme, the name and the port to which a token would go. Empty for a folder, or a malformed address."""
    try:
        return hostname(source) and parse(source).origin
    except HostError:
        return ""


class ConnectionForm(forms.Form):
    source = forms.CharField(
        label="Repository",
        max_length=1000,
        widget=verbatim("https://… or /path/to/folder", inputmode="url"),
        help_text="Its web address, or a folder on the machine that runs Forge.",
    )
    token = forms.CharField(required=False, widget=secret(), help_text="With write access. A folder needs none.")
    host = forms.ChoiceField(
        required=False, choices=[("", "Tell from the address"), *((kind, host.label) for kind, host in HOSTS.items())]
    )
    name = forms.CharField(required=False, widget=verbatim("The repository's own"))

    def clean_source(self) -> str:
        _hostname(source := str(self.cleaned_data["source"]))
        return source

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if not self.errors:
            try:
                given["host"] = given["host"] or projects.infer_host(given["source"])
                given["source"] = HOSTS[given["host"]].normalise(given["source"])
            except (Refused, HostError) as refusal:
                self.add_error("host" if isinstance(refusal, Refused) else "source", reword_for_web(str(refusal)))
            else:
                own_name = PurePosixPath(given["source"]).name.removesuffix(".git").replace(".", "-")
                given["name"] = given["name"] or slugify(own_name)[:50] or "project"
        return given


class FirstSettingsForm(forms.Form):
    """The few settings that the owner confirms for a new project, worded for somebody who is new to Forge."""

    gates = forms.CharField(
        required=False,
        show_hidden_initial=True,
        widget=code("make test"),
        help_text="One command a line. All must pass before a push.",
    )
    setup = forms.CharField(
        required=False,
        show_hidden_initial=True,
        widget=code(),
        help_text="Runs first in each new worktree, such as `npm ci`.",
    )
    merge = forms.ChoiceField(label="When a change is green and reviewed", choices=_menu(SETTINGS["merge"]))
    ci = forms.ChoiceField(label="Checks before a merge", choices=_menu(SETTINGS["ci"]))
    network = forms.ChoiceField(
        required=False,
        choices=_menu(SETTINGS["network"]),
        help_text="If it is restricted, Forge next finds the hosts that setup and the gates need, for you to allow.",
    )
    agent = forms.ChoiceField(
        label="Agent",
        required=False,
        choices=[(agent, AGENT_LABELS.get(agent, agent)) for agent in AGENTS],
        help_text="It develops and reviews. Each role can have its own later.",
    )
    agent_command = forms.CharField(required=False, widget=code(), help_text="Only for a command of your own.")
    base = forms.CharField(label="Merge into", widget=verbatim())
    branch_prefix = forms.CharField(label="Branches start with", widget=verbatim())
    commit_style = forms.ChoiceField(label="Commit subjects", choices=_menu(SETTINGS["commit_style"]))
    sign_off = forms.ChoiceField(label="Signed-off-by", choices=[("on", "Add it to commits"), ("off", "Leave it out")])
    preview_command = forms.CharField(required=False, widget=code())
    ONLY_IF_PROPOSED = ("branch_prefix", "commit_style", "sign_off", "preview_command")

    def __init__(self, host: str, *args: Any, advice: Sequence[Advice] = (), **options: Any) -> None:
        super().__init__(*args, **options)
        proposals = {entry.setting.partition("=")[0]: entry for entry in advice}
        for name in self.ONLY_IF_PROPOSED:
            if proposal := proposals.get(name):
                self.initial = {**self.initial, name: proposal.setting.partition("=")[2]}
                self.fields[name].help_text = proposal.text
            elif name not in self.data:
                del self.fields[name]
        if not HOSTS[host].has_ci:
            del self.fields["ci"]
        if restriction_problem(settings.FORGE_SANDBOX):
            del self.fields["network"]
        self.initial = {**self.initial, "network": Project.Network.RESTRICTED}

    @property
    def given(self) -> dict[str, str]:
        """The values, without a proposed recipe that the owner left as it was. Forge may still mend that one."""
        own = {name for name in ("gates", "setup") if self._is_edited(name)}
        left = set() if "gates" in own else {"gates", "setup"} - own
        left |= set() if self.cleaned_data.get("network") else {"network"}
        values = {name: value for name, value in self.cleaned_data.items() if name not in (*left, "agent")}
        return values | dict.fromkeys(AGENT_SETTINGS if self.cleaned_data["agent"] else (), self.cleaned_data["agent"])

    def _is_edited(self, name: str) -> bool:
        shown = self.data.get(self[name].html_initial_name, "")
        return bool(shown.split() != self.cleaned_data[name].split())


class SettingsForm(ProjectForm):
    """Every setting. The token and the secret settings can be replaced, and never read."""

    source = forms.CharField(label="Repository", show_hidden_initial=True, widget=verbatim(inputmode="url"))
    token = forms.CharField(label="New token", required=False, widget=secret("Leave empty to keep it"))
    new_variables = forms.CharField(
        label="Set variables", required=False, widget=code("NAME=value"), help_text="Values are never shown again."
    )
    old_variables = forms.MultipleChoiceField(
        label="Remove variables", required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta(ProjectForm.Meta):
        fields = SHOWN

    def __init__(self, data: Any, instance: Project) -> None:
        super().__init__(data, instance=instance, initial={"source": instance.source})
        if data:
            self.data = {**self.data, "old_variables": data.getlist("old_variables")}
        for name in SHOWN:
            self._adapt_to_page(self.fields[name], SETTINGS[name])
            if isinstance(widget := self.fields[name].widget, forms.Textarea):
                widget.attrs["data-draft"] = True
        for name, setting in SECRETS.items():
            if name != "env" and not (setting.folder_error and instance.host == "local"):
                field = forms.CharField(required=False, widget=secret("Leave empty to keep it"))
                field.validators.append(partial(setting.parse, project=instance))
                self.fields[f"new_{name}"] = field
        self.fields["old_variables"].choices = [(name, name) for name in instance.environment]  # type: ignore[attr-defined]
        if not instance.environment:
            del self.fields["old_variables"]
        if instance.host == "local":
            del self.fields["token"]
            self.fields["source"].label, self.fields["source"].required = "Folder", False
        self.fields["source"].help_text = "Change it only if this same repository has moved."

    @staticmethod
    def _adapt_to_page(field: forms.Field, setting: Setting[Any]) -> None:
        field.show_hidden_initial = True  # so that a setting that was left alone is not written
        field.label = re.sub(r"(?i)\b(ci|usd)\b", lambda found: found[0].upper(), str(field.label))
        if options := _menu(setting):
            field.widget = forms.Select(choices=options)
        elif isinstance(field.widget, forms.Textarea):
            field.widget = code()
        else:
            field.widget.attrs |= VERBATIM

    def sections(self) -> Iterator[tuple[str, list[forms.BoundField], bool]]:
        """Each section's title, its fields, and whether one of them has an error."""
        sections: dict[str, list[str]] = {setting.section: [] for setting in SETTINGS.values()}
        sections[HostSettings.settings_section] += ["source", "token"]
        for setting in SETTINGS.values():
            sections[setting.section] += _input_names(setting)
        for title, names in sections.items():
            if fields := [self[name] for name in names if name in self.fields]:
                yield title, fields, any(field.errors for field in fields)

    def clean_source(self) -> str:
        source = str(self.cleaned_data["source"]) or self.instance.source
        if _hostname(source) and "token" not in self.fields:
            raise forms.ValidationError("This project is a folder. Add the repository at that address as another.")
        if server_of(source) != server_of(self.instance.source) and not self.data.get("token"):
            raise forms.ValidationError("The stored token goes to no other host. Give a token for this one.")
        return source

    def add_conflict(self, name: str, problem: str) -> None:
        self.add_error(name, problem)

    def add_refusal(self, refusal: Refused) -> None:
        is_the_tokens = isinstance(refusal.__cause__, BadToken) and self.data.get("token")
        self.add_error("token" if is_the_tokens else None, reword_for_web(str(refusal)))

    def clean_new_variables(self) -> dict[str, str]:
        """Reads variables as people paste them from a .env file."""
        variables = {}
        for line in map(str.strip, self.cleaned_data["new_variables"].splitlines()):
            if found := re.fullmatch(rf"(?:export\s+)?({VARIABLE_NAME})\s*=\s*(['\"]?)(.*)\2", line):
                variables[found[1]] = found[3]
            elif line and not line.startswith("#"):
                raise forms.ValidationError("Write each as NAME=value, on a line of its own.")
        return variables

    def changes(self) -> dict[str, str]:
        values = {name: self.data.get(name, "") for name in self.changed_data if name in SHOWN}
        new, old = self.cleaned_data["new_variables"], self.cleaned_data.get("old_variables", [])
        if new or old:
            kept = {name: value for name, value in self.instance.environment.items() if name not in old}
            values["env"] = json.dumps(kept | new)
        return values | {name: text for name in SECRETS if (text := self.cleaned_data.get(f"new_{name}"))}

    def connection_changes(self) -> dict[str, str]:
        is_moved = self.cleaned_data["source"] != self.instance.source and "source" in self.changed_data
        return {"token": self.cleaned_data.get("token", ""), "source": self.cleaned_data["source"] if is_moved else ""}
