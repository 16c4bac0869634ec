"""Reads a noxfile's test session as a job, without running the file."""

import ast
import shlex
import warnings

from agents.gates.recipes.commands import Job
from agents.gates.recipes.repository import Repository

SESSIONS = ("tests", "test", "unit", "pytest")
PREFIXES: dict[str, list[str]] = {"install": ["pip", "install"], "run": [], "run_install": [], "run_always": []}


def jobs(repository: Repository) -> list[Job]:
    """nox itself is the last command, for a session that works out its own."""
    functions = {node.name: node for node in nodes(repository, "noxfile.py") if isinstance(node, ast.FunctionDef)}
    if not (name := next((name for name in SESSIONS if name in functions), "")):
        return []
    calls = sorted((node for node in ast.walk(functions[name]) if isinstance(node, ast.Call)), key=lambda n: n.lineno)
    return [Job((*filter(None, map(_command, calls)), f"nox -s {name} --force-python python3"))]


def nodes(repository: Repository, path: str) -> list[ast.AST]:
    try:
        with warnings.catch_warnings(action="ignore"):  # the file's own bad escapes are not Forge's to report
            return list(ast.walk(ast.parse(repository.text(path))))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _command(call: ast.Call) -> str:
    """Starred arguments are left out. Any other argument that is not a literal makes the command unknown."""
    if not isinstance(call.func, ast.Attribute) or call.func.attr not in PREFIXES:
        return ""
    given = [argument for argument in call.args if not isinstance(argument, ast.Starred)]
    literals = [str(argument.value) for argument in given if isinstance(argument, ast.Constant)]
    is_known = len(literals) == len(given) or call.func.attr == "install"
    return shlex.join([*PREFIXES[call.func.attr], *literals]) if is_known else ""
