"""What is new in a change since the owner last looked at it."""

from dataclasses import dataclass

from agents.git.clone import Clone
from agents.git.diffs import changed_files
from agents.secrets.detection import scrub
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
            ReworkedFile.objects.bulk_create(self.files)


def read_rework(clone: Clone, pull: PullRequest | None, fork: str, head: str) -> Rework | None:
    """What the owner saw is first moved onto the same base, so that the base's own changes do not show."""
    if not (pull and (seen := pull.owner_saw)):
        return None
    clone.obtain(seen, pull.owner_saw_fork)  # another machine may have made them
    if clone.lacks(seen, pull.owner_saw_fork):
        return Rework(seen, [])  # an earlier rework's files would pass for all that is new
    before = seen if pull.owner_saw_fork == fork else clone.merge(pull.owner_saw_fork, fork, seen).tree
    files = [
        ReworkedFile(
            path=file.path,
            old_path="" if file.old_path == file.path else file.old_path,
            added=file.added,
            removed=file.removed,
            patch=scrub(file.patch) if file.patch and len(file.patch) <= LONGEST_PATCH else "",
        )
        for file in changed_files(clone, before, head)[:MOST_FILES]
    ]
    return Rework(seen, files)
