"""The recipes that Forge proposes for a project, from the files on its base."""

from dataclasses import replace

from agents.gates.recipes import Recipe, propose
from agents.gates.recipes.preview import preview_command
from agents.gates.recipes.repository import Repository
from agents.git.clone import Clone
from agents.git.objects import objects_of
from tickets.models import Project
from tickets.models.fields import lines

SETTINGS = ("setup", "gates", "test_command")


def proposals(clone: Clone, tip: str) -> list[Recipe]:
    with objects_of(clone.git) as objects:
        return propose(objects.files(tip), lambda path: clone.read(tip, path))


def proposed_preview_command(clone: Clone, tip: str) -> str:
    with objects_of(clone.git) as objects:
        return preview_command(Repository(objects.files(tip), lambda path: clone.read(tip, path)))


def adopt(project: Project, recipe: Recipe) -> None:
    """Changes, in memory, those settings that the owner did not give."""
    for name, value in as_settings(recipe).items():
        if name in lines(project.proposed):
            setattr(project, name, value)


def as_settings(recipe: Recipe) -> dict[str, str]:
    return {"setup": recipe.setup, "gates": "\n".join(recipe.gates), "test_command": recipe.test_command}


def candidates(project: Project, clone: Clone, tip: str) -> list[Recipe]:
    """The project's own recipe, or while its gates are only proposed, all that the base's files propose now."""
    if "gates" not in (proposed := lines(project.proposed)):
        return [project.recipe]
    found = proposals(clone, tip)
    found = found if "setup" in proposed else [replace(recipe, setup=project.setup) for recipe in found]
    return list(dict.fromkeys(found)) or [project.recipe]
