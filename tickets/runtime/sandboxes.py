"""A project's sandbox for one checkout: what it shows, its limits and its network."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from django import db
from django.conf import settings

from agents.cli import codex_config
from agents.limits import Limits
from agents.network.proxy import MOST_CALLS, Call
from agents.network.restricted import RestrictedNetwork
from agents.sandbox import LentGit, Sandbox
from agents.sandbox.environment import command_environment
from agents.secrets.redaction import remember_secrets_in
from agents.worktrees.own_git import OwnGit
from agents.worktrees.worktree import Worktree
from tickets.models import Project, RefusedHost, locked
from tickets.models.fields import lines
from tickets.runtime import paths


def sandbox_for(project: Project, worktree: Worktree, state: Path, slot: int, *, writable: bool = True) -> Sandbox:
    """Without its git directory and its network, which `opened` adds."""
    remember_secrets_in(project.environment)
    ports = {"FORGE_SLOT": str(slot), "FORGE_PORT": str(paths.FIRST_PORT + slot * paths.PORTS_PER_SLOT)}
    expand = partial(re.sub, r"\$\{(FORGE_SLOT|FORGE_PORT)\}", lambda found: ports[found[1]])
    return Sandbox(
        mode=settings.FORGE_SANDBOX,
        workdir=worktree.path,
        writable=writable,
        git_dir=worktree.clone.path,
        home=state / "home",
        cache=paths.folder("caches", project.name),
        hidden=(paths.folder(),),
        secret_files=tuple(map(Path, Project.objects.exclude(signing_key="").values_list("signing_key", flat=True))),
        extra_paths=tuple(lines(project.sandbox_paths)),
        env={name: expand(value) for name, value in project.environment.items()} | ports,
        agent_only=codex_config.key_names(project.environment) if "codex" in project.agent_names else (),
        uses_gateway=settings.FORGE_GATEWAY == "on",
    )


@contextmanager
def opened(
    sandbox: Sandbox,
    project: Project,
    worktree: Worktree,
    own_git: OwnGit,
    *,
    ticket_id: int | None,
    learned: Sequence[str] | None = None,
) -> Iterator[Sandbox]:
    """With `learned`, the entries found so far, its network records the calls that the settings would refuse."""
    # They are read afresh, so that a host that the owner allows counts from a long step's next command.
    now = Project.objects.only("network", "allowed_hosts", "memory_mb", "max_processes").get(pk=project.pk)
    folders = (sandbox.workdir, sandbox.home, own_git.folder) if sandbox.writable else ()
    limits = Limits(now.memory_mb, now.max_processes, settings.FORGE_MIN_FREE_GB, paths.folder(), folders)
    with ExitStack() as stack:
        network = None
        if now.is_restricted or learned is not None:
            env = command_environment(sandbox.home, sandbox.cache, sandbox.env)
            allowed = [*lines(now.allowed_hosts), *(learned or ())]
            network = stack.enter_context(closing(RestrictedNetwork(allowed, env, learns=learned is not None)))
            if learned is None:
                stack.callback(lambda: _record(project, ticket_id, network.refused() if network else ()))
        if not sandbox.is_confined:
            stack.enter_context(worktree.pointing_to(own_git))
        lent_git = LentGit(own_git.folder, own_git.pointer, own_git.excludes)
        yield replace(sandbox, own_git=lent_git, network=network, limits=limits)


def _record(project: Project, ticket_id: int | None, refused: Iterable[Call]) -> None:
    """The list is not worth a step's result, should the database be away."""
    if not (calls := list(refused)):
        return
    with suppress(db.DatabaseError), locked():
        rows = RefusedHost.objects.filter(project=project, ticket=ticket_id)
        known = {row.call for row in rows}
        for call in [call for call in calls if call not in known][: max(MOST_CALLS - len(known), 0)]:
            rows.create(project=project, ticket_id=ticket_id, address=call.address, **call.destination._asdict())
