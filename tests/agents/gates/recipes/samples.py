"""Small repositories, as dictionaries of their files."""

import json

from agents.gates.recipes import propose

PACKAGE = '[build-system]\nrequires = ["setuptools"]\n[project]\nname = "app"\nversion = "1"\n'
PYTEST_FILE = {"tests/test_app.py": "def test_it():\n    assert True\n"}


def proposed(files):
    recipes = propose(files, files.get)
    assert len(set(recipes)) == len(recipes) <= 3
    for recipe in recipes:
        assert not recipe.test_command or recipe.test_command in recipe.gates
        assert all(gate.splitlines() == [gate] for gate in recipe.gates)
    return recipes


def best(files):
    return proposed(files)[0]


def commands_for_tests(files):
    return [recipe.test_command for recipe in proposed(files)]


def package(scripts, **fields):
    return {"package.json": json.dumps({"scripts": scripts, **fields})}


def workflow(*steps, on="push", name="ci", **job):
    """A step is a script, or a dictionary. JSON is YAML too."""
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {f".github/workflows/{name}.yml": json.dumps({"on": on, "jobs": {"main": {"steps": steps, **job}}})}
