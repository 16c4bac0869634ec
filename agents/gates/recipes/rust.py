"""Cargo packages and workspaces."""

from agents.gates.recipes import ci
from agents.gates.recipes.commands import first
from agents.gates.recipes.recipe import Recipe, recipe
from agents.gates.recipes.repository import Repository, table


def recipes(repository: Repository) -> list[Recipe]:
    if not repository.has("Cargo.toml"):
        return []
    jobs = ci.jobs(repository)
    setup = ["cargo fetch --locked"] if repository.has("Cargo.lock") else []
    lints = [first(jobs, r"cargo fmt(?=.*--check)"), first(jobs, r"cargo clippy(?!.*--fix)")]
    whole = "cargo test --workspace" if "workspace" in table(repository.toml("Cargo.toml")) else "cargo test"
    own = first(jobs, r"cargo test(?!.* (--no-run|--no-default-features|--target|--doc|--manifest-path|-p|-Z))")
    return [
        *(recipe(setup, test, before=lints) for test in (own, whole) if test),
        recipe([], "cargo test", before=lints),
    ]
