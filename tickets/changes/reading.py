"""A pull request's change: read from git, examined under the project's settings, and kept in rows for the pages."""

from dataclasses import dataclass

from agents.git import history
from agents.git.clone import Clone
from agents.git.diffs import FileChange, changed_files
from agents.git.leaks import find_leaks, too_large_to_scan
from tickets.changes import shown_files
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
    shown: list[ChangedFile]  # not saved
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
        for row in self.shown:
            row.pk, row.pull = None, pull
        shown_files.keep(self.shown)


def read_change(project: Project, clone: Clone, kind: str, fork: str, head: str) -> Change:
    files, unscanned = changed_files(clone, fork, head), Paths(lines(project.unscanned_paths))
    policy = POLICIES[Kind(kind)]
    # Commits on a long-lived branch were scanned on their way there.
    theirs = [] if policy.keeps_history else history.by_people(history.commits(clone, head, fork))
    leaks = find_leaks(clone, fork, head, unscanned, [commit.sha for commit in theirs])
    is_whole = all(path in unscanned for path in too_large_to_scan(files))
    scan = PullRequest.Scan.FOUND if leaks else PullRequest.Scan.CLEAN if is_whole else PullRequest.Scan.PARTIAL
    concerns = concerns_about(project, clone, fork, head, files) if Vetting.FILES in policy.vetting else []
    ordered = shown_files.in_reading_order(files, project.limits.tests)
    shown = shown_files.rows_for(ChangedFile, clone, ordered, LONGEST_KEPT_PATCH)
    shown_files.add_texts(shown, clone, ordered)
    return Change(fork, head, files, shown, concerns, leaks, scan)


def fork_of(clone: Clone, pull: PullRequest, head: str) -> str:
    """A long-lived branch cannot be rebuilt, so all that it has and its base lacks is its change."""
    recorded = [] if pull.keeps_history else [pull.fork, pull.updating_onto, pull.ticket.fork]
    return history.fork_point(clone, clone.tip(pull.base), [head], recorded)
