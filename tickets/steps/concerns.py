"""Why the owner must see a change, even with merge=auto."""

from collections.abc import Sequence

from agents.clone import Clone
from agents.diffs import FileChange
from tickets.core.evidence import concerns
from tickets.models import Project


def concerns_about(project: Project, clone: Clone, fork: str, head: str, files: Sequence[FileChange]) -> list[str]:
    """Each is a sentence that names its file."""
    return list(concerns(files, project.limits))
