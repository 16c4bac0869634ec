"""A project's settings as people type them, in a page or after `--set`."""

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from django import forms
from django.core.exceptions import ValidationError

from agents.git.runner import Git
from agents.registry import AGENTS
from tickets.core.evidence import Paths
from tickets.errors import Refused
from tickets.hosts.base import HostError
from tickets.hosts.registry import HOSTS, host_of
from tickets.models import Project
from tickets.prompts import LONGEST_SETTING, RULES_SETTING

if TYPE_CHECKING:
    ModelForm = forms.ModelForm[Project]
else:
    ModelForm = forms.ModelForm

CONNECTION = ("id", "name", "host", "source", "token", "login")
SETTINGS = [field.name for field in Project._meta.fields if field.editable and field.name not in CONNECTION]
AGENT_SETTINGS = ("dev_agent", "review_agent", "triage_agent")
LOWER_CASE = ("merge", "merge_method", "ci", "proof", "promote_when", "release_when", *AGENT_SETTINGS)
SECRETS = ("env", "webhook_secret")
PATTERN_SETTINGS = {"test_paths", "protected_paths", "unscanned_paths", "coverage_reports"}
LISTS = {
    "env",
    "gates",
    "copy_files",
    "sandbox_paths",
    "trusted_users",
    "hold_labels",
    "dependency_bots",
    "packages",
    "package_gates",
    *PATTERN_SETTINGS,
}
SWITCH = {"true": "on", "yes": "on", "on": "on", "1": "on", "false": "", "no": "", "off": "", "0": "", "": ""}
VARIABLE = r"[A-Za-z_]\w*"


def entries(text: str, separators: str = "\n,") -> list[str]:
    """A list written on lines, with commas, or as JSON."""
    with suppress(ValueError):  # a gate such as [ "$a" = "b" ] only looks like JSON
        if text.startswith("["):
            text, separators = "\n".join(map(str, json.loads(text))), "\n"
    return [entry.strip() for entry in re.split(f"[{separators}]", text) if entry.strip()]


def _path(written: str) -> Path:
    try:
        return Path(written).expanduser()
    except RuntimeError:
        raise ValidationError(f"{written} names no user's home. Did you mean ~/{written[1:]}?") from None


def _branch(written: str) -> str:
    name = written.removeprefix("refs/heads/")
    if name.startswith("-") or Git(Path("/")).attempt("check-ref-format", f"refs/heads/{name}").returncode:
        raise ValidationError("Give a branch's name.")
    return name


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise ValidationError(f"It is not valid JSON: {error}.") from None


def _pairs(text: str, separators: str, shape: str) -> list[tuple[str, str]]:
    """Names with values, joined by = or :, or as a JSON object."""
    written = (
        [f"{name}={value}" for name, value in _json(text).items()]
        if text.startswith("{")
        else entries(text, separators)
    )
    found = [re.fullmatch(r"([\w@./-]+)\s*[=:]\s*(\S.*)", entry) for entry in written]
    if not all(found):
        raise ValidationError(f"Write each as {shape}.")
    return [(pair[1], pair[2]) for pair in found if pair]


class ProjectForm(ModelForm):
    """Lists are stored with one entry on a line, and cleaning a stored value leaves it as it is."""

    class Meta:
        model = Project
        fields = SETTINGS

    def __init__(self, data: Mapping[str, str] | None = None, **options: Any) -> None:
        super().__init__(data and {name: _tidy(name, value) for name, value in data.items()}, **options)

    def clean_base(self) -> str:
        return _branch(self.cleaned_data["base"])

    def clean_promote_to(self) -> str:
        return _branch(written) if (written := self.cleaned_data["promote_to"]) else ""

    def clean_dependency_bots(self) -> str:
        """GitHub's search writes an app as app/NAME."""
        logins = entries(self.cleaned_data["dependency_bots"], "\n, ")
        return "\n".join(login.removeprefix("@").removeprefix("app/") for login in logins)

    def clean_ready_label(self) -> str:
        label = str(self.cleaned_data["ready_label"])
        if label.lower().startswith("forge:") or re.search("[,\n]", label):
            raise ValidationError("Give one label, which does not start with forge:.")
        return label

    def clean_hold_labels(self) -> str:
        return "\n".join(entries(self.cleaned_data["hold_labels"]))

    def clean_commit_author(self) -> str:
        if not re.fullmatch(r"[^<>\n]*\w[^<>\n]*<[^<>\s]+>", author := self.cleaned_data["commit_author"]):
            raise ValidationError("Write it as Name <email>.")
        return str(author)

    def clean_gates(self) -> str:
        return "\n".join(entries(self.cleaned_data["gates"], "\n"))

    def clean_packages(self) -> str:
        mapped = {}
        for name, written in _pairs(self.cleaned_data["packages"], "\n,", "NAME=FOLDER"):
            folder = PurePosixPath(written.replace("\\", "/").rstrip("*"))
            if folder.is_absolute() or not folder.parts or ".." in folder.parts:
                raise ValidationError(f"{written} is not a folder inside the repository.")
            mapped[name.casefold()] = f"{name}={folder}"
        return "\n".join(mapped.values())

    def clean_package_gates(self) -> str:
        return "\n".join(map("=".join, _pairs(self.cleaned_data["package_gates"], "\n", "NAME=COMMAND")))

    def clean_trusted_users(self) -> str:
        return "\n".join(login.removeprefix("@") for login in entries(self.cleaned_data["trusted_users"], "\n, "))

    def clean_board(self) -> str:
        try:
            return host_of(self.instance).board(board).name if (board := self.cleaned_data["board"]) else ""
        except HostError as error:
            raise ValidationError(str(error)) from None

    def clean_webhook_secret(self) -> str:
        if (secret := self.cleaned_data["webhook_secret"]) and not HOSTS[self.instance.host].has_ci:
            raise ValidationError("A folder on disk sends no webhooks.")
        if secret and not re.fullmatch(r"[!-~]{16,}", secret):
            raise ValidationError("Give 16 or more ASCII characters without spaces, as from `openssl rand -hex 20`.")
        return str(secret)

    def clean_env(self) -> str:
        text = self.cleaned_data["env"]
        if text.startswith("{"):
            pairs = [f"{name}={value}" for name, value in _json(text).items()]
        elif "\n" in text or text == self.instance.env:
            pairs = entries(text, "\n")
        else:
            pairs = list(filter(None, re.split(rf",\s*(?={VARIABLE}=)", text)))
        if not all(re.fullmatch(rf"{VARIABLE}=.*", pair) for pair in pairs):
            raise ValidationError("Write it as NAME=value,OTHER=value.")  # without the text, which may be a secret
        return "\n".join(pairs)

    def clean_copy_files(self) -> str:
        return "\n".join(map(self._file_to_copy, entries(self.cleaned_data["copy_files"])))

    def _file_to_copy(self, entry: str) -> str:
        written, _, place = entry.partition(":")
        given = _path(written)
        # A relative path is in the project's folder, if it has one, or else where the command runs.
        home = Path(self.instance.source) if self.instance.host == "local" else Path.cwd()
        if not (source := home / given).is_file():
            raise ValidationError(f"There is no file {source}. Give its path, or PATH:PLACE to put it elsewhere.")
        inside = source.is_relative_to(home) and (self.instance.host == "local" or not given.is_absolute())
        default = source.relative_to(home) if inside and ".." not in given.parts else source.name
        target = PurePosixPath(place or default)
        if target.is_absolute() or not target.parts or {"..", ".git"} & set(target.parts):
            raise ValidationError(f"{target} is not a place inside the worktree.")
        return f"{source}:{target}"

    def clean_sandbox_paths(self) -> str:
        paths = []
        for entry in entries(self.cleaned_data["sandbox_paths"]):
            if not (path := _path(entry.removesuffix(":rw")).absolute()).exists():
                raise ValidationError(f"There is no {path}.")
            paths.append(f"{path}:rw" if entry.endswith(":rw") else str(path))
        return "\n".join(paths)

    def clean(self) -> dict[str, Any]:
        settings = {name: self.cleaned_data.get(name, getattr(self.instance, name)) for name in SETTINGS}
        for name in AGENT_SETTINGS:
            if settings[name] not in AGENTS:
                raise ValidationError(f"There is no agent {settings[name]!r}. Use {' or '.join(AGENTS)}.")
            if settings[name] == "command" and not settings["agent_command"]:
                raise ValidationError("The command agent needs a program. Set agent_command too.")
        if settings["proof"] == Project.ProofPolicy.REQUIRE and not settings["test_command"]:
            raise ValidationError("proof=require needs a command that runs the tests. Set test_command too.")
        for name in {"context", *RULES_SETTING.values()} & self.cleaned_data.keys():
            if len(settings[name]) > LONGEST_SETTING:
                raise ValidationError(f"{name} is longer than {LONGEST_SETTING:,} characters. Shorten it.")
        if settings["promote_to"] and settings["promote_to"] == settings["base"]:
            raise ValidationError(f"{settings['base']} cannot be promoted to itself. Set base to another branch.")
        for name in PATTERN_SETTINGS & self.cleaned_data.keys():
            self.cleaned_data[name] = "\n".join(entry.removeprefix("./") for entry in entries(settings[name]))
            try:
                Paths(self.cleaned_data[name].splitlines())
            except ValueError as error:
                self.add_error(name, f"Write patterns as in .gitignore. {error}")
        if settings["ci"] == Project.CISource.HOST and not HOSTS[self.instance.host].has_ci:
            raise ValidationError("A folder on disk has no CI of its own. Leave ci=gates.")
        return self.cleaned_data


def _tidy(name: str, value: str) -> str:
    value = value.replace("\r\n", "\n").strip()
    if name in ("rerun_flaky", "docs_pass"):
        if value.lower() not in SWITCH:
            raise Refused(f"{name}={value!r} is not valid. Use on or off.")
        return SWITCH[value.lower()]
    return value.lower() if name in LOWER_CASE else value


def parse_pairs(pairs: list[str]) -> dict[str, str]:
    """KEY=VALUE words. `agent` stands for the agents of all roles."""
    values: dict[str, str] = {}
    for pair in pairs:
        written, equals, value = pair.partition("=")
        name = written.strip().lower().replace("-", "_")
        if not equals:
            raise Refused(f"{shlex.quote(pair)} has no value. Write it as KEY=VALUE.")
        if name not in (*SETTINGS, "agent"):
            close = get_close_matches(name, SETTINGS, n=1)
            hint = f"Did you mean {close[0]}?" if close else "docs/settings.md lists the settings."
            raise Refused(f"There is no setting {written.strip()!r}. {hint}")
        if name in values and name in LISTS:
            value = (
                "\n".join([values[name], value])
                if name in ("env", "gates", "package_gates")
                else f"{values[name]},{value}"
            )
        values |= dict.fromkeys(AGENT_SETTINGS if name == "agent" else [name], value)
    return values


def apply_settings(project: Project, values: Mapping[str, str]) -> None:
    """Change the project in memory, or refuse with the first problem."""
    if not values:
        return
    form = forms.modelform_factory(Project, form=ProjectForm, fields=list(values))(values, instance=project)
    for name, problems in form.errors.items():
        if name not in values:
            raise Refused(str(problems[0]))
        options = [str(option) for option, _ in getattr(form.fields[name], "choices", []) if option]
        remedy = f"Use {' or '.join(options)}." if options else problems[0]
        raise Refused(f"{name if name in SECRETS else f'{name}={values[name]!r}'} is not valid. {remedy}")
