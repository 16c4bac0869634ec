"""Where things live in FORGE_HOME."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from socket import gethostname

from django.conf import settings
from django.db.models import Q
from filelock import FileLock, Timeout

from agents.git.clone import Clone
from agents.git.runner import printable
from agents.git.signing import Signing
from agents.worktrees.worktree import AGENTS_GIT, SaveOptions, Worktree
from tickets.hosts.registry import host_of
from tickets.models import Event, Project, Ticket
from tickets.state import transitions

FIRST_PORT, PORTS_PER_SLOT = 20000, 100
WORK_REFS = "refs/forge/work"


def folder(*parts: object) -> Path:
    return Path(settings.FORGE_HOME, *map(str, parts))


def clone_of(project: Project) -> Clone:
    host, path = host_of(project), folder("clones", f"{project.name}.git")
    signing = Signing(project.signing_key, project.sign_off)
    return Clone(path, host.git_url, host.git_authorization, project.commit_author, signing)


def worktree_name(ticket: Ticket) -> str:
    return f"{ticket.project.name}/{ticket.key}"


def worktree_names() -> list[str]:
    return [f"{path.parent.name}/{path.name}" for path in folder("worktrees").glob("*/[!.]*") if path.is_dir()]


def ticket_of(name: str) -> Ticket | None:
    """The ticket that a worktree is named after."""
    return Ticket.objects.filter(named).first() if (named := ticket_named(name)) else None


def ticket_named(name: str) -> Q:
    """Empty if it is no worktree's name."""
    project, _, key = name.partition("/")
    return Ticket.with_key(key) & Q(project__name=project) if re.fullmatch(r"(pr)?[1-9][0-9]{0,8}", key) else Q()


def worktree_address(ticket: Ticket) -> str:
    """The path of a ticket's worktree. On another machine it is HOST:PATH, as ssh and scp take it."""
    if ticket.worker and not ticket.worker.is_here:
        return f"{ticket.worker.host}:{Path(ticket.worker.home, 'worktrees', worktree_name(ticket))}"
    return str(folder("worktrees", worktree_name(ticket)))


def worktree_of(ticket: Ticket, clone: Clone) -> Worktree:
    project, name = ticket.project, worktree_name(ticket)
    lock, rescued = folder("locks", f"{name}.lock"), folder("rescued", project.name)
    save_options = SaveOptions(project.base, lock, rescued, partial(_tell_of_rescue, ticket))
    ref = f"{WORK_REFS}/{ticket.key}"
    return Worktree(clone, folder("worktrees", name), project.files_to_copy, ticket.branch, ref, save_options)


def _tell_of_rescue(ticket: Ticket, place: str, target: Path) -> None:
    what = f"The repository {place} in its worktree has commits or edits of its own, which Forge cannot push."
    if place == AGENTS_GIT:
        what = "The agent left a stash, or commits on another branch, which are not in the change."
    transitions.record(ticket, f"{what} They are kept in {target} on {gethostname()}.")


def state_of(ticket: Ticket) -> Path:
    """The folder of a ticket's conversations and its private HOME."""
    return folder("state", worktree_name(ticket))


@contextmanager
def spare_slot() -> Iterator[int]:
    """A number past the worktrees', so that a temporary checkout has ports of its own. A crash gives it back too."""
    folder("locks").mkdir(exist_ok=True)
    for slot in count(settings.FORGE_WORKTREES + 1):
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(folder("locks", f"slot-{slot}.lock"), blocking=False))
            except Timeout:
                continue
            yield slot
            return


def rescue(name: str, fault: str = "") -> None:
    """Moves a worktree aside whole, if no saved work explains it or a `fault` keeps it from being put away."""
    target, ticket = folder("rescued", f"{name}-{time.time_ns()}"), ticket_of(name)
    clone = Clone(folder("clones", f"{name.partition('/')[0]}.git"), url="", authorization="", author="")
    worktree = worktree_of(ticket, clone) if ticket else Worktree(clone, folder("worktrees", name), {})
    worktree.move_aside(target)
    why = (
        f"could not save or remove the worktree {name}"
        if fault
        else f"has no record of the work in the worktree {name}"
    )
    text = f"Forge {why}. It was moved to {target} on {gethostname()}. {fault}".strip()
    if ticket:
        transitions.record(ticket, printable(text), kind=Event.Kind.TROUBLE)
    else:
        Event.objects.create(kind=Event.Kind.TROUBLE, text=printable(text))
