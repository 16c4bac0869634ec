"""Frees disk space, and never deletes work that is neither merged nor saved."""

import logging
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from django_q.models import Task

from agents.folders import remove_folder
from agents.git.clone import Clone
from agents.git.runner import GitError
from agents.worktrees.records import records_by_name
from agents.worktrees.worktree import Worktree
from tickets.core.lifecycle import FINISHED, Status
from tickets.core.steps import Step
from tickets.hosts.base import PullState
from tickets.models import (
    Attachment,
    BaseShot,
    Brief,
    ChangedFile,
    CitedFile,
    Filing,
    Job,
    PagePair,
    Picture,
    Project,
    ReworkedFile,
    Ticket,
    TranscriptStep,
    Worker,
    locked,
)
from tickets.runtime import paths
from tickets.runtime.context import StepContext
from tickets.state import transitions
from tickets.steps.preview.sides import BASE_KEPT_FOR

log = logging.getLogger(__name__)

RETRIES_BEFORE_RESCUE = 2
KEEP_MERGED_HEADS = "1.year.ago"  # undoing a merge needs its head, which no ref holds
TIDY_EVERY = timedelta(hours=1)


def restore_worktree(context: StepContext) -> None:
    """Opens the worktree again, for an owner who takes over a ticket whose worktree was freed."""
    context.worktree.open(context.clone.tip(context.project.base))


def free_worktree(context: StepContext) -> None:
    if not context.job.ticket_id:
        _free_orphaned_worktree(context)
        return
    ticket, worktree = context.ticket, context.worktree
    if worktree.holds_work and not worktree.saved():
        paths.rescue(context.job.folder)
        return
    try:
        _save_and_remove(worktree)
    except (GitError, OSError) as error:
        has_failed_before = ticket.failed_step == Step.FREE_WORKTREE and ticket.failures >= RETRIES_BEFORE_RESCUE
        if not (has_failed_before and worktree.path.exists()):
            raise
        paths.rescue(context.job.folder, fault=str(error))
    _discard(paths.state_of(ticket))
    if _is_merge_on_base(ticket, context.clone):
        worktree.forget()


def _save_and_remove(worktree: Worktree) -> None:
    with worktree.exclusive():
        if worktree.holds_work:
            worktree.save()
        worktree.remove()


def _is_merge_on_base(ticket: Ticket, clone: Clone) -> bool:
    """Whether the ticket's merge is on the base, as last fetched. Its status only says what the host reported."""
    pull = ticket.pulls.filter(state=PullState.MERGED).order_by("merged_at").last()
    if not (ticket.status == Status.MERGED and pull and pull.merge_sha):
        return False
    return clone.git.contains(clone.tip(pull.base), pull.merge_sha)


def _discard(folder: Path) -> None:
    """Removes a folder that holds no work and no slot. A failure is only logged, so that it holds up nothing else."""
    try:
        remove_folder(folder)
    except OSError as error:
        log.warning("Cannot remove %s, so remove it by hand: %s", folder, error)


def _free_orphaned_worktree(context: StepContext) -> None:
    """Removes a worktree that no ticket on this machine uses. Its ticket may have moved to another machine."""
    ticket = paths.ticket_of(context.job.folder)
    worktree = ticket and paths.worktree_of(ticket, paths.clone_of(ticket.project))
    if not (ticket and worktree and worktree.saved()):
        paths.rescue(context.job.folder)
        return
    _discard(paths.state_of(ticket))
    if ticket.status == Status.MERGED:
        with suppress(GitError):  # another machine may have merged it
            worktree.clone.fetch(ticket.project.base)
    try:
        if ticket.status == Status.MERGED and not _is_merge_on_base(ticket, worktree.clone):
            _save_and_remove(worktree)
            return
        kept = worktree.forget()
    except (GitError, OSError) as error:  # no ticket backs off for this step, so it would fail at every tick
        paths.rescue(context.job.folder, fault=str(error))
        return
    if kept:
        where = f"{kept} in {worktree.clone.path}"
        with context.writing(even_if_stopped=True):
            transitions.record(ticket, f"What {context.job.worker} had not pushed is kept on {where}.")


def tidy(context: StepContext) -> None:
    now = timezone.now()
    Worker.objects.filter(pk=context.job.worker_id).update(tidy_at=now + TIDY_EVERY)
    cutoff = now - timedelta(days=settings.FORGE_KEEP_DAYS)
    old = Ticket.objects.filter(status__in=FINISHED, changed_at__lt=cutoff)
    TranscriptStep.objects.filter(run__finished_at__lt=cutoff).delete()
    with_content = ChangedFile.objects.filter(pull__ticket__in=old).exclude(
        patch="", old_picture=None, new_picture=None
    )
    with_content.update(patch="", text="", old_picture=None, new_picture=None)
    CitedFile.objects.filter(review__pull__ticket__in=old).delete()
    PagePair.objects.filter(pull__ticket__in=old).delete()
    BaseShot.objects.filter(taken_at__lt=max(cutoff, now - BASE_KEPT_FOR)).delete()
    Brief.objects.filter(run__finished_at__lt=cutoff).delete()
    Attachment.objects.filter(ticket__in=old).exclude(address="").delete()  # a new start fetches them again
    ReworkedFile.objects.filter(pull__ticket__in=old).delete()
    Filing.objects.filter(created_at__lt=min(cutoff, now - timedelta(days=1)), is_scheduled=False).delete()
    with locked():
        Picture.unused().delete()
    Task.objects.filter(stopped__lt=cutoff).delete()

    checkouts = list(paths.folder("checkouts").glob("*"))
    in_use = {str(job_id) for job_id in Job.objects.values_list("pk", flat=True)}
    for folder in checkouts:
        if folder.name not in in_use:
            _discard(folder)
    for project in Project.objects.all():
        _tidy_clone(project)


def _tidy_clone(project: Project) -> None:
    """Prunes the clone. A ticket that merged while it had no worktree still has refs, which are deleted here."""
    clone = paths.clone_of(project)
    if not clone.path.exists():
        return
    # Pruning drops the record of a folder that has moved or gone, and with it the commits of its submodules.
    for ticket in filter(None, map(paths.ticket_of, records_by_name(clone.path).values())):
        worktree = paths.worktree_of(ticket, clone)
        with worktree.exclusive():
            if not worktree.path.exists():
                worktree.remove()
    keys = clone.git.attempt("for-each-ref", "--format=%(refname:lstrip=3)", paths.WORK_REFS).stdout.split()
    merged = project.tickets.filter(
        number__in=[key.removeprefix("pr") for key in keys], status=Status.MERGED, jobs=None
    )
    for ticket in (ticket for ticket in merged if ticket.key in keys):
        worktree = paths.worktree_of(ticket, clone)
        if not worktree.path.exists() and _is_merge_on_base(ticket, clone):
            worktree.forget()
    with clone.exclusive():
        clone.git("worktree", "prune")
        git = clone.git.with_settings(
            {"gc.auto": "6700", "gc.autoDetach": "false", "gc.pruneExpire": KEEP_MERGED_HEADS}
        )
        git("gc", "--auto", "--quiet")
