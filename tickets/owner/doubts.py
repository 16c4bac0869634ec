"""Settings that are saved though they cannot work yet, as the owner may be about to make what they name."""

import os
from collections.abc import Collection, Iterator

from django.conf import settings

from agents.cli.command import Command
from agents.git.objects import objects_of
from agents.git.runner import GitError
from agents.guidance import mcp
from agents.guidance.tree import Tree
from agents.network.rules import Destination
from agents.preview.session import chromium_problem
from agents.sandbox import restriction_problem
from tickets.models import Project
from tickets.models.fields import lines
from tickets.runtime import paths
from tickets.sprints import vault

AGENTS_MEMORY_MB = 400
OF_PREVIEWS = ("preview_paths", "preview_script", "preview_when")


def doubts_about(project: Project, changed: Collection[str]) -> Iterator[str]:
    if "agent_command" in changed and project.agent_command and (doubt := Command(project.agent_command).doubt()):
        yield doubt
    if project.dev_agent != "claude" and (
        unused := [n for n in ("mcp_servers", "web") if n in changed and getattr(project, n)]
    ):
        yield f"Only Claude Code uses {' and '.join(unused)}, and the developer is {project.dev_agent}."
    if "mcp_servers" in changed and project.mcp_servers:
        yield from _about_mcp_servers(project)
    if "network" in changed and project.is_restricted and (problem := restriction_problem(settings.FORGE_SANDBOX)):
        yield f"Nothing can run on this machine with network=restricted, as {problem}"
    if "allowed_hosts" in changed:
        yield from _about_allowed_hosts(project)
    if "memory_mb" in changed and 0 < project.memory_mb < AGENTS_MEMORY_MB and project.dev_agent != "command":
        yield f"memory_mb applies to the agent too, which can need {AGENTS_MEMORY_MB} MB by itself."
    if "preview_command" in changed and project.preview_command:
        yield from filter(None, [chromium_problem(settings.FORGE_CHROMIUM_BIN)])
    if not project.preview_command and any(name in changed and getattr(project, name) for name in OF_PREVIEWS):
        yield "There are no previews until you set preview_command."
    if "vault" in changed and (doubt := _about_the_vault(project)):
        yield doubt
    if "promote_to" in changed and project.promote_to and (doubt := _about_promotion(project)):
        yield doubt


def _about_allowed_hosts(project: Project) -> Iterator[str]:
    if project.allowed_hosts and not project.is_restricted:
        yield "allowed_hosts has no effect until you set network=restricted."
    for rule in project.host_rules:
        if rule.pattern.startswith("*.") and rule.pattern.count(".") == 1:
            yield f"{rule} allows a whole top-level domain. If anybody can register a name there, it allows them too."
        if not rule.port and Destination(rule.pattern, 0).is_loopback:
            yield f"{rule} needs a port to appear in the sandbox. Write it like {Destination(rule.pattern, 5432)}."


def _about_the_vault(project: Project) -> str:
    try:
        folder = vault.folder_of(project)
        nearest = next(place for place in (folder, *folder.parents) if place.exists())
    except (OSError, RuntimeError) as error:  # too long a name, or an unknown user's home
        return f"No note can be written in the vault ({error}). Choose another."
    if nearest.is_dir() and os.access(nearest, os.W_OK) and not nearest.is_relative_to("/proc"):
        return ""
    return f"No note can be written in the vault, as {nearest} is not a folder that Forge may write. Choose another."


def _about_promotion(project: Project) -> str:
    try:
        (tip,) = paths.clone_of(project).fetch(project.promote_to)
    except GitError as error:
        return f"Forge could not look for the branch {project.promote_to}. {error}"
    return (
        ""
        if tip
        else f"There is no branch {project.promote_to}, so nothing can be promoted. Push it, or choose another."
    )


def _about_mcp_servers(project: Project) -> Iterator[str]:
    clone = paths.clone_of(project)
    if base := clone.tip(project.base):
        with objects_of(clone.git) as objects:
            defined = mcp.servers_of(Tree(objects, base))
        for name in lines(project.mcp_servers):
            if name not in defined:
                yield f".mcp.json on {project.base} has no server {name}. It has: {', '.join(defined) or 'none'}."
