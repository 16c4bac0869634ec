"""Go modules and workspaces."""

import re

from agents.gates.recipes import ci
from agents.gates.recipes.commands import first
from agents.gates.recipes.recipe import Recipe, recipe
from agents.gates.recipes.repository import Repository


def recipes(repository: Repository) -> list[Recipe]:
    modules = re.findall(r"^(?:use)?[ \t]*(\.[\w./-]*)\s*$", repository.text("go.work"), re.MULTILINE)
    if not (modules or repository.has("go.mod")):
        return []
    packages = " ".join(f"{module.rstrip('/')}/..." for module in modules or ["."])
    setup = ["go mod download"] if repository.has("go.sum") and not repository.has("vendor/modules.txt") else []
    tests = [first(ci.jobs(repository), r"go test(?!.* -(bench|fuzz|run|c\b))"), f"go test {packages}"]
    tests.append(f"go test -short {packages}")
    return [recipe(setup, test, before=[f"go vet {packages}"]) for test in tests if test]
