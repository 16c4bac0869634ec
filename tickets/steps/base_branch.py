"""Notices that the base branch itself is red, so that nothing merges onto it and no ticket pays for it."""

import re
from collections.abc import Iterable
from datetime import timedelta

from django.utils import timezone

from tickets import pauses
from tickets.core.checks import CI, Check, combine
from tickets.models import Pause, Project, PullRequest
from tickets.models.fields import lines
from tickets.steps.assignment import Assignment

FIRST_CHECK_WITHIN = timedelta(minutes=1)  # after which the base is taken to have no CI


def failed_names(checks: Iterable[Check]) -> set[str]:
    """Gitea names one job "build (push)" on a branch and "build (pull_request)" on a pull request."""
    return {re.sub(r" \((push|pull_request)\)$", "", check.name) for check in checks if check.state is CI.RED}


def follow(work: Assignment) -> None:
    """At each poll after a merge, and while the base is red. An idle project costs no request."""
    project = work.project
    if project.ci == Project.CISource.GATES:
        # Only a pull request's own check runs the gates, so a base that has moved gets the benefit of the doubt.
        if project.base_failures and work.fetch()[0] != project.base_checked:
            record(work, "", set())
    elif project.base_failures or (project.watch_base_until and project.watch_base_until > timezone.now()):
        checks = look(work, work.fetch()[0])
        recent = project.pulls.filter(merged_at__gt=timezone.now() - FIRST_CHECK_WITHIN)
        if combine(checks, ()) is not CI.PENDING or not (checks or recent.exists()):
            unchanged = Project.objects.filter(pk=project.pk, watch_base_until=project.watch_base_until)
            unchanged.update(watch_base_until=None)


def look(work: Assignment, tip: str) -> list[Check]:
    """While a newer tip is still being built, the base stays as it was."""
    checks = work.host.checks(tip)
    if combine(checks, ()) is not CI.PENDING:
        record(work, tip, failed_names(checks))
    return checks


def excuses(work: Assignment, failed: set[str]) -> bool:
    """Whether each of these also fails on the base: as it is now, or as it was when the pull request left it."""
    tip, fork = work.fetch(base=work.pull.base)[0], work.pull.fork
    on_base = failed_names(look(work, tip))
    if fork != tip and not failed <= on_base:
        on_base |= failed_names(work.host.checks(fork))
    return failed <= on_base


def record(work: Assignment, tip: str, failed: set[str]) -> None:
    with work.writing():
        project = Project.objects.get(pk=work.project.pk)
        is_known = (tip, failed) == (project.base_checked, set(lines(project.base_failures)))
        if is_known or (failed and tip == project.base_overruled):
            return
        project.base_checked, project.base_failures = tip, "\n".join(sorted(failed))
        project.save()
        if failed:
            pauses.pause(Pause.Cause.RED_BASE, _reason(work, tip, failed), project)
        else:
            pauses.lift(project.pauses.filter(cause=Pause.Cause.RED_BASE), f"{project.base} is no longer red.")


def _reason(work: Assignment, tip: str, failed: set[str]) -> str:
    project = work.project
    last = project.pulls.filter(state="merged", base=project.base).order_by("-merged_at").first()
    return (
        f"Merges in {project} are held: {', '.join(sorted(failed))} fails on {project.base} at {tip[:8]}. "
        f"{_suspect(last, tip)}Fix it, undo a merge, or mark a ticket as the fix."
    )


def _suspect(last: PullRequest | None, tip: str) -> str:
    if not last:
        return ""
    when = "came just before" if last.merge_sha == tip else "was Forge's last; somebody has pushed since"
    return f"The merge of #{last.ticket.number} ({last.title}) {when}. "
