"""What a running step holds: its rows, its host and clone, and the right to write."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property

from django import db

from agents.git import history
from agents.git.clone import Clone, PendingCommit
from agents.git.runner import GitError
from agents.process import Stopped
from agents.sandbox import Sandbox
from agents.worktrees.worktree import Worktree, remove_folder
from tickets.changes.reading import Change, read_change
from tickets.changes.rework import read_rework
from tickets.core.lifecycle import Cause
from tickets.core.steps import OFFLINE
from tickets.hosts.base import Host
from tickets.hosts.registry import host_of
from tickets.models import Job, Pause, Project, PullRequest, StepRequest, Ticket, locked
from tickets.runtime import paths, sandboxes
from tickets.state import pauses

SandboxAndEndOfSetup = tuple[Sandbox, Callable[[], None]]


class Interrupted(Exception):
    """The step must end here. Nothing has failed, and the planner decides what comes next."""


class Blocked(Exception):
    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


class StepContext:
    def __init__(self, job: Job) -> None:
        self.job, self._ticket_id, self._pull_id = job, job.ticket_id, job.pull_id
        self._asked_at = 0.0

    def about(self, pull: PullRequest) -> "StepContext":
        """The same step and its right to write, for another pull request of the project: a rider of a merge train."""
        other = StepContext(self.job)
        other._ticket_id, other._pull_id = pull.ticket_id, pull.pk
        other.project, other.host, other.clone = self.project, self.host, self.clone
        return other

    @cached_property
    def project(self) -> Project:
        return Project.objects.get(jobs=self.job)

    @cached_property
    def ticket(self) -> Ticket:
        return self.project.tickets.get(pk=self._ticket_id or 0)

    @cached_property
    def pull(self) -> PullRequest:
        return self.ticket.pulls.get(pk=self._pull_id or 0)

    @cached_property
    def step_request(self) -> StepRequest:
        return StepRequest.objects.get(jobs=self.job)

    @cached_property
    def host(self) -> Host:
        return host_of(self.project)

    @cached_property
    def clone(self) -> Clone:
        clone = paths.clone_of(self.project)
        holds_work = self.job.ticket_id and self.ticket.has_work and self.ticket.worker_id == self.job.worker_id
        if self.job.ticket_id and not holds_work and self.job.step not in OFFLINE:
            self._catch_up(clone)
        return clone

    def _catch_up(self, clone: Clone) -> None:
        """The pull request's commits may have been made or fetched on another machine."""
        if pull := self.ticket.open_pull():
            commits = [commit for commit in {pull.head, pull.content, pull.fork} if commit]
            if clone.lacks(*commits):
                clone.fetch(*{self.project.base, pull.base, pull.branch})
                clone.obtain(*commits)

    @cached_property
    def worktree(self) -> Worktree:
        return paths.worktree_of(self.ticket, self.clone)

    @contextmanager
    def writing(self, *, even_if_stopped: bool = False) -> Iterator[None]:
        """Change `ticket` and `pull` here: they are read afresh on the way in, and saved on the way out.

        A step that was told to stop may record only what has already happened outside.
        """
        with locked():
            stop_asked = Job.objects.filter(pk=self.job.pk).values_list("stop_asked", flat=True).first()
            if stop_asked is None or (stop_asked and not even_if_stopped):
                raise Interrupted
            for row in ("ticket", "pull"):
                vars(self).pop(row, None)
            yield
            for row in ("ticket", "pull"):
                if row in vars(self):
                    vars(self)[row].save()

    def say(self, reason: str) -> None:
        """What the step is doing now."""
        with self.writing():
            self.ticket.reason = reason

    def stop_if_paused(self) -> None:
        """Before a push or a merge: the owner may have paused Forge since this step began."""
        if pauses.affecting(self.project).filter(cause=Pause.Cause.OWNER).exists():
            raise Interrupted

    def should_stop(self) -> bool:
        if time.monotonic() - self._asked_at < 0.25:
            return False
        try:
            if not Job.objects.filter(pk=self.job.pk, stop_asked=False).exists():
                return True
        except db.OperationalError:  # a long gate outlasts a restart of the database, and writes nothing meanwhile
            db.connection.close()
        self._asked_at = time.monotonic()
        return False

    def stopped(self) -> Exception:
        """What to raise when a command ended early: Forge stopped it, or something else killed it."""
        self._asked_at = 0
        return Interrupted() if self.should_stop() else Stopped("Its process was killed from outside Forge.")

    def fetch(self, *branches: str, base: str = "", tags: bool = False) -> list[str]:
        """The tips of the base, and of these branches. `tags` fetches those too, for the checkouts that follow."""
        base = base or self.project.base
        tips = self.clone.fetch(base, *branches, tags=tags)
        if not tips[0]:
            raise GitError(f"The branch {base} is gone. Restore it, or set another `base`.")
        return tips

    def fork_of(self, *commits: str) -> str:
        """Where the ticket's work on these commits leaves the base."""
        ticket, pull = self.ticket, self.ticket.last_own_pull()
        of_its_pull = [pull.fork, pull.updating_onto] if pull else []
        recorded = [*of_its_pull, ticket.fork, ticket.next_fork]
        if not (ticket.fork or ticket.known_tip or ticket.pushing) and (saved := self.worktree.saved()):
            recorded += saved.parents  # format 1 recorded no fork, and kept unpushed work directly on it
        return history.fork_point(self.clone, self.clone.tip(self.project.base), commits, recorded)

    def read_change(self, fork: str, head: str) -> Change:
        return read_change(self.project, self.clone, self.ticket.kind, fork, head)

    def read_new_change(self, fork: str, head: str) -> Change:
        """For a head that the pages are to show."""
        return replace(
            self.read_change(fork, head), rework=read_rework(self.clone, self.ticket.open_pull(), fork, head)
        )

    @contextmanager
    def in_worktree(self, *, for_gates: bool = False) -> Iterator[Sandbox]:
        """The ticket's worktree, which is open. Gates see its saved work as committed."""
        worktree, base, saved = self.worktree, self.project.base, self.worktree.last_saved()
        own_git = (
            worktree.git_for_gates(saved, self.ticket.commit_message or self.ticket.title, base)
            if for_gates
            else worktree.git_for_agent(saved, base)
        )
        sandbox = sandboxes.sandbox_for(self.project, worktree, paths.state_of(self.ticket), self.ticket.slot or 0)
        with sandboxes.opened(sandbox, self.project, worktree, own_git, ticket_id=self._ticket_id) as lent:
            yield lent

    @contextmanager
    def checkout(self, commit: str) -> Iterator[Sandbox]:
        """A temporary checkout that can only be read."""
        with self._checkout(PendingCommit(commit, (commit,)), writable=False) as (sandbox, _):
            yield sandbox

    def checkout_for_gates(
        self, commit: str, tree: str = "", *, learned: Sequence[str] | None = None
    ) -> AbstractContextManager[SandboxAndEndOfSetup]:
        """With other files if `tree` is given. Call the function after setup, so that its files leave `git status`.

        With `learned`, its caches are empty and its network learns: see `sandboxes.opened`.
        """
        return self._checkout(PendingCommit(tree or commit, (commit,)), writable=True, learned=learned)

    @contextmanager
    def _checkout(
        self, work: PendingCommit, *, writable: bool, learned: Sequence[str] | None = None
    ) -> Iterator[SandboxAndEndOfSetup]:
        folder, base = paths.folder("checkouts", self.job.pk), self.project.base
        worktree = Worktree(self.clone, folder / "tree", self.project.files_to_copy if writable else {})

        def end_setup() -> None:
            worktree.end_setup(succeeded=True)
            worktree.git_for_gates(work, "The change", base)

        try:
            worktree.build(work, self.clone.tip(base))
            own_git = worktree.git_for_gates(work, "The change", base)
            with paths.spare_slot() as slot:
                sandbox = sandboxes.sandbox_for(self.project, worktree, folder, slot, writable=writable)
                if learned is not None:
                    sandbox = replace(sandbox, cache=folder / "cache")
                with sandboxes.opened(
                    sandbox, self.project, worktree, own_git, ticket_id=self._ticket_id, learned=learned
                ) as lent:
                    yield lent, end_setup
        finally:
            worktree.remove()
            remove_folder(folder)
