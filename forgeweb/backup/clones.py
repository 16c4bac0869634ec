"""Copies Forge's clones, with the saved work in them and the edits that agents have not yet saved."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.db.models import Q

from agents.git.clone import Clone
from agents.git.runner import GitError
from tickets.core.lifecycle import Stage
from tickets.models import Ticket
from tickets.runtime import paths

log = logging.getLogger(__name__)


@contextmanager
def locking_clones() -> Iterator[None]:
    """Locks every clone, so that no ref moves and no worktree comes or goes.

    Agents keep running, and a step that needs a clone waits.
    """
    with ExitStack() as locks:
        for path in _clones():
            locks.enter_context(_without_remote(path).exclusive())
        yield


def copy_into(folder: Path) -> None:
    """Call it inside `locking_clones`. A restored Forge rebuilds each worktree from its ref in the copied clone."""
    for path in _clones():
        _copy_clone(path, folder / "clones" / path.name)
    # Only an agent or the owner leaves unsaved work. At other stages, new files in a worktree are a gate's.
    edited = Ticket.objects.filter(Q(stage=Stage.AGENT) | Q(taken_over=True), has_work=True, slot__isnull=False)
    for ticket in edited.filter(worker__name=settings.FORGE_WORKER):
        with _skipping_unreadable(paths.worktree_name(ticket)):
            _save_worktree(ticket, folder)


@contextmanager
def _skipping_unreadable(worktree: str) -> Iterator[None]:
    """Logs a worktree that cannot be read, so that what one agent left does not fail the whole backup."""
    try:
        yield
    except (OSError, GitError) as error:
        log.warning("The backup has %s as it was last saved, since its worktree cannot be read: %s", worktree, error)


def _clones() -> list[Path]:
    return sorted(paths.folder("clones").glob("*.git"))


def _without_remote(path: Path, author: str = "") -> Clone:
    return Clone(path, url="", authorization="", author=author)


def _copy_clone(clone: Path, target: Path) -> None:
    """Copies a clone file by file, since undoing a merge needs commits that no ref holds.

    Git's list of worktrees is left out, because its paths are in this FORGE_HOME.
    """
    for folder, subfolders, files in os.walk(clone):
        relative = Path(folder).relative_to(clone)
        if not relative.parts and "worktrees" in subfolders:
            subfolders.remove("worktrees")
        (target / relative).mkdir(parents=True)
        for name in files:
            with suppress(FileNotFoundError):  # git writes and renames temporary objects under no lock
                shutil.copy2(clone / relative / name, target / relative / name)


def _save_worktree(ticket: Ticket, folder: Path) -> None:
    clone = Path("clones", f"{ticket.project.name}.git")
    live = paths.worktree_of(ticket, _without_remote(paths.folder(clone)))
    is_in_setup = ticket.project.setup and not live.is_set_up and not ticket.taken_over
    if not is_in_setup:
        live.save_into(_without_remote(folder / clone, ticket.project.commit_author))
