"""Proposes how to set a repository up and check it, from its own files. It runs nothing."""

import re
import shlex
from collections.abc import Callable, Collection
from dataclasses import replace

from agents.gates.recipes import ci, go, jvm, node, others, python, ruby, rust, task_runners
from agents.gates.recipes.recipe import Recipe, merged
from agents.gates.recipes.repository import Repository

__all__ = ["Recipe", "propose"]

MOST_RECIPES = MOST_FOLDERS = 3
# Each stack's recipes, best first, and the endings of its source files.
STACKS: dict[Callable[[Repository], list[Recipe]], tuple[str, ...]] = {
    python.recipes: (".py",),
    node.recipes: (".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".vue", ".svelte"),
    go.recipes: (".go",),
    rust.recipes: (".rs",),
    ruby.recipes: (".rb",),
    jvm.recipes: (".java", ".kt", ".scala", ".groovy"),
    others.recipes: (".ex", ".exs", ".swift"),
}
MANIFEST_IN_FOLDER = (
    r"(?!(docs?|examples?|samples?|tests?|vendor|website|node_modules)/)\w[\w.-]*/(pyproject\.toml|setup\.py|manage\.py"
    r"|requirements\.txt|package\.json|go\.mod|Cargo\.toml|Gemfile|pom\.xml|build\.gradle(\.kts)?)"
)


def propose(paths: Collection[str], read: Callable[[str], str | None]) -> list[Recipe]:
    """`paths` is every file of the base's tree. Best first, at most three, no duplicates; empty if nothing is known."""
    repository = Repository(paths, read)
    parts = _stacks(repository)
    if not any(part[0].test_command for part in parts):
        parts = [*_folders(repository), *parts]
    found = list(dict.fromkeys(_with_own_commands(repository, _combined(parts))))
    found = [recipe for recipe in found if recipe.test_command] or [recipe for recipe in found if recipe.gates]
    return found if len(found) <= MOST_RECIPES else [found[0], *found[1 - MOST_RECIPES :]]


def _stacks(repository: Repository) -> list[list[Recipe]]:
    """The recipes of each stack at the root. The main stack comes first: it has tests, and the most source files."""
    ranked = [
        (bool(recipes[0].test_command), sum(path.endswith(endings) for path in repository.paths), recipes)
        for stack, endings in STACKS.items()
        if (recipes := stack(repository))
    ]
    return [recipes for *_, recipes in sorted(ranked, key=lambda entry: entry[:2], reverse=True)]


def _folders(repository: Repository) -> list[list[Recipe]]:
    """The recipes of projects one folder down, such as `backend` and `frontend`, the largest first."""
    names = dict.fromkeys(path.partition("/")[0] for path in repository.matching(MANIFEST_IN_FOLDER))
    inside = sorted(((name, repository.within(name)) for name in names), key=lambda pair: -len(pair[1].paths))
    return [
        [_moved(recipe, name) for recipe in stacks[0]]
        for name, folder in inside[:MOST_FOLDERS]
        if (stacks := _stacks(folder)) and stacks[0][0].test_command
    ]


def _moved(recipe: Recipe, folder: str) -> Recipe:
    enter = f"cd {shlex.quote(folder)}"
    if programs := re.search(r"\.venv|uv venv|\b(npm|pnpm|yarn|bun)\b", recipe.setup):
        enter += f' && PATH="$PWD/{"node_modules/.bin" if programs[1] else ".venv/bin"}:$PATH"'
    return Recipe(
        setup=recipe.setup and "\n".join(["set -e", f"({enter}", *recipe.setup_lines]) + ")",
        gates=tuple(f"{enter} && {gate}" for gate in recipe.gates),
        test_command=recipe.test_command and f"{enter} && {recipe.test_command}",
    )


def _combined(parts: list[list[Recipe]]) -> list[Recipe]:
    """First every part together, then the main part alone."""
    if not parts:
        return []
    main, *rest = parts
    return list(dict.fromkeys([merged([main[0], *(part[0] for part in rest if part[0].gates)]), *main]))


def _with_own_commands(repository: Repository, recipes: list[Recipe]) -> list[Recipe]:
    """If make or just runs the tests, its targets are the first recipe's only gates."""
    own = task_runners.recipes(repository)
    if not any(recipe.test_command for recipe in (*own, *recipes)):
        own = [merged([recipe, *own]) for recipe in ci.recipes(repository)] or own
    if not own or not recipes:
        return own or recipes
    if not own[0].test_command:
        return [merged([own[0], recipe]) for recipe in recipes]
    if any(recipe.test_command for recipe in recipes):
        own = own[:1]
    return [*(replace(recipe, setup=recipes[0].setup) for recipe in own), *recipes]
