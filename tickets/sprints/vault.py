"""Markdown notes in a folder that Obsidian can open. A note is written once, and is the owner's from then on."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from django.utils.text import slugify

from agents.secrets.detection import scrub
from agents.secrets.redaction import remember_secrets_in
from tickets.core.text import BREAK, inert, one_line, visible
from tickets.models import Project, PullRequest, Sprint
from tickets.runtime import paths

LONGEST_SLUG = 40  # a character takes up to four bytes, and a file name may have 255


def folder_of(project: Project) -> Path:
    return paths.folder() / Path(project.vault.strip() or "vault").expanduser() / project.name


def name_of(subject: PullRequest | Sprint) -> str:
    """The note's file name without `.md`, which is also its wiki link."""
    if isinstance(subject, Sprint):
        return f"{subject.project}-sprint-{subject.pk}-{_slug(subject.name)}".rstrip("-")
    is_first = not subject.ticket.pulls.filter(state="merged", pk__lt=subject.pk).exists()
    key = subject.ticket.key if is_first else f"{subject.ticket.key}-pr{subject.number}"
    return f"{subject.project}-{key}-{_slug(subject.title)}".rstrip("-")


def link(subject: PullRequest | Sprint) -> str:
    return f"[[{name_of(subject)}]]"


def _slug(title: str) -> str:
    return slugify(scrub(title), allow_unicode=True)[:LONGEST_SLUG]


def as_text(markdown: str) -> str:
    """Markdown that is safe in a note: it holds no secret, fetches nothing and runs no Dataview script in Obsidian."""
    text = re.sub(r"(?m)^## ", "### ", inert(scrub(visible(markdown)))).strip()  # headings go below the note's own
    return re.sub(r"(?i)([`~]\s*)(?=dataview|\$?=)", rf"\1{BREAK}", text)


def write(project: Project, name: str, title: str, properties: Mapping[str, object], body: str) -> None:
    folder = folder_of(project)
    folder.mkdir(parents=True, exist_ok=True)
    _create(folder / f"{project}.md", f"# {project}\n\nForge's notes on this project link here: see the backlinks.\n")
    plain = "".join(filter(str.isprintable, one_line(scrub(title))))
    values = {"title": plain, "project": f"[[{project}]]", **properties}
    # Any JSON value is a YAML value too, and its quotes keep a title from being read as anything else.
    front = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items() if value)
    _create(folder / f"{name}.md", f"---\n{front}---\n\n# {as_text(plain)}\n\n{body}\n")


def remember_secrets_of(project: Project) -> None:
    """Has the project's secrets redacted. This process may not have used them yet, and so may not know them."""
    remember_secrets_in(project.environment | {"TOKEN": project.token, "SECRET": project.webhook_secret})


def _create(path: Path, text: str) -> None:
    if not path.exists():
        partial = path.with_name(f".{path.name}.part")
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
