"""Applies a bootstrap plan's changes. Each is safe to repeat, and the next plan holds what a failure left undone."""

from typing import assert_never

from filelock import FileLock

from agents.git.clone import PendingCommit
from agents.git.runner import GitError
from tickets.core.lifecycle import Kind
from tickets.errors import Refused
from tickets.hosts.base import HostError, Pull
from tickets.hosts.registry import host_of
from tickets.models import Project
from tickets.owner import projects
from tickets.runtime import paths
from tickets.shipping import adoption, opening
from tickets.shipping.bootstrap import planning
from tickets.shipping.bootstrap.changes import (
    BRANCH,
    AddFile,
    BootstrapPlan,
    Change,
    ChangeSettings,
    CreateBranch,
    CreateLabels,
    Follow,
    Propose,
    Protect,
)

SUMMARY = "set up checks, dependency updates and an issue template"


def apply(stale: Project, actor: str, *, develop: bool, shown: str = "") -> BootstrapPlan:
    """Returns the plan that it carried out. `shown` is the digest of the plan that the owner saw, if any."""
    with FileLock(paths.folder("bootstrap.lock")):  # a second run waits here, and then finds nothing to do
        project = Project.objects.get(pk=stale.pk)
        plan = planning.plan(project, develop=develop)
        if plan.changes and shown and shown != plan.digest:
            raise Refused("The repository or the settings have changed, so nothing was done. Check the new plan.")
        applier = ChangeApplier(project, actor)
        try:
            for change in plan.changes:
                applier.apply(change)
        except (HostError, GitError) as error:
            raise Refused(f"{error} Bootstrap again to finish.") from error
    if applier.refusals:
        raise Refused(f"{' '.join(applier.refusals)} The rest is done.")
    if plan.changes:
        project.events.create(text=f"Bootstrapped {project}.", actor=actor)
    return plan


class ChangeApplier:
    def __init__(self, project: Project, actor: str) -> None:
        self.project, self.actor = project, actor
        self.host, self.clone = host_of(project), paths.clone_of(project)
        self.pull: Pull | None = None
        self.refusals: list[str] = []

    def apply(self, change: Change) -> None:
        match change:
            case CreateBranch(name, commit):
                self.clone.push(commit, name, lease="")
            case ChangeSettings(values):
                projects.change(self.project, dict(values), self.actor)
                self.project.refresh_from_db()
            case CreateLabels(names):
                for name in names:
                    self.host.ensure_label(name)
            case AddFile():
                pass  # the file is part of the commit that Propose makes
            case Propose():
                self._propose(change)
            case Protect(branch, checks):
                try:
                    self.host.protect(branch, checks)
                except HostError as error:  # the pull request is open, and must still be followed
                    self.refusals.append(str(error))
            case Follow(existing):
                if pull := existing or self.pull:
                    adoption.follow(self.project, Kind.BOOTSTRAP, pull, self.actor)
            case _:
                assert_never(change)

    def _propose(self, change: Propose) -> None:
        title = self.project.own_subject("ci", SUMMARY)
        with self.clone.exclusive(), self.clone.index_of(change.parent) as git:
            for file in change.files:
                blob = git("hash-object", "-w", "--stdin", stdin=file.text)
                git("update-index", "--add", "--cacheinfo", "100644", blob, file.path)
            commit = self.clone.commit(PendingCommit(git("write-tree"), (change.parent,)), title)
        self.clone.push(commit, BRANCH, lease=change.lease)
        if existing := self.host.find_pull(BRANCH, change.base):
            self.host.describe_pull(existing.number, change.description)
        self.pull = existing or opening.find_or_open(self.host, BRANCH, change.base, title, change.description)
