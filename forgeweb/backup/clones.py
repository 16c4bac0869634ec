"""Copies Forge's clones, with the work that is parked in them and the work that agents have not yet saved."""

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
def held_still() -> Iterator[None]:
    """No ref moves, and no worktree comes or goes. Agents work on, and a step that needs a clone waits."""
    with ExitStack() as locks:
        for path in _clones():
            locks.enter_context(_offline(path).exclusive())
        yield


def copy_into(folder: Path) -> None:
    """Inside `held_still`. A restored Forge builds each worktree again from its ref in the copied clone."""
    for path in _clones():
        _copy_clone(path, folder / "clones" / path.name)
    # At any other stage the work is saved, and what has been written since is a gate's.
    edited = Ticket.objects.filter(Q(stage=Stage.AGENT) | Q(taken_over=True), has_work=True, slot__isnull=False)
    for ticket in edited.filter(worker__name=settings.FORGE_WORKER):
        with _or_as_last_saved(paths.worktree_name(ticket)):
            _save_worktree(ticket, folder)


@contextmanager
def _or_as_last_saved(worktree: str) -> Iterator[None]:
    """An agent can leave anything in its folder, and that must not cost the owner the whole backup."""
    try:
        yield
    except (OSError, GitError) as error:
        log.warning("The backup has %s as it was last saved, since its worktree cannot be read: %s", worktree, error)


def _clones() -> list[Path]:
    return sorted(paths.folder("clones").glob("*.git"))


def _offline(path: Path, author: str = "") -> Clone:
    return Clone(path, url="", authorization="", author=author)


def _copy_clone(clone: Path, target: Path) -> None:
    """Whole, as undoing a merge needs commits that no ref holds. Its list of worktrees names this FORGE_HOME."""
    for folder, subfolders, files in os.walk(clone):
        place = Path(folder).relative_to(clone)
        if not place.parts and "worktrees" in subfolders:
            subfolders.remove("worktrees")
        (target / place).mkdir(parents=True)
        for name in files:
            with suppress(FileNotFoundError):  # git's draft of an object, which it writes under no lock
                shutil.copy2(clone / place / name, target / place / name)


def _save_worktree(ticket: Ticket, folder: Path) -> None:
    clone = Path("clones", f"{ticket.project.name}.git")
    live = paths.worktree_of(ticket, _offline(paths.folder(clone)))
    is_in_setup = ticket.project.setup and not live.is_set_up and not ticket.taken_over
    if not is_in_setup:
        live.save_into(_offline(folder / clone, ticket.project.commit_author))
