"""The setup lines that fill `.venv`: from a lock file, with uv, or with pip alone."""

import shlex

from agents.gates.recipes.python.manifest import REQUIREMENT, Manifest
from agents.gates.recipes.python.needs import Needs
from agents.gates.recipes.repository import Repository, at, table

LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
# With a virtualenv active, no setting of the repository's makes a manager install anywhere else.
ACTIVATE = ". .venv/bin/activate"
CACHED_INSTALL = "forge-cached uv pip install"


def manager_of(repository: Repository) -> str:
    return next((name for lock, name in LOCKS.items() if repository.has(lock)), "")


def installed_anyway(repository: Repository, manifest: Manifest) -> Needs:
    """The groups that the lock file's manager installs without being asked."""
    groups, tool = {*manifest.groups, *manifest.tool_groups}, at(repository.toml("pyproject.toml"), "tool")
    if manager_of(repository) == "uv":
        default = table(tool, "uv").get("default-groups", ["dev"])
        return Needs(groups=frozenset(name for name in groups if not isinstance(default, list) or name in default))
    return Needs(groups=frozenset(name for name in groups if not at(tool, "poetry", "group", name, "optional")))


def from_lock(repository: Repository, manifest: Manifest, needs: Needs, python: str) -> list[str]:
    manager, extras = manager_of(repository), sorted(needs.extras)
    groups = sorted(needs.groups - installed_anyway(repository, manifest).groups)
    if manager == "uv":
        is_workspace = at(repository.toml("pyproject.toml"), "tool", "uv", "workspace") is not None
        known = [group for group in groups if group in manifest.groups]
        options = ["--all-packages"] * is_workspace + _each("--extra", extras) + _each("--group", known)
        sync = [shlex.join(["uv", "sync", "--frozen", *options])]
    elif manager == "poetry":
        options = ["--no-root"] * (not manifest.is_package) + _each("-E", extras) + _each("--with", groups)
        sync = [ACTIVATE, shlex.join(["poetry", "install", *options])]
    elif manager == "pdm":
        sync = [ACTIVATE, shlex.join(["PDM_PYTHON=.venv/bin/python", "pdm", "sync", *_each("-G", extras)])]
    else:
        sync = [ACTIVATE, "pipenv sync --dev"]
    rest = [*_each("-r", sorted(needs.files)), *sorted(needs.packages)]
    tools = "uv" if manager == "uv" else f"uv {manager}"
    return [f"forge-tool {tools}", _uv_venv(python), *sync, _command(CACHED_INSTALL, rest)]


def with_uv(manifest: Manifest, needs: Needs, python: str) -> list[str]:
    return ["forge-tool uv", _uv_venv(python), _command(CACHED_INSTALL, _arguments(manifest, needs, uv=True))]


def as_far_as_possible(manifest: Manifest, required: Needs, optional: Needs, python: str) -> list[str]:
    """A driver that does not compile here, or a project that does not build, need not keep the tests from running."""
    *start, install = with_uv(manifest, required, python)
    if manifest.is_package and manifest.has_project_table:
        install += " || uv pip install -r pyproject.toml"
    return [*start, install, *_each_that_installs(manifest, optional)]


def _each_that_installs(manifest: Manifest, needs: Needs) -> list[str]:
    lines = []
    for path in sorted(needs.files):
        line = f"uv pip install -r {shlex.quote(path)}"
        listed = manifest.files.get(path, [])
        if len(listed) > 1 and all(map(REQUIREMENT.fullmatch, listed)):
            line += f" || grep -o '^[[:alnum:]][^;#]*' {shlex.quote(path)} | tr -d ' \\r' | xargs -n1 uv pip install"
        lines.append(line)
    lines += [_command("uv pip install", _project(manifest, [extra], uv=True)) for extra in sorted(needs.extras)]
    lines += [_command("uv pip install", _group(manifest, group, uv=True)) for group in sorted(needs.groups)]
    if len(needs.packages) > 1:
        lines.append(f'for name in {shlex.join(sorted(needs.packages))}; do uv pip install "$name" || true; done')
    else:
        lines.append(_command("uv pip install", list(needs.packages)))
    return [line if line.endswith("; done") else f"{line} || true" for line in lines if line]


def with_pip(repository: Repository, manifest: Manifest, needs: Needs) -> list[str]:
    # In the checkout, pyenv would refuse to run if the version in .python-version is not installed.
    elsewhere = '(cd / && python3 -m venv "$OLDPWD/.venv")'
    venv = elsewhere if repository.has(".python-version") else "python3 -m venv .venv"
    ignore = "echo '*' > .venv/.gitignore"  # uv does this itself, and venv only since Python 3.13
    return [venv, ignore, _command(".venv/bin/pip install", _arguments(manifest, needs, uv=False))]


def _uv_venv(python: str) -> str:
    """The virtualenv gets a pip of its own, or an agent's `pip install` would find the owner's."""
    return _command("forge-cached uv venv", ["--seed", "--allow-existing", *(["--python", python] if python else [])])


def _arguments(manifest: Manifest, needs: Needs, *, uv: bool) -> list[str]:
    groups = [word for group in sorted(needs.groups) for word in _group(manifest, group, uv=uv)]
    files = _each("-r", sorted(needs.files))
    packages = sorted(needs.packages.difference(groups))
    return [*_project(manifest, sorted(needs.extras), uv=uv), *groups, *files, *packages]


def _project(manifest: Manifest, extras: list[str], *, uv: bool) -> list[str]:
    if manifest.is_package:
        return ["-e", f".[{','.join(extras)}]" if extras else "."]
    if uv and manifest.has_project_table:
        return ["-r", "pyproject.toml", *_each("--extra", extras)]
    listed = [*manifest.dependencies, *(requirement for extra in extras for requirement in manifest.extras[extra])]
    return list(filter(REQUIREMENT.fullmatch, listed))


def _group(manifest: Manifest, name: str, *, uv: bool) -> list[str]:
    """The pip that comes with most Pythons has no `--group`."""
    standard = ["--group", name] if uv else list(filter(REQUIREMENT.fullmatch, manifest.groups.get(name, [])))
    return [*(standard if name in manifest.groups else []), *manifest.tool_groups.get(name, [])]


def _each(option: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


def _command(program: str, arguments: list[str]) -> str:
    return f"{program} {shlex.join(arguments)}" if arguments else ""
