"""Why the owner must see a change, even with merge=auto."""

from collections.abc import Sequence
from functools import cache

from agents.git.clone import Clone
from agents.git.diffs import FileChange
from agents.git.objects import LINK, Objects, objects_of
from agents.git.runner import printable
from agents.guidance import skills
from agents.guidance import tree as guidance_tree
from agents.guidance.instructions import read_instructions
from tickets.core.evidence import concerns
from tickets.core.own_checks import weakened_checks
from tickets.core.own_checks.tree import Tree
from tickets.models import Project


def concerns_about(project: Project, clone: Clone, fork: str, head: str, files: Sequence[FileChange]) -> list[str]:
    """Each concern is a sentence that names its file."""
    limits, of_packages = project.limits, [gate.command for gate in project.gates_by_package]
    commands = list(filter(None, [*project.gate_commands, project.test_command, project.setup, *of_packages]))
    with objects_of(clone.git) as objects:
        before, after = (_tree(objects, name) for name in (fork, head))
        of_agents = _steering_agents(objects, fork, files)
        return [*concerns(files, limits, of_agents), *weakened_checks(files, commands, limits.tests, before, after)]


def _steering_agents(objects: Objects, commit: str, files: Sequence[FileChange]) -> set[str]:
    """The files that instructions import, or that a link brings among the rules or skills, new ones included."""
    read_instructions(tree := guidance_tree.Tree(objects, commit))
    for folder in skills.SOURCES:
        list(tree.under(folder))
    folders = tuple(map(printable, tree.listed))
    return {*map(printable, tree.consulted), *(file.path for file in files if file.path.startswith(folders))}


def _tree(objects: Objects, name: str) -> Tree:
    entries = {printable(path): entry for path, entry in objects.files(name).items()}

    @cache
    def content(path: str) -> str:
        """A file that is too large stands as its id, so that a change to it still shows."""
        found = objects.read(entries[path])
        return entries[path].id if found is None else found.decode(errors="backslashreplace")

    return Tree(entries.keys(), {path for path, entry in entries.items() if entry.mode == LINK}, content)
