"""The files that each host gets, and how to tell that a repository already has one under any spelling."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from tickets.shipping.bootstrap.content import FileTexts

# Gitea and Forgejo read only the first of these folders that exists, so a new one would turn an old one off.
WORKFLOW_FOLDERS = (".forgejo/workflows", ".gitea/workflows", ".github/workflows")
GITLAB_CI = ".gitlab-ci.yml"
HOST_FOLDER = r"(\.(github|gitea|forgejo|gitlab)/)?"
TICKET = rf"({HOST_FOLDER}|docs/)issue_templates?(/ticket)?\.(md|ya?ml)"
UPDATES = rf"{HOST_FOLDER}(dependabot\.ya?ml|renovate\.json[5c]?|\.renovaterc(\.json[5c]?)?)"
RELEASES = r"(\.github/)?(\.?release-please.*|\.releaserc.*|release\.config\..?js)|\.changeset/config\.json"

Read = Callable[[str], str]


@dataclass(frozen=True)
class BootstrapFile:
    path: str
    purpose: str
    text: str
    equivalent_paths: str = ""  # a pattern for other paths that serve the same purpose
    equivalent_text: str = ""  # a pattern for the text of a workflow that does the same job
    advice: str = ""  # what the owner must do to make the file work

    def existing_equivalent(self, paths: Collection[str], read: Read) -> str:
        """The repository's own file for this purpose, or one that is in the way of this file's path."""
        own = re.escape(self.path).replace(r"\.yml", r"\.ya?ml")
        parents = [re.escape(str(parent)) for parent in PurePosixPath(self.path).parents]
        pattern = re.compile("|".join(filter(None, [f"{own}(/.*)?", *parents, self.equivalent_paths])), re.IGNORECASE)
        if found := next(filter(pattern.fullmatch, sorted(paths)), ""):
            return found
        if not self.equivalent_text:
            return ""
        siblings = (path for path in sorted(paths) if PurePosixPath(path).parent == PurePosixPath(self.path).parent)
        return next((path for path in siblings if re.search(self.equivalent_text, read(path), re.I | re.M)), "")


def is_ci(path: str) -> bool:
    """Whether a host would run this file as CI."""
    return path == GITLAB_CI or (path.endswith((".yml", ".yaml")) and path.rpartition("/")[0] in WORKFLOW_FOLDERS)


def files_for(content: FileTexts, paths: Collection[str]) -> list[BootstrapFile]:
    if content.host == "gitlab":
        jobs = filter(
            None, [content.commands and "the gates", "a Trivy scan", content.is_conventional and "a title check"]
        )
        purpose = " and ".join(", ".join(map(str, jobs)).rsplit(", ", 1))
        return [
            _ticket(".gitlab/issue_templates/Ticket.md", content),
            BootstrapFile(GITLAB_CI, purpose, content.gitlab_ci()),
            _renovate(content),
        ]
    if content.host == "gitea":
        in_use = (folder for folder in WORKFLOW_FOLDERS if any(path.startswith(f"{folder}/") for path in paths))
        workflows = _workflows(next(in_use, ".gitea/workflows"), content)
        return [_ticket(".gitea/ISSUE_TEMPLATE/ticket.md", content), *workflows, _renovate(content)]
    return [
        _ticket(".github/ISSUE_TEMPLATE/ticket.md", content),
        *_workflows(".github/workflows", content),
        BootstrapFile(".github/dependabot.yml", "dependency updates", content.dependabot(), UPDATES),
        *([_release_please(content)] if content.is_conventional else []),
    ]


def _release_please(content: FileTexts) -> BootstrapFile:
    return BootstrapFile(
        ".github/workflows/release-please.yml",
        "Release Please",
        content.release_please(),
        RELEASES,
        equivalent_text="release-please|semantic-release",
        advice="Add the Actions secret RELEASE_PLEASE_TOKEN: a token that may write contents, issues and pull "
        "requests. Release Please waits for it, because a pull request opened with GITHUB_TOKEN gets no checks.",
    )


def _ticket(path: str, content: FileTexts) -> BootstrapFile:
    return BootstrapFile(path, "an issue template", content.ticket(), TICKET)


def _renovate(content: FileTexts) -> BootstrapFile:
    advice = "Run Renovate on this repository, and name its account in the setting dependency_bots."
    return BootstrapFile("renovate.json", "dependency updates", content.renovate(), UPDATES, advice=advice)


def _workflows(folder: str, content: FileTexts) -> list[BootstrapFile]:
    """A workflow of the same name counts as equivalent: on Gitea, two can overwrite each other's results."""
    build = BootstrapFile(f"{folder}/ci.yml", "the gates", content.build(), equivalent_text=_named("CI"))
    titles = rf"{_named('PR')}|semantic-pull-request|conventional-commits?-|pr-title"
    title = BootstrapFile(f"{folder}/pr-title.yml", "a title check", content.title(), equivalent_text=titles)
    return [
        *([build] if content.commands else []),
        BootstrapFile(f"{folder}/trivy.yml", "a Trivy scan", content.scan(), equivalent_text=r"^[^#\n]*trivy"),
        *([title] if content.is_conventional else []),
    ]


def _named(name: str) -> str:
    return rf"""^\ufeff?name: *["']?{name}["']?\s*(#.*)?$"""
