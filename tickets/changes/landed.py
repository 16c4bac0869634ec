"""Looks on the base branch for a pull request's change, however it was merged."""

from dataclasses import dataclass

from agents.git import history
from agents.git.clone import Clone
from agents.git.diffs import changed_files, changed_paths, same_edits
from tickets.models import PullRequest


@dataclass(frozen=True)
class Landing:
    sha: str  # a commit of the base that has the change
    head: str  # what was merged; empty if that is not known exactly


def find_unreported_merge(clone: Clone, pull: PullRequest, base: str, head: str) -> Landing | None:
    if pull.keeps_history:  # its files may be the base's own, so they prove nothing
        return Landing(base, pull.head) if clone.git.contains(base, pull.head) else None
    if clone.lacks(pull.head, pull.fork):
        return None
    clone.obtain(head)
    for candidate in (head, pull.head) if _only_adds_commits(clone, pull, head) else (pull.head,):
        sha = _commit_with_files(clone, pull.fork, base, candidate)
        # A person may try a change on the base and take it off again, so only Forge's own merge counts in the past.
        if _has(clone, sha if pull.merged_onto else base, pull.fork, candidate):
            is_known = head in (candidate, pull.updating_to) and _brought_no_more(clone, sha, pull.fork, candidate)
            return Landing(sha, candidate if is_known else "")
    return None


def find_reported_merge(clone: Clone, pull: PullRequest, base: str, head: str, merge_sha: str) -> Landing | None:
    sha = merge_sha if merge_sha and clone.git.contains(base, merge_sha) else ""
    if pull.keeps_history or clone.lacks(pull.head, pull.fork):  # its files prove nothing, or Forge no longer has them
        return Landing(sha, "") if sha else find_unreported_merge(clone, pull, base, head)
    if _only_adds_commits(clone, pull, head) and _has(clone, sha or base, pull.fork, head):
        return Landing(sha or base, head)
    known_head = head if head == pull.head else ""
    if sha and _has(clone, sha, pull.fork, pull.head):
        return Landing(sha, known_head)
    if _has(clone, commit := _commit_with_files(clone, pull.fork, base, pull.head), pull.fork, pull.head):
        return Landing(commit, known_head)
    return Landing(sha, "") if sha and _was_reworked(clone, pull, head, sha) else None


def _only_adds_commits(clone: Clone, pull: PullRequest, head: str) -> bool:
    if head == pull.head or not clone.git.contains(head, pull.head):
        return False
    return not any(commit.is_merge for commit in history.commits(clone, head, pull.head))


def _was_reworked(clone: Clone, pull: PullRequest, head: str, sha: str) -> bool:
    """Whether a person merged their own version of the change as `sha`."""
    if sha == head:  # a fast-forward, but a branch that was reset to its base reads the same
        before, after = (history.commits(clone, tip, pull.fork) for tip in (pull.head, head))
        if not {commit.authorship for commit in before} & {commit.authorship for commit in after}:
            return False
    elif clone.tree_of(sha) == clone.git.resolve(f"{sha}^^{{tree}}"):  # a merge that kept nothing
        return False
    paths = set(changed_paths(clone, pull.fork, pull.head))
    return bool(paths) and paths <= set(changed_paths(clone, pull.fork, sha))


def _commit_with_files(clone: Clone, fork: str, base: str, head: str) -> str:
    """The base's commit that has exactly the files of `head`, or else its tip. Later ones may edit the same lines."""
    since = clone.git("log", "--first-parent", "--reverse", "--format=%T %H", f"{fork}..{base}").splitlines()
    tree = clone.tree_of(head)
    return next((line.split()[1] for line in since if line.startswith(tree)), base)


def _has(clone: Clone, commit: str, fork: str, head: str) -> bool:
    if clone.tree_of(fork) == clone.tree_of(head):
        return False  # a change of nothing is on every commit
    return history.has_merged(clone, commit, head) or history.has_change(clone, commit, fork, head)


def _brought_no_more(clone: Clone, sha: str, fork: str, head: str) -> bool:
    """A squash by hand can hold commits that Forge never saw."""
    if clone.tree_of(sha) == clone.tree_of(head) or clone.git.contains(sha, head):
        return True
    parent = clone.git.resolve(f"{sha}^")
    return bool(parent) and same_edits(changed_files(clone, parent, sha), changed_files(clone, fork, head))
