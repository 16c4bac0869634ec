"""Finds what would make the host refuse a ticket's branch or its commits, before an agent is paid."""

from agents.git.clone import Clone
from agents.git.signing import key_problem
from tickets.hosts.base import Host
from tickets.models import Project


def branch_problem(clone: Clone, branch: str) -> str:
    other = clone.branch_in_the_way(branch)
    return other and clash(branch, other)


def clash(branch: str, other: str) -> str:
    remedy = "Set another branch_prefix, or rename that branch."
    return f"Git cannot make a branch such as {branch} while there is one named {other}. {remedy}"


def signing_problem(project: Project, host: Host) -> str:
    if project.signing_key and (problem := key_problem(project.signing_key)):
        return f"Its signing_key cannot be used. {problem}"
    return host.signature_problem(project.base, project.merge_method, has_key=bool(project.signing_key))
