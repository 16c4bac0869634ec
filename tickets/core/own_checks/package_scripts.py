"""What a call of npm, pnpm, yarn, bun, composer and the like takes from a manifest's scripts."""

import re
import shlex
from fnmatch import fnmatchcase
from typing import Any

from tickets.core.own_checks.shell import ROOT, leading_options, split_options, values_of
from tickets.core.own_checks.tree import Tree, Usage, folder_of, join, name_of, setting, upwards

FOLDER = ("--prefix", "-C", "--dir", "--cwd")
SELECTOR = ("--workspace", "--filter", "-F", "--scope")
EVERYWHERE = ("--workspaces", "-ws", "-r", "--recursive")
INSTALL = ("install", "ci", "i")
ALIASES = {"t": "test", "tst": "test"}
# For each program: its manifest, and the keys of the table of scripts there.
TABLES = {
    "composer": ("composer.json", "scripts"),
    "deno": ("deno.json", "tasks"),
    "poe": ("pyproject.toml", "tool poe tasks"),
    "pdm": ("pyproject.toml", "tool pdm scripts"),
    "hatch": ("pyproject.toml", "tool hatch envs default scripts"),
    "task": ("pyproject.toml", "tool taskipy tasks"),
}


def read_npm(program: str, tree: Tree, folder: str, arguments: list[str]) -> Usage:
    selector = (*SELECTOR, "-w") if program == "npm" else SELECTOR
    valued = (*FOLDER, *selector, "--loglevel", "--reporter")
    options, words = leading_options(arguments, valued)
    if program == "npm" or words[:1] in (["run"], ["workspaces"]):
        options, words = split_options(arguments, valued)
    for place in values_of(options, *FOLDER):
        folder = join(folder, place).removeprefix(ROOT).lstrip("/")
    selectors = values_of(options, *selector) + ["*"] * any(name in EVERYWHERE for name, _ in options)
    match words:
        case ["workspace", name, *words]:
            selectors = [name]
        case ["workspaces", "foreach", *words] | ["workspaces", *words]:
            selectors = ["*"]
    if selectors:
        return _in_workspaces(tree, folder, selectors, shlex.join([program, *words]))
    match words:
        case ["exec" | "dlx" | "x", *_]:
            return Usage(commands=[(folder, shlex.join(["npx", *arguments[arguments.index(words[0]) + 1 :]]))])
        case ["test", *_] if program == "bun":  # its own runner, and not the script
            return Usage()
        case ["run" | "run-script", *words]:
            pass
    name = ALIASES.get(words[0], words[0]) if words else "install"
    names = (
        ["preinstall", "install", "postinstall", "prepare"] if name in INSTALL else [f"pre{name}", name, f"post{name}"]
    )
    path = tree.first(upwards(folder), ["package.json"])
    scripts = _table(tree, path, "scripts")
    usage = _scripts(path, scripts, names, folder_of(path))
    if name not in scripts and name not in INSTALL and program != "npm":  # the others then run a program of that name
        usage.commands.append((folder, shlex.join(["node", *words] if "." in name_of(name) else words)))
    return usage


def read_run_all(tree: Tree, folder: str, arguments: list[str]) -> Usage:
    """npm-run-all and concurrently, which take patterns of scripts' names, or commands."""
    path = tree.first(upwards(folder), ["package.json"])
    words = split_options(arguments, ("--names", "--max-parallel"))[1]
    patterns = [re.sub(r"^(npm|pnpm|yarn|bun):", "", word).partition(" ")[0] for word in words]
    names = [name for name in _table(tree, path, "scripts") if any(fnmatchcase(name, p) for p in patterns)]
    commands = [shlex.join(["npm", "run", name]) for name in names] + [word for word in words if " " in word]
    return Usage({path: sorted(names)} if path else {}, [(folder, command) for command in commands])


def read_monorepo(tree: Tree, folder: str, arguments: list[str]) -> Usage:
    """turbo, lerna and nx, which run a script in each workspace."""
    options, words = split_options(arguments, (*SELECTOR, "-t", "--target", "--targets"))
    names = words + [name for value in values_of(options, "-t", "--target", "--targets") for name in value.split(",")]
    command = "; ".join(shlex.join(["npm", "run", name]) for name in names)
    usage = _in_workspaces(tree, folder, ["*"], command)
    if path := tree.first(upwards(folder), ["turbo.json"]):
        tasks = _table(tree, path, "tasks") or _table(tree, path, "pipeline")
        usage.parts[path] = [repr(tasks.get(name)) for name in names]
    return usage


def read_table(program: str, tree: Tree, folder: str, arguments: list[str]) -> Usage:
    options, words = leading_options(arguments, ("-d", "--working-dir"))
    for place in values_of(options, "-d", "--working-dir"):
        folder = join(folder, place)
    verb, words = (words[0], words[1:]) if words[:1] in (["run"], ["run-script"], ["task"]) else ("", words)
    manifest, keys = TABLES[program]
    path = tree.first(upwards(folder), [manifest])
    scripts, words = _table(tree, path, *keys.split()), leading_options(words, ())[1]
    name = "".join(words[:1])
    names = [name, f"pre_{name}", f"post_{name}", f"pre-{name}-cmd", f"post-{name}-cmd"]
    usage = _scripts(path, scripts, names, folder_of(path))
    for index, (place, command) in enumerate(usage.commands):
        called = command.removeprefix("@")
        is_a_script = called.partition(" ")[0] in scripts.keys() - {name} and (
            program != "composer" or called != command
        )
        usage.commands[index] = place, f"{program} run {called}" if is_a_script else called
    if verb == "run" and name not in scripts:
        usage.commands.append((folder, shlex.join(["node" if program == "deno" else "npx", *words])))
    return usage


def _table(tree: Tree, path: str, *keys: str) -> dict[str, Any]:
    table = setting(path, tree.read(path), *keys)
    return table if isinstance(table, dict) else {}


def _scripts(path: str, scripts: dict[str, Any], names: list[str], folder: str) -> Usage:
    found = {name: scripts[name] for name in names if name in scripts}
    parts = {path: [f"{name}: {script!r}" for name, script in found.items()]} if path else {}
    return Usage(parts, [(folder, command) for command in _strings(found)])


def _strings(value: Any) -> list[str]:
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [value] if isinstance(value, str) else [text for item in inside for text in _strings(item)]


def _in_workspaces(tree: Tree, folder: str, selectors: list[str], command: str) -> Usage:
    if path := tree.first(upwards(folder), ["pnpm-workspace.yaml"]):
        listed = "".join(re.findall(r"(?m)^packages:(.*\n?(?:[ \t#-].*\n?|\n)*)", tree.read(path)))
        patterns = re.findall(r"[!\w.*][^\s,\"'\]]*", re.sub("#.*", "", listed))
    elif path := tree.first(upwards(folder), ["package.json"]):
        patterns = _strings(setting(path, tree.read(path), "workspaces"))
    else:
        return Usage()
    root, members = folder_of(path), []
    manifests = {found for pattern in patterns for found in tree.matching(join(root, f"{pattern}/package.json"))}
    for manifest in sorted(found for found in manifests if found in tree):
        name, place = str(setting(manifest, tree.read(manifest), "name")), folder_of(manifest)
        names = name, name_of(name), place.removeprefix(f"{root}/"), folder_of(place)
        if any(fnmatchcase(name, selector.strip("{}./^")) for name in names for selector in selectors):
            members.append(place)
    # A new workspace weakens nothing, unless the gate chose one by name.
    parts = {path: patterns if "*" in selectors else members}
    return Usage(parts, [(member, command) for member in members])
