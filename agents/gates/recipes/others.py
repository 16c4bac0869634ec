"""Stacks that have one way to run their tests."""

from agents.gates.recipes.recipe import Recipe, recipe
from agents.gates.recipes.repository import Repository

BY_MANIFEST = {
    "mix.exs": recipe(["mix local.hex --force --if-missing", "mix deps.get"], "mix test"),
    "Package.swift": recipe([], "swift test"),
}


def recipes(repository: Repository) -> list[Recipe]:
    return [found for manifest, found in BY_MANIFEST.items() if repository.has(manifest)]
