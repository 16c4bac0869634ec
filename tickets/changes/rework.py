"""What is new in a change since the owner last looked at it."""

from dataclasses import dataclass

from agents.git.clone import Clone
from agents.git.diffs import changed_files
from tickets.changes import shown_files
from tickets.models import PullRequest, ReworkedFile

MOST_FILES = 50
LONGEST_PATCH = 20_000


@dataclass(frozen=True)
class Rework:
    since: str  # the head that the owner saw
    files: list[ReworkedFile]

    def keep_on(self, pull: PullRequest) -> None:
        if pull.owner_saw == self.since:
            pull.reworked_files.all().delete()
            for file in self.files:
                file.pull = pull
            shown_files.keep(self.files)


def read_rework(clone: Clone, pull: PullRequest | None, fork: str, head: str) -> Rework | None:
    """What the owner saw is first moved onto the same base, so that the base's own changes do not show."""
    if not (pull and (seen := pull.owner_saw)):
        return None
    clone.obtain(seen, pull.owner_saw_fork)  # another machine may have made them
    if clone.lacks(seen, pull.owner_saw_fork):
        return Rework(seen, [])  # an earlier rework's files would pass for all that is new
    before = seen if pull.owner_saw_fork == fork else clone.merge(pull.owner_saw_fork, fork, seen).tree
    files = shown_files.in_reading_order(changed_files(clone, before, head), pull.project.limits.tests)
    return Rework(seen, shown_files.rows_for(ReworkedFile, clone, files[:MOST_FILES], LONGEST_PATCH))
