"""Tells which of a commit's checks count, by the project's settings and the host's rules."""

from collections.abc import Collection

from tickets.core.checks import CI, Check, Demands, of_a_branch
from tickets.hosts.base import Host
from tickets.models import Project
from tickets.models.fields import lines


def demands_of_project(project: Project) -> Demands:
    """Without the host's rules, which cost requests."""
    return Demands(advisory=lines(project.advisory_checks))


def demands_on(project: Project, host: Host, branch: str) -> Demands:
    rules = host.protection(branch)
    return Demands(rules.required_checks, rules.requires_all_checks, lines(project.advisory_checks))


def on_branch(project: Project, host: Host, branch: str, sha: str, failed_before: Collection[str] = ()) -> list[Check]:
    """The checks that tell whether a long-lived branch is sound at this commit."""
    checks, demands = host.checks(sha), demands_of_project(project)
    if any(check.failure_allowed or (check.state is not CI.GREEN and demands.is_advisory(check)) for check in checks):
        demands = demands_on(project, host, branch)
    return of_a_branch(demands.counted(checks), failed_before)
