"""A pull request's change: read from git, examined under the project's settings, and kept in rows for the pages."""

from dataclasses import dataclass

from agents.git import history
from agents.git.clone import Clone
from agents.git.diffs import FileChange, changed_files
from agents.git.leaks import find_leaks, too_large_to_scan
from agents.secrets.detection import scrub
from tickets.changes.concerns import concerns_about
from tickets.changes.rework import Rework
from tickets.core.evidence import Paths
from tickets.core.kinds import POLICIES, Vetting
from tickets.core.lifecycle import Kind
from tickets.models import ChangedFile, Project, PullRequest
from tickets.models.fields import lines

LONGEST_KEPT_PATCH = 300_000


@dataclass(frozen=True)
class Change:
    fork: str  # where it leaves its base
    head: str
    files: list[FileChange]
    patches: list[str]  # as the pages show them
    concerns: list[str]  # why the owner must see it, by its files
    leaks: list[str]  # where it has what looks like a credential
    scan: PullRequest.Scan
    rework: Rework | None = None

    def keep_on(self, pull: PullRequest) -> None:
        pull.fork = self.fork
        pull.save()
        if self.rework:
            self.rework.keep_on(pull)
        pull.files.all().delete()
        ChangedFile.objects.bulk_create(
            ChangedFile(
                pull=pull,
                path=file.path,
                old_path="" if file.old_path == file.path else file.old_path,
                added=file.added,
                removed=file.removed,
                patch=patch,
            )
            for file, patch in zip(self.files, self.patches, strict=True)
        )


def read_change(project: Project, clone: Clone, kind: str, fork: str, head: str) -> Change:
    files, unscanned = changed_files(clone, fork, head), Paths(lines(project.unscanned_paths))
    policy = POLICIES[Kind(kind)]
    # Commits on a long-lived branch were scanned on their way there.
    theirs = [] if policy.keeps_history else history.by_people(history.commits(clone, head, fork))
    leaks = find_leaks(clone, fork, head, unscanned, [commit.sha for commit in theirs])
    is_whole = all(path in unscanned for path in too_large_to_scan(files))
    scan = PullRequest.Scan.FOUND if leaks else PullRequest.Scan.CLEAN if is_whole else PullRequest.Scan.PARTIAL
    concerns = concerns_about(project, clone, fork, head, files) if Vetting.FILES in policy.vetting else []
    patches = [scrub(file.patch) if file.patch and len(file.patch) <= LONGEST_KEPT_PATCH else "" for file in files]
    return Change(fork, head, files, patches, concerns, leaks, scan)


def fork_of(clone: Clone, pull: PullRequest, head: str) -> str:
    """A long-lived branch cannot be rebuilt, so all that it has and its base lacks is its change."""
    recorded = [] if pull.keeps_history else [pull.fork, pull.updating_onto, pull.ticket.fork]
    return history.fork_point(clone, clone.tip(pull.base), [head], recorded)
