"""The text of each file that bootstrap can add, from the templates in files/."""

import json
import math
import re
import shlex
import string
from collections.abc import Collection
from dataclasses import dataclass
from importlib.resources import files

import yaml

from tickets.core.text import COMMIT_TYPES
from tickets.shipping.bootstrap import stack

# Actions and images are pinned by hash, since a tag can be moved. Trivy runs as an image: its action fetches more code.
CHECKOUT = {
    "github": "actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2",
    "gitea": "actions/checkout@34e114876b0b11c390a56381ad16ebd13914f8d5 # v4.3.1",  # older runners lack Node 24
}
RELEASE_PLEASE = "googleapis/release-please-action@45996ed1f6d02564a971a2fa1b5860e934307cf7 # v5.0.0"
TRIVY = "ghcr.io/aquasecurity/trivy@sha256:bcc376de8d77cfe086a917230e818dc9f8528e3c852f7b1aff648949b6258d1c # 0.69.3"
COMMON_VALUES = {
    "trivy_image": TRIVY,
    "trivy_arguments": "fs --scanners vuln,secret --severity HIGH,CRITICAL --ignore-unfixed --exit-code 1 .",
    "title_pattern": rf"^((draft|wip): *)?({COMMIT_TYPES}|deps)(\([^()]+\))?!?: +[^ ]",
}
FRONT_MATTER = "---\nname: Ticket\nabout: A change that Forge can build and check\n---\n\n"
LONGEST_JOB_MINUTES = 360
PLAIN_COMMAND = re.compile(r"(?!cd |export )[\w ./:=@+,-]+")


class Template(string.Template):
    delimiter = "%%"  # workflows and shells use $


def _render(name: str, **values: object) -> str:
    text = (files(__package__) / "files" / f"{name}.tmpl").read_text(encoding="utf-8")
    return Template(text).substitute(COMMON_VALUES, **values)


def _scalar(text: str) -> str:
    """One line of YAML that reads back as exactly `text`."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()


def _in_own_shell(command: str) -> str:
    """Actions expands ${{ wherever it stands, so the shell is left to put those characters together."""
    return f"sh -c {shlex.quote(command)}".replace("${{", "$''{{")


@dataclass(frozen=True)
class FileTexts:
    host: str
    default_branch: str
    branches: tuple[str, ...]  # the base, and then the branch that it is promoted to, if any
    commands: tuple[str, ...]  # the set-up and the gates
    seconds_each: float
    paths: Collection[str]  # the paths of the files on the base
    is_conventional: bool = True  # whether titles are Conventional Commits

    def ticket(self) -> str:
        return _render("ticket.md", front_matter="" if self.host == "gitlab" else FRONT_MATTER)

    def build(self) -> str:
        commands = [*stack.installs(self.commands, "pipx"), *self.commands]
        steps = (f"      - run: {_scalar(_in_own_shell(line) if '${{' in line else line)}" for line in commands)
        return self._workflow("ci.yml", steps="\n".join(steps), minutes=self._minutes)

    def scan(self) -> str:
        return self._workflow("trivy.yml")

    def title(self) -> str:
        return self._workflow("pr-title.yml")

    def release_please(self) -> str:
        values = {"branch": _scalar(self.branches[-1]), "release_type": stack.release_type(self.paths)}
        return _render("release-please.yml", release_please=RELEASE_PLEASE, **values)

    def dependabot(self) -> str:
        base = self.branches[0]
        # With a target branch, even the default one, Dependabot applies none of this to security updates.
        target = "" if base == self.default_branch else f"    target-branch: {_scalar(base)}\n"
        names = ["github-actions", *stack.ecosystems(self.paths)]
        updates = "".join(_render("dependabot-update.yml", ecosystem=name, target=target) for name in names)
        return _render("dependabot.yml", updates=updates.rstrip())

    def renovate(self) -> str:
        return _render("renovate.json", base=json.dumps(self.branches[0], ensure_ascii=False))

    def gitlab_ci(self) -> str:
        # A job's lines share one shell, where a `cd` or an `exit` would outlast its gate.
        commands = [*stack.installs(self.commands, "pip"), *self.commands]
        lines = (line if PLAIN_COMMAND.fullmatch(line) else _in_own_shell(line) for line in commands)
        steps = "\n".join(f"    - {_scalar(line)}" for line in lines)
        build = _render("gitlab-build.yml", image=stack.image(self.paths), minutes=self._minutes, steps=steps)
        rules = "\n".join(f'    - if: $CI_COMMIT_BRANCH == "{branch}"' for branch in self.branches)
        title = _render("gitlab-title.yml") if self.is_conventional else ""
        return (
            _render("gitlab-ci.yml", branch_rules=rules, build=build if commands else "", title=title).rstrip() + "\n"
        )

    def _workflow(self, name: str, **values: object) -> str:
        text = _render(name, branches=", ".join(map(_scalar, self.branches)), checkout=CHECKOUT[self.host], **values)
        return text if self.host == "github" else text.replace("\n  merge_group:", "", 1)

    @property
    def _minutes(self) -> int:
        return min(LONGEST_JOB_MINUTES, max(10, math.ceil(self.seconds_each * len(self.commands) / 60)))
