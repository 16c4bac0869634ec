"""Copies Forge's clones, with the work that is parked in them and the work that agents have not yet saved."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.db.models import Q

from agents.clone import Clone
from agents.git import Git, GitError
from agents.worktree import Worktree
from tickets import places
from tickets.core.lifecycle import Stage
from tickets.models import Ticket

log = logging.getLogger(__name__)


@contextmanager
def held_still() -> Iterator[None]:
    """No ref moves, and no worktree comes or goes. Agents work on, and a step that needs a clone waits."""
    with ExitStack() as locks:
        for path in _clones():
            locks.enter_context(_offline(path).exclusive())
        yield


def copy_into(folder: Path) -> list[Worktree]:
    """Inside `held_still`. Returns the copied worktrees, which `fold_in` can take its time over."""
    for path in _clones():
        _copy_clone(path, folder / "clones" / path.name)
    # At any other stage the work is saved, and what has been written since is a gate's.
    edited = Ticket.objects.filter(Q(stage=Stage.AGENT) | Q(taken_over=True), has_work=True, slot__isnull=False)
    edited, copies = edited.filter(worker__name=settings.FORGE_WORKER), []
    for ticket in edited:
        with _or_as_last_saved(places.worktree_name(ticket)):
            if copy := _copy_worktree(ticket, folder):
                copies.append(copy)
    return copies


def fold_in(copies: list[Worktree]) -> None:
    """Saves each on its ref in the copied clone. A restored Forge builds the worktree again from there."""
    for copy in copies:
        with _or_as_last_saved(f"{copy.path.parent.name}/{copy.path.name}"):
            copy.save()


@contextmanager
def _or_as_last_saved(worktree: str) -> Iterator[None]:
    """An agent can leave anything in its folder, and that must not cost the owner the whole backup."""
    try:
        yield
    except (OSError, GitError) as error:
        log.warning("The backup has %s as it was last saved, since its worktree cannot be read: %s", worktree, error)


def _clones() -> list[Path]:
    return sorted(places.folder("clones").glob("*.git"))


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


def _copy_worktree(ticket: Ticket, folder: Path) -> Worktree | None:
    """The live one is only read: saving it would race with the step that works in it."""
    live = places.worktree_of(ticket, _offline(places.folder("clones", f"{ticket.project.name}.git")))
    is_in_setup = ticket.project.setup and not live.is_set_up and not ticket.taken_over
    if is_in_setup or not live.holds_work or not (saved := live.saved()):
        return None
    clone = _offline(folder / "clones" / live.clone.path.name, ticket.project.commit_author)
    copy = Worktree(clone, folder / live.path.relative_to(places.folder()), live.copies, live.branch, live.ref)
    copy.path.mkdir(parents=True)
    with clone.index_of(saved.tree) as git:
        listing = Git(live.path, git.config, {**git.env, "GIT_WORK_TREE": str(live.path)})
        for name in listing.names("ls-files", "--cached", "--others", "--exclude-standard"):
            _copy_entry(live.path, copy.path, name)
    with suppress(FileNotFoundError):  # which files setup and the gates wrote
        (notes := copy.path.with_name(f".{copy.path.name}")).mkdir()
        shutil.copy(live.path.with_name(notes.name) / "litter.json", notes)
    return copy if live.holds_work else None  # one that is being removed has been saved


def _copy_entry(worktree: Path, copy: Path, name: str) -> None:
    source, target = worktree / name, copy / name
    if source.parent.resolve() != worktree.resolve() / Path(name).parent:
        return  # its folder has become a link, which is an entry of its own
    with suppress(FileNotFoundError, NotADirectoryError, shutil.SpecialFileError):  # deleted, or replaced
        source.lstat()
        target.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):  # a repository that the agent made
            shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
        elif source.is_dir() and not source.is_symlink():  # a submodule
            target.mkdir(exist_ok=True)
        else:
            shutil.copy2(source, target, follow_symlinks=False)
