"""A pull request's content: read from git, and kept in rows for the pages."""

from dataclasses import dataclass

from agents.clone import Clone
from agents.diffs import FileChange, changed_files
from agents.secrets import scrub
from tickets.models import ChangedFile, PullRequest

LONGEST_KEPT_PATCH = 300_000


@dataclass(frozen=True)
class Change:
    fork: str  # where it leaves its base
    files: list[FileChange]
    patches: list[str]

    def keep_on(self, pull: PullRequest) -> None:
        pull.fork = self.fork
        pull.save()
        pull.files.all().delete()
        ChangedFile.objects.bulk_create(
            ChangedFile(pull=pull, path=file.path, added=file.added, removed=file.removed, patch=patch)
            for file, patch in zip(self.files, self.patches, strict=True)
        )


def read_change(clone: Clone, base: str, head: str) -> Change:
    fork = clone.merge_base(base, head)
    files = changed_files(clone, fork, head)
    patches = [scrub(file.patch) if file.patch and len(file.patch) <= LONGEST_KEPT_PATCH else "" for file in files]
    return Change(fork, files, patches)
