"""Gives a project a new address, which must lead to the same repository. Its tickets are known by their numbers."""

from contextlib import suppress

from tickets.errors import Refused
from tickets.hosts.base import NotFound
from tickets.hosts.registry import host_of
from tickets.models import LocalComment, LocalIssue, LocalPull, Project
from tickets.runtime import paths
from tickets.state.intake import text_digest

ISSUES_COMPARED = 5
REMEDY = "A project can only follow its own repository. Add the other one as a project of its own."


def check_same_repository(project: Project, new_base: str) -> None:
    """`project` has the new address. A fork or a copy has the same history, but not the same issues."""
    if other := Project.objects.filter(source__iexact=project.source).exclude(pk=project.pk).first():
        raise Refused(f"{project.source} is already the project {other}. {REMEDY}")
    if not _has_its_history(project, new_base):
        raise Refused(f"{project.source} has no {new_base} with the history of {project}. {REMEDY}")
    if project.host != "local" and not _has_its_issues(project):
        raise Refused(f"{project.source} does not have the issues of {project}. {REMEDY}")


def _has_its_history(project: Project, new_base: str) -> bool:
    """Two repositories from one template share a first commit, but not Forge's last merge."""
    clone, merges = paths.clone_of(project), project.pulls.filter(base=project.base).exclude(merge_sha="")
    landed = merges.order_by("merged_at").values_list("merge_sha", flat=True).last() or ""
    with clone.exclusive():
        known = clone.tip(project.base)
    if known and landed and not clone.lacks(landed) and not clone.git.contains(known, landed):
        landed = ""  # it was taken off the base, or the clone is behind
    return clone.remote_continues(new_base, known or project.base_checked, landed)


def _has_its_issues(project: Project) -> bool:
    """Most must match, since some may have been edited or deleted while Forge could not see them."""
    tickets, host, alike = project.issues.order_by("-number")[:ISSUES_COMPARED], host_of(project), 0
    for ticket in tickets:
        with suppress(NotFound):
            issue = host.issue(ticket.number)
            alike += ticket.text_digest == text_digest(issue) or ticket.title == issue.title
    return not tickets or alike * 2 > len(tickets)


def move_folder(project: Project, old_folder: str) -> None:
    """A folder's issues are kept under its path. Call it inside `locked()`."""
    forget_folder(project.source)
    for model in (LocalIssue, LocalPull, LocalComment):
        model.objects.filter(folder=old_folder).update(folder=project.source)
    copied = f"\n{project.copy_files}".replace(f"\n{old_folder}/", f"\n{project.source}/")
    Project.objects.filter(pk=project.pk).update(copy_files=copied.strip())


def forget_folder(folder: str) -> None:
    for model in (LocalIssue, LocalPull, LocalComment):
        model.objects.filter(folder=folder).delete()
