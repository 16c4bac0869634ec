"""Merges the pull request at the front of the queue, after checking everything again."""

from datetime import timedelta
from typing import assert_never

from django.utils import timezone

from agents.clone import BranchInUse
from tickets import lifecycle, outbox
from tickets.core.lifecycle import Cause, Kind, Status
from tickets.core.merge_policy import may_merge
from tickets.core.text import conventional, one_line
from tickets.hosts.base import Enqueued, Impossible, Merged, MergeResult, NeedsPerson, NotYet
from tickets.models import Event, HostWrite, Project
from tickets.steps import base_branch, watch
from tickets.steps.assignment import Assignment, Blocked
from tickets.steps.update import bring_up_to_date

SOONEST_RETRY, LATEST_RETRY = timedelta(seconds=0.2), timedelta(seconds=30)
POLLS_FOR_A_REWRITE, SECONDS_FOR_A_REWRITE = 12, 120


def merge(work: Assignment) -> None:
    if not watch.watch(work, before_merge=True):
        _retry_soon(work, "it has not seen the last push")
        return
    base, tip = work.fetch(work.pull.branch, base=work.pull.base)
    if _finish_if_landed(work, base):
        return
    watch.follow_head(work, tip)
    if work.ticket.kind in (Kind.DEPENDENCY, Kind.RELEASE):
        watch.vet_again(work)  # by the settings as they are now
    if work.project.ci == Project.CISource.HOST and work.pull.base == work.project.base:
        base_branch.look(work, base)
    if not _is_cleared(work):
        return
    if work.ticket.is_issue and not work.pull.is_revert and not work.host.issue(work.ticket.number).is_open:
        with work.writing():
            lifecycle.close(work.ticket, "Its issue was closed.")
    elif work.clone.git.contains(work.pull.head, base):
        _merge(work, base)
    elif _may_yet_be_rewritten(work):
        _retry_soon(work, "Release Please has not yet rewritten it for the last merge")
    else:
        try:
            bring_up_to_date(work, base)
        except BranchInUse as error:
            _follow(work, NeedsPerson(str(error)))


def _may_yet_be_rewritten(work: Assignment) -> bool:
    """Release Please rewrites its pull request after a merge that changes the notes, and after no other."""
    patience = timedelta(seconds=min(POLLS_FOR_A_REWRITE * work.project.poll_seconds, SECONDS_FOR_A_REWRITE))
    return work.ticket.kind == Kind.RELEASE and timezone.now() - (work.pull.idle_since or timezone.now()) < patience


def _is_cleared(work: Assignment) -> bool:
    pull = work.ticket.pulls.get(pk=work.pull.pk)  # with the project as it is now
    return work.ticket.status == Status.IN_REVIEW and pull.is_open and not pull.enqueued and may_merge(pull.facts())


def _merge(work: Assignment, base: str) -> None:
    head, method = work.pull.head, work.project.merge_method
    if work.pull.keeps_history:
        method = Project.MergeMethod.MERGE
    elif method == Project.MergeMethod.REBASE and work.clone.git("rev-list", "--merges", f"{base}..{head}"):
        method = Project.MergeMethod.SQUASH  # a rebase would drop what was resolved in those merges
    if work.ticket.is_issue:
        message = conventional(work.clone.summary(base, head), fallback=work.pull.title)
    else:
        message = conventional(work.pull.title, "", "chore(deps)" if work.ticket.kind == Kind.DEPENDENCY else "chore")
    with work.writing():  # the owner's last chance to have stopped it
        work.heed_pause()
        if not _is_cleared(work):
            return
        work.pull.merged_onto = base
    _follow(work, work.host.merge(work.pull.number, head, method, message))


def _follow(work: Assignment, result: MergeResult) -> None:
    match result:
        case Merged(sha):
            with work.writing(even_if_stopped=True):
                lifecycle.finish(work.ticket, work.pull, sha, "Merged.")
        case Enqueued():
            with work.writing(even_if_stopped=True):
                work.pull.enqueued, work.pull.held_reason, work.pull.poll_at = True, "", timezone.now()
        case NotYet(reason):
            _retry_soon(work, reason)
            _let_others_pass(work)
        case NeedsPerson(reason):
            with work.writing():
                pull, now = work.pull, timezone.now()
                if not pull.held_reason:
                    lifecycle.record(work.ticket, reason, kind=Event.Kind.TROUBLE)
                pull.held_reason, pull.queued_at = one_line(reason, 700), now
                pull.merge_at = now + timedelta(seconds=work.project.poll_seconds)
        case Impossible(reason):
            if watch.watch(work):  # a refusal can hide a merge that has just landed
                raise Blocked(Cause.MERGE, f"The host refuses the merge: {reason}")
        case _:
            assert_never(result)


def _retry_soon(work: Assignment, refusal: str) -> None:
    with work.writing():
        pull, now = work.pull, timezone.now()
        waited = now - (pull.idle_since or now)
        pull.refusal, pull.held_reason = one_line(refusal, 500), ""
        pull.merge_at = now + min(max(waited / 4, SOONEST_RETRY), LATEST_RETRY)


def _let_others_pass(work: Assignment) -> None:
    """A host can get stuck on one pull request."""
    with work.writing():
        if work.pull.idle_since and timezone.now() - work.pull.idle_since > LATEST_RETRY:
            work.pull.queued_at = timezone.now()


def _finish_if_landed(work: Assignment, base: str) -> bool:
    """After an error, the change can be on the base while its pull request still reads open."""
    pull, clone = work.pull, work.clone
    if not pull.merged_onto or pull.merged_onto == base:
        return False
    if pull.keeps_history and not clone.git.contains(base, pull.head):
        return False  # its files may be the base's own, so they prove nothing
    tree = clone.tree_of(pull.head)
    since = clone.git("log", "--first-parent", "--format=%T %H", f"{pull.merged_onto}..{base}").splitlines()
    landed = next((line.split()[1] for line in since if line.startswith(tree)), "")
    if not landed and clone.merge(pull.merged_onto, base, tree).tree != clone.tree_of(base):
        return False
    with work.writing(even_if_stopped=True):
        lifecycle.finish(work.ticket, work.pull, landed or base, "Merged, though the host answered with an error.")
        outbox.request(HostWrite.Kind.CLOSE_PULL, work.ticket, work.pull)
    return True
