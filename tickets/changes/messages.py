"""The message with which a pull request lands."""

from collections.abc import Sequence

from agents.git import history
from tickets.core.kinds import Merge
from tickets.models import Project, PullRequest


def of_merge(project: Project, pull: PullRequest, branch: Sequence[history.Commit]) -> str:
    """For a squash or a merge commit."""
    if pull.policy.merge is not Merge.FORGES_COMMIT:
        return project.commit_message(pull.title, "", pull.policy.commit_type)
    message = history.joined(pull.message or pull.title, history.by_people(branch))
    return history.credited(project.commit_message(message, pull.title), branch)
