"""Settings that are saved though they cannot work yet, as the owner may be about to make what they name."""

import os
from collections.abc import Collection, Iterator

from agents.cli.command import Command
from agents.git.runner import GitError
from tickets.models import Project
from tickets.runtime import paths
from tickets.sprints import vault


def doubts_about(project: Project, changed: Collection[str]) -> Iterator[str]:
    if "agent_command" in changed and project.agent_command and (doubt := Command(project.agent_command).doubt()):
        yield doubt
    if "vault" in changed and (doubt := _about_the_vault(project)):
        yield doubt
    if "promote_to" in changed and project.promote_to and (doubt := _about_promotion(project)):
        yield doubt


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
