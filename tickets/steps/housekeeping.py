"""Frees disk space, and never deletes work that is neither merged nor saved."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone
from django_q.models import Task

from agents.git import GitError
from agents.worktree import remove_folder
from tickets import lifecycle, places
from tickets.core.lifecycle import FINISHED, Status
from tickets.models import ChangedFile, Job, Project, Ticket, TranscriptStep, Worker
from tickets.steps.assignment import Assignment

KEEP_MERGED_HEADS = "1.year.ago"  # undoing a merge needs its head, which no ref holds
TIDY_EVERY = timedelta(hours=1)


def restore(work: Assignment) -> None:
    """For an owner who takes over a parked ticket."""
    work.worktree.open(work.clone.tip(work.project.base))


def release(work: Assignment) -> None:
    if not work.job.ticket_id:
        _put_away(work)
        return
    if work.worktree.holds_work and not work.worktree.saved():
        places.rescue(work.job.folder)
        return
    if work.worktree.holds_work:
        work.worktree.save()
    work.worktree.remove()
    remove_folder(places.state_of(work.ticket))
    if work.ticket.status == Status.MERGED:
        work.worktree.forget()


def _put_away(work: Assignment) -> None:
    """A worktree that no ticket of this machine has. Its ticket may have gone on elsewhere."""
    ticket = places.ticket_of(work.job.folder)
    worktree = ticket and places.worktree_of(ticket, places.clone_of(ticket.project))
    if not (ticket and worktree and worktree.saved()):
        places.rescue(work.job.folder)
        return
    remove_folder(places.state_of(ticket))
    try:
        kept = worktree.forget()
    except GitError:  # no ticket backs off for this step, so it would fail at every tick
        places.rescue(work.job.folder)
        return
    if kept:
        where = f"{kept} in {worktree.clone.path}"
        with work.writing(even_if_stopped=True):
            lifecycle.record(ticket, f"What {work.job.worker} had not pushed is kept on {where}.")


def tidy(work: Assignment) -> None:
    now = timezone.now()
    Worker.objects.filter(pk=work.job.worker_id).update(tidy_at=now + TIDY_EVERY)
    cutoff = now - timedelta(days=settings.FORGE_KEEP_DAYS)
    old = Ticket.objects.filter(status__in=FINISHED, changed_at__lt=cutoff)
    TranscriptStep.objects.filter(run__finished_at__lt=cutoff).delete()
    ChangedFile.objects.filter(pull__ticket__in=old).exclude(patch="").update(patch="")
    Task.objects.filter(stopped__lt=cutoff).delete()

    checkouts = list(places.folder("checkouts").glob("*"))
    in_use = {str(job_id) for job_id in Job.objects.values_list("pk", flat=True)}
    for folder in checkouts:
        if folder.name not in in_use:
            remove_folder(folder)
    for project in Project.objects.all():
        _tidy_clone(project)


def _tidy_clone(project: Project) -> None:
    """Tickets that merged while parked had no worktree to release, so their refs go here."""
    clone = places.clone_of(project)
    if not clone.path.exists():
        return
    with clone.exclusive():
        numbers = clone.git("for-each-ref", "--format=%(refname:lstrip=3)", places.WORK_REFS).split()
        for ticket in project.issues.filter(number__in=numbers, status=Status.MERGED, jobs=None):
            worktree = places.worktree_of(ticket, clone)
            if not worktree.path.exists():
                worktree.forget()
        clone.git("worktree", "prune")
        git = clone.git.but({"gc.auto": "6700", "gc.autoDetach": "false", "gc.pruneExpire": KEEP_MERGED_HEADS})
        git("gc", "--auto", "--quiet")
