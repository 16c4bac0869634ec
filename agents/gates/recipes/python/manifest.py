"""What a Python project declares: its extras, dependency groups and requirements files."""

import ast
import re
from dataclasses import dataclass

from agents.gates.recipes.python.nox import nodes
from agents.gates.recipes.repository import Repository, at, items, string, strings, table

REQUIREMENTS = r"((tests?|ci)/)?[\w.-]*requirements[\w.-]*\.txt|requirements(\.d)?/[\w.-]+\.txt"
REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*) *(\[[\w, .-]*\])? *([<>=!~;][^$`{}\n]*)?")
Lists = dict[str, list[str]]


@dataclass(frozen=True)
class Manifest:
    is_package: bool  # whether `pip install -e .` can install it
    has_project_table: bool
    dependencies: list[str]
    extras: Lists
    groups: Lists  # the standard `[dependency-groups]`
    tool_groups: Lists  # those that only Poetry, PDM, Hatch or another tool can install by name
    files: Lists
    python: str  # the versions that it asks for, such as ">=3.10"


def manifest_of(repository: Repository) -> Manifest:
    pyproject = repository.toml("pyproject.toml")
    poetry = table(pyproject, "tool", "poetry")
    lowest = re.match(r"[\^~>=]* *(3\.\d+)", string(poetry, "dependencies", "python"))
    return Manifest(
        is_package=_is_package(repository),
        has_project_table="project" in table(pyproject),
        dependencies=strings(pyproject, "project", "dependencies")
        + _names(table(poetry, "dependencies") | table(repository.toml("Pipfile"), "packages")),
        extras=_extras(repository),
        groups={
            name: _group(table(pyproject, "dependency-groups"), name) for name in table(pyproject, "dependency-groups")
        },
        tool_groups=_tool_groups(repository),
        files={path: _lines(repository.text(path)) for path in repository.matching(REQUIREMENTS)},
        python=string(pyproject, "project", "requires-python").strip() or (f">={lowest[1]}" if lowest else ""),
    )


def name_of(requirement: str) -> str:
    return re.sub(r"[_.]", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def _is_package(repository: Repository) -> bool:
    pyproject = repository.toml("pyproject.toml")
    poetry = table(pyproject, "tool", "poetry")
    if False in (poetry.get("package-mode"), at(pyproject, "tool", "uv", "package")):
        return False
    module = name_of(string(pyproject, "project", "name") or string(poetry, "name")).replace("-", "_")
    has_module = bool(module and repository.matching(rf"(?i)(src/)?{re.escape(module)}(/.*)?\.py"))
    if "poetry" in string(pyproject, "build-system", "build-backend"):  # `poetry init` names it for applications too
        return has_module or "packages" in poetry
    has_source = "project" in table(pyproject) and (has_module or bool(repository.matching(r"src/.*\.py")))
    return repository.has("setup.py") or "build-system" in table(pyproject) or has_source


def _extras(repository: Repository) -> Lists:
    pyproject = repository.toml("pyproject.toml")
    found = _lists(at(pyproject, "project", "optional-dependencies")) | _lists(
        at(pyproject, "tool", "poetry", "extras")
    )
    in_setup_cfg = table(repository.ini("setup.cfg"), "options.extras_require")
    found |= {name: _lines(string(in_setup_cfg, name)) for name in in_setup_cfg}
    for value in _given_to_setup(repository, "extras_require"):
        if isinstance(value, ast.Dict):
            found |= {
                name: _literals(listed)
                for key, listed in zip(value.keys, value.values, strict=True)
                if key
                for name in _literals(key)
            }
    return found


def _tool_groups(repository: Repository) -> Lists:
    tool = at(repository.toml("pyproject.toml"), "tool")
    found = [
        *_lists(at(tool, "pdm", "dev-dependencies")).items(),
        *((name, _names(table(group, "dependencies"))) for name, group in table(tool, "poetry", "group").items()),
        *(
            ({"default": "dev", "hatch-test": "test"}.get(name, name), strings(env, key))
            for name, env in table(tool, "hatch", "envs").items()
            for key in ("dependencies", "extra-dependencies")
        ),
        ("dev", _names(table(tool, "poetry", "dev-dependencies") | table(repository.toml("Pipfile"), "dev-packages"))),
        ("dev", strings(tool, "uv", "dev-dependencies") + strings(tool, "rye", "dev-dependencies")),
        *(("test", _literals(value)) for value in _given_to_setup(repository, "tests_require")),
        ("test", _lines(string(repository.ini("setup.cfg"), "options", "tests_require"))),
    ]
    groups: Lists = {}
    for name, listed in found:
        if listed:
            groups.setdefault(name, []).extend(filter(REQUIREMENT.fullmatch, listed))
    return groups


def _group(groups: dict[str, object], name: str) -> list[str]:
    """A group's requirements, with those of the groups that it includes."""
    names = [name]
    for current in names:  # the list grows as includes are found
        included = {string(item, "include-group") for item in items(groups, current)}
        names += sorted(included.intersection(groups).difference(names))
    return [requirement for current in names for requirement in strings(groups, current)]


def _given_to_setup(repository: Repository, keyword: str) -> list[ast.expr]:
    """What setup.py passes by this keyword, or assigns to a variable of that name."""
    found = nodes(repository, "setup.py")
    passed = [node.value for node in found if isinstance(node, ast.keyword) and node.arg == keyword]
    assigned = [node for node in found if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)]
    return passed + [node.value for node in assigned if ast.unparse(node.targets[0]).lower() == keyword]


def _literals(node: ast.expr) -> list[str]:
    parts = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
    return [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]


def _names(dependencies: dict[str, object]) -> list[str]:
    """Poetry's and Pipenv's dependencies. One from another source is left out, as the index may have a namesake."""
    elsewhere = {"git", "path", "url", "file", "source", "index"}
    return [name for name, rule in dependencies.items() if name != "python" and elsewhere.isdisjoint(table(rule))]


def _lists(data: object) -> Lists:
    return {name: strings(data, name) for name in table(data)}


def _lines(text: str) -> list[str]:
    return list(filter(None, (re.sub(r"(^|\s)#.*", "", line).strip(" \t\\") for line in text.splitlines())))
