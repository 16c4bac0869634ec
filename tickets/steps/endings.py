"""Follows a pull request that has ended. "Merged" is read from the base branch, whatever the host says."""

from dataclasses import dataclass

from agents import history
from agents.clone import Clone
from agents.diffs import changed_paths
from tickets import lifecycle, outbox
from tickets.core.lifecycle import ACTIVE, UNDER_REVIEW, Cause, Stage, Status
from tickets.hosts.base import Pull, PullState, Unavailable
from tickets.models import Event, HostWrite, PullRequest, Ticket
from tickets.steps.assignment import Assignment

LOOKS_FOR_A_MERGE = 4  # about 15 seconds, as a host's git can lag behind its API


@dataclass(frozen=True)
class Landing:
    sha: str  # a commit of the base that has the change
    head: str  # what was merged; empty if that is not known exactly


def follow(work: Assignment, pull: PullRequest, seen: Pull) -> bool:
    """Says whether it has ended."""
    if seen.state is PullState.MERGED:
        confirm_merge(work, pull, seen.head, seen.merge_sha)
    elif seen.state is PullState.CLOSED:
        # People also squash or cherry-pick a change by hand, and then close its pull request.
        may_have_landed = pull.merged_onto or (work.ticket.status in ACTIVE and not pull.withdrawn)
        if not (may_have_landed and finish_if_landed(work, pull, work.clone.fetch(pull.base)[0])):
            with work.writing(even_if_stopped=True):
                _note_closed(work.ticket, work.ticket.pulls.get(pk=pull.pk))
    return seen.state is not PullState.OPEN


def confirm_merge(work: Assignment, pull: PullRequest, head: str, merge_sha: str) -> None:
    """The host says that it merged `head` as `merge_sha`."""
    (base,) = work.clone.fetch(pull.base)
    work.clone.obtain(*filter(None, {head, pull.head}))
    if landing := base and _as_the_host_says(work.clone, pull, base, head, merge_sha):
        by_forge = pull.merged_onto or pull.enqueued
        _finish(work, pull, landing, "Merged." if by_forge else "Merged by hand.")
        return
    missing = f"The host says that pull request {pull.number} has merged, but {pull.base} does not have its change."
    if work.ticket.failures < LOOKS_FOR_A_MERGE:
        raise Unavailable(missing)
    with work.writing(even_if_stopped=True):
        _note_missing(work.ticket, work.ticket.pulls.get(pk=pull.pk), missing)


def finish_if_landed(work: Assignment, pull: PullRequest, base: str) -> bool:
    """For a change that is on the base though the host shows no merge: after an error, or by a person's hand."""
    if not (sha := base and _commit_with_change(work.clone, pull, base)):
        return False
    reason = "Merged, though the host answered with an error." if pull.merged_onto else f"{pull.base} has all of it."
    _finish(work, pull, Landing(sha, pull.head), reason, close_pull=True)
    return True


def _as_the_host_says(clone: Clone, pull: PullRequest, base: str, head: str, merge_sha: str) -> Landing | None:
    sha = merge_sha if merge_sha and clone.git.contains(base, merge_sha) else ""
    if sha and (pull.keeps_history or clone.lacks(pull.head, pull.fork)):
        return Landing(sha, "")  # its files prove nothing, or Forge no longer has them
    if head != pull.head and _only_adds_commits(clone, pull, head) and _has(clone, sha or base, pull.fork, head):
        return Landing(sha or base, head)
    if found := sha if sha and _has(clone, sha, pull.fork, pull.head) else _commit_with_change(clone, pull, base):
        return Landing(found, head if head == pull.head else "")
    # A person may have reworked it before merging. A branch that was reset to its base also reads as merged.
    paths = set(changed_paths(clone, pull.fork, pull.head)) if sha else set()
    return Landing(sha, "") if paths and paths <= set(changed_paths(clone, pull.fork, sha)) else None


def _only_adds_commits(clone: Clone, pull: PullRequest, head: str) -> bool:
    if not clone.git.contains(head, pull.head):
        return False
    return not any(commit.is_merge for commit in history.commits(clone, head, pull.head))


def _commit_with_change(clone: Clone, pull: PullRequest, base: str) -> str:
    if pull.keeps_history:  # its files may be the base's own, so they prove nothing
        return base if clone.git.contains(base, pull.head) else ""
    if clone.lacks(pull.head, pull.fork):
        return ""
    # Later commits may have changed the same lines, so first look for the merge itself.
    since = clone.git("log", "--first-parent", "--reverse", "--format=%T %H", f"{pull.fork}..{base}").splitlines()
    tree = clone.tree_of(pull.head)
    commit = next((line.split()[1] for line in since if line.startswith(tree)), base)
    return commit if _has(clone, commit, pull.fork, pull.head) else ""


def _has(clone: Clone, commit: str, fork: str, head: str) -> bool:
    if clone.tree_of(fork) == clone.tree_of(head):
        return False  # a change of nothing is on every commit
    return clone.git.contains(commit, head) or history.has_change(clone, commit, fork, head)


def _finish(work: Assignment, stale: PullRequest, landing: Landing, reason: str, *, close_pull: bool = False) -> None:
    more = work.read_change(stale.fork, landing.head) if landing.head not in ("", stale.head) else None
    with work.writing(even_if_stopped=True):
        pull = work.ticket.pulls.get(pk=stale.pk)
        if more:
            pull.move_head(more.head)
            more.keep_on(pull)
        elif not landing.head:
            pull.fork = ""  # so that no undo takes out only a part of it
        lifecycle.finish(work.ticket, pull, landing.sha, reason)
        if close_pull:
            outbox.request(HostWrite.Kind.CLOSE_PULL, work.ticket, pull)


def _note_closed(ticket: Ticket, pull: PullRequest) -> None:
    if not pull.is_open:
        return
    pull.state = PullState.CLOSED
    pull.save()
    closed_before_this_start = ticket.events.filter(new_status=Status.CLOSED, created_at__gt=pull.opened_at)
    is_wanted = not pull.withdrawn and (ticket.status in UNDER_REVIEW or not closed_before_this_start.exists())
    if ticket.status in ACTIVE and is_wanted:
        lifecycle.close(ticket, "Its pull request was closed.")


def _note_missing(ticket: Ticket, pull: PullRequest, missing: str) -> None:
    """Its branch and its saved work stay. Somebody may have taken it off the base on purpose, so the owner decides."""
    pull.state = PullState.CLOSED
    pull.save()
    if pull.withdrawn or ticket.status not in ACTIVE or (ticket.is_issue and ticket.status == Status.BLOCKED):
        lifecycle.record(ticket, missing, kind=Event.Kind.TROUBLE)
    elif ticket.is_issue and not pull.is_revert:
        ticket.stage = ticket.stage or Stage.PREPARE
        outbox.request(HostWrite.Kind.REOPEN_ISSUE, ticket)  # the host has closed it with the merge
        lifecycle.block(ticket, Cause.QUESTION, f"{missing} Retry to open another pull request, or close the ticket.")
    else:
        lifecycle.close(ticket, missing)
