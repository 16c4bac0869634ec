"""Follows a gate's command through the base's files, and notes where the change alters what it runs."""

import re
from collections import Counter, deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

from tickets.core.evidence import Paths
from tickets.core.own_checks import package_scripts, shell, tasks
from tickets.core.own_checks.configuration import part_of
from tickets.core.own_checks.emptied import DOES_NOTHING
from tickets.core.own_checks.make import read_make
from tickets.core.own_checks.shell import ROOT, leading_options, split_options, values_of
from tickets.core.own_checks.tree import Tree, Usage, folder_of, join, name_of

READERS: dict[str, Callable[[Tree, str, list[str]], Usage]] = {
    **dict.fromkeys(("make", "gmake"), read_make),
    "just": tasks.read_just,
    "rake": tasks.read_rake,
    "nox": tasks.read_nox,
    "tox": tasks.read_tox,
    **{name: partial(package_scripts.read_npm, name) for name in ("npm", "pnpm", "yarn", "bun")},
    **{name: partial(package_scripts.read_table, name) for name in package_scripts.TABLES},
    **dict.fromkeys(("npm-run-all", "run-s", "run-p", "concurrently"), package_scripts.read_run_all),
    **dict.fromkeys(("turbo", "lerna", "nx"), package_scripts.read_monorepo),
}
OWN_FILES = {
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "pre-commit": (".pre-commit-config.yaml",),
    "tsc": ("tsconfig.json",),
    "prettier": (".prettierignore",),
    "cargo": (".cargo/config.toml",),
}
WRAPPERS = {
    *("env", "exec", "command", "time", "timeout", "nice", "nohup", "sudo", "xargs", "xvfb-run", "npx", "bunx", "uvx"),
    *("cross-env", "dotenv", "corepack", "nyc", "c8", "uv run", "poetry run", "pipenv run", "rye run", "pipx run"),
    *("conda run", "pixi run", "bundle exec", "mise exec"),
}
WRAPPER_FOLDER = ("-C", "--chdir", "--directory")
WRAPPER_VALUED = (
    *(*WRAPPER_FOLDER, "-u", "-n", "-p", "-s", "-k", "-e", "-I", "--package", "--with", "--with-requirements"),
    *("--python", "--group", "--only-group", "--extra", "--project", "--from", "--env-file", "--name"),
)
SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash")
INTERPRETER = re.compile(r"python[\d.]*|pypy3?|node|tsx|ts-node|ruby|perl|php|lua|pwsh|Rscript|elixir")
PRELOAD = ("-r", "--require", "--import", "--loader")
CONFIGURATION = ("-c", "--config", "--config-file", "--configuration", "--rcfile", "--cov-config", "--options")
CONFIGURATION_FILE = re.compile(r"\.(ini|cfg|toml|jsonc?|ya?ml|xml|neon|dist|conf)\Z|rc\Z|conf\w*\.\w+\Z|opts\Z")
RUNNER_MODULES = ("pytest", "unittest", "coverage", "ruff", "mypy", "flake8", "pylint", "tox", "nox")
TEST_NAME = re.compile(r"test_.*|.*[_.-](test|spec)\.\w+|tests?\.(py|js)")
PRODUCT, TOOLING = Paths(("src/", "app/")), Paths(("scripts/", "script/", "tools/", "ci/", ".ci/", "hack/"))
MOST_TEXTS, MOST_VALUES, LONGEST_WORD = 5000, 100, 4000


@dataclass(frozen=True)
class Place:
    folder: str
    script: str = ""  # empty for the gate's own command, a recipe or a package's script


class Follower:
    def __init__(self, before: Tree, after: Tree, changed: Collection[str], tests: Paths) -> None:
        self.before, self.after, self.changed, self.tests = before, after, changed, tests
        self._found: list[str] = []
        self._waiting: deque[tuple[Place, str]] = deque()

    def changed_under(self, command: str) -> list[str]:
        """The files in which the change alters what this command runs."""
        self._waiting.append((Place(""), command))
        seen: set[tuple[Place, str]] = set()
        while self._waiting and len(seen) < MOST_TEXTS:
            if (text := self._waiting.popleft()) not in seen:
                seen.add(text)
                self._follow_text(*text)
        return self._found

    def _follow_text(self, place: Place, text: str) -> None:
        variables: dict[str, list[str]] = {"PWD": ["."]}
        functions, folders, outer = set(shell.FUNCTION.findall(text)), [place.folder], []
        for written in shell.simple_commands(text, place.script):
            for words in _expansions(written, variables):
                match words:
                    case ["("]:
                        outer.append(folders)
                    case [")"] | ["popd"]:
                        folders = outer.pop() if outer else folders
                    case ["cd", "-"]:
                        folders = [place.folder]
                    case ["cd" | "pushd", *_]:
                        outer += [folders] * (words[0] == "pushd")
                        folders = self._folders_after(written[-1], variables, folders) or [place.folder]
                        break
                    case ["for", name, "in", *values]:
                        variables[name] = self._loop_values(values, folders[0])
                    case _ if all(map(shell.ASSIGNMENT.match, words)):
                        variables |= {word.partition("=")[0]: [word.partition("=")[2]] for word in words}
                    case _:
                        for folder in folders:  # a function, as in `step sh lint.sh`, may run its arguments
                            self._follow(replace(place, folder=folder), words[words[0] in functions :])

    def _folders_after(self, word: str, variables: dict[str, list[str]], folders: list[str]) -> list[str]:
        reached = (_path(folder, words[0]) for folder in folders for words in _expansions([word], variables))
        return [folder for folder in dict.fromkeys(reached) if folder in self.before.folders][:MOST_VALUES]

    def _loop_values(self, words: list[str], folder: str) -> list[str]:
        """The tests that a pattern gives are what is run, and not what runs them."""
        values = []
        for word in words:
            paths = self.before.matching(_path(folder, word)) if "*" in word else None
            values += [word] if paths is None else [f"{ROOT}/{path}" for path in paths if path not in self.tests]
        return values[:MOST_VALUES]

    def _follow(self, place: Place, words: list[str]) -> None:
        place, words = _unwrapped(place, words)
        if not words:
            return
        program, arguments = name_of(words[0]), words[1:]
        if "/" in words[0] or words[0].endswith((".py", ".sh")):  # `uv run` takes a bare name
            self._follow_script(place, words[0])
        if words[0] in (".", "source"):
            self._follow_script(place, "".join(arguments[:1]), is_sourced=True)
        elif program in SHELLS:
            self._follow_shell(place, arguments)
        elif program == "coverage" and arguments[:1] == ["run"]:
            self._follow_interpreter(place, "python", arguments[1:])
        elif INTERPRETER.fullmatch(program):
            self._follow_interpreter(place, program, arguments)
        elif program == "go" and arguments[:1] == ["run"]:
            for package in split_options(arguments[1:], ())[1][:1]:
                for path in [package, *self.before.matching(_path(place.folder, f"{package}/*.go"))]:
                    self._follow_script(replace(place, folder=place.folder if path == package else ""), path)
        elif program in READERS:
            self._compare(*(READERS[program](tree, place.folder, arguments) for tree in (self.before, self.after)))
        named = values_of(split_options(arguments, CONFIGURATION)[0], *CONFIGURATION)
        for name in [*filter(CONFIGURATION_FILE.search, named), *OWN_FILES.get(program, ())]:
            if not part_of(name):
                self._watch(_path(place.folder, name))

    def _follow_shell(self, place: Place, arguments: list[str]) -> None:
        words = [word for word in arguments if word not in ("pipefail", "errexit", "nounset", "xtrace", "--")]
        options, rest = leading_options(words, ())
        letters = "".join(name for name, _ in options if not name.startswith("--"))
        if rest and "c" in letters:
            self._waiting.append((place, rest[0]))
        elif rest and "n" not in letters:  # -n only checks the syntax
            self._follow_script(place, rest[0], is_shell=True)

    def _follow_interpreter(self, place: Place, program: str, arguments: list[str]) -> None:
        if program.startswith("py") and "-m" in arguments and leading_options(arguments, ("-W", "-X"))[0]:
            arguments = arguments[arguments.index("-m") :]
        if program.startswith("py") and arguments[:1] == ["-m"] and arguments[1:]:
            self._follow_module(place, arguments[1])
            self._follow(place, arguments[1:])
            return
        options, rest = leading_options(arguments, (*PRELOAD, "-W", "-X", "-I", "-d", "--run", "--source", "--rcfile"))
        for name in values_of(options, *PRELOAD):
            self._follow_script(place, name, is_sourced=True)
        for name in values_of(options, "--run"):
            self._follow(place, ["npm", "run", name])
        if rest and not values_of(options, "-c", "-e", "-l", "--check", "--test", "--eval", "--run"):
            self._follow_script(place, rest[0])

    def _follow_module(self, place: Place, module: str) -> None:
        stem = module.replace(".", "/")
        for name in (f"{stem}.py", f"{stem}/__main__.py"):
            self._follow_script(place, name)
            if module in RUNNER_MODULES:  # a new file of that name would run in its place
                self._watch(_path(place.folder, name))

    def _follow_script(self, place: Place, name: str, *, is_sourced: bool = False, is_shell: bool = False) -> None:
        """A script that the base lacks checks nothing yet, so writing it weakens nothing, unless it is sourced."""
        path = _path(place.folder, name)
        if "$" in name:  # under a folder that cannot be worked out
            tail = name.rpartition("$")[2].partition("/")[2]
            path = self.before.first([folder_of(place.script), place.folder, ""], [tail])
        if is_sourced and path not in self.before:
            self._watch(path)
        if path not in self.before or (not is_sourced and self._is_under_test(path, place.script)):
            return
        text = self.before.read(path)
        if not (path in self.tests and TEST_NAME.fullmatch(name_of(path)) and _only_grows(text, self.after.read(path))):
            self._watch(path)
        inside = Place(place.folder, self.before.real(path))
        if (
            is_shell
            or re.match(r"#!.*sh\b", text)
            or not (text.startswith("#!") or re.search(r"\.(?!\w*sh$)\w+$", path))
        ):
            self._waiting.append((inside, text))
        else:
            imports = [f". '{ROOT}/{path}'" for path in self._helpers_of(inside.script, text)]
            self._waiting += [(inside, command) for command in shell.calls_in(text) + imports]

    def _is_under_test(self, path: str, caller: str) -> bool:
        """A script that runs the product checks it."""
        if not caller or path in self.tests or path in TOOLING:
            return False
        return caller in self.tests or path in PRODUCT

    def _helpers_of(self, script: str, text: str) -> list[str]:
        """What a script in a folder of tools imports from such a folder. Its other imports may be the product."""
        names = re.findall(r"""(?:require\(|from |import )["'](\.[^"']+)""", text)
        for module, members in re.findall(r"(?m)^ *(?:from|import) +([\w.]+)(?: import +([\w, ]+))?", text):
            stem = module.lstrip(".").replace(".", "/") or "."
            names += [stem, *(f"{stem}/{member.strip()}" for member in members.split(","))]
        files = ([name + suffix for suffix in ("", ".py", ".js", ".ts")] for name in names if script in TOOLING)
        return [path for names in files if (path := self.before.first([folder_of(script), ""], names)) in TOOLING]

    def _watch(self, path: str) -> None:
        """Any change to the file counts, and so does one to a link on the way to it."""
        old, new = self.before.real(path), self.after.real(path)
        if touched := [name for name in (path, old) if name in self.changed]:
            self._found += touched
        elif old != new:
            self._found.append(path)

    def _compare(self, old: Usage, new: Usage) -> None:
        self._waiting += [(Place(folder), command) for folder, command in old.commands]
        read = [*old.parts, *new.parts]
        if old.parts and (differing := [path for path in read if old.parts.get(path, []) != new.parts.get(path, [])]):
            # An untouched file differs when another no longer includes it.
            touched = [[path for path in paths if path in self.changed] for paths in (differing, read)]
            self._found += touched[0] or touched[1] or differing


def _path(folder: str, name: str) -> str:
    return join("", f"./{name.removeprefix(ROOT)}") if name.startswith(ROOT) else join(folder, name)


def _expansions(words: list[str], variables: dict[str, list[str]]) -> list[list[str]]:
    """The command with its variables filled in: once for each value of a loop's variable."""
    used = [name for word in words for found in shell.VARIABLE.findall(word) if (name := found[0] or found[1])]
    rounds = max((len(variables[name]) for name in used if name in variables), default=1)

    def value(turn: int, found: re.Match[str]) -> str:
        values = variables.get(found[1] or found[2])
        return values[turn % len(values)] if values else found[3] or found[0]

    filled = (
        [shell.VARIABLE.sub(partial(value, turn), word)[:LONGEST_WORD] for word in words] for turn in range(rounds)
    )
    # A variable in the program's place may hold a whole command.
    return [(first.split() or [""] if words[0].startswith("$") else [first]) + rest for first, *rest in filled]


def _unwrapped(place: Place, words: list[str]) -> tuple[Place, list[str]]:
    """The command that `env A=b uv run ...` comes to."""
    while words:
        if shell.ASSIGNMENT.match(words[0]) or re.fullmatch(r"--|[\d.]+[smh]?", words[0]):
            words = words[1:]
            continue
        options, rest = leading_options(words[1:], WRAPPER_VALUED)
        if rest and f"{name_of(words[0])} {rest[0]}" in WRAPPERS:
            more, rest = leading_options(rest[1:], WRAPPER_VALUED)
            options += more
        elif name_of(words[0]) not in WRAPPERS:
            break
        for folder in values_of(options, *WRAPPER_FOLDER):
            place = replace(place, folder=_path(place.folder, folder))
        words = ["python", "-m", *rest] if values_of(options, "-m", "--module") else rest
    return place, words


def _only_grows(old: str, new: str) -> bool:
    """Whether a test file only gains tests."""
    were, are = (Counter(line.strip() for line in text.split("\n")) for text in (old, new))
    return not (were - are or any(DOES_NOTHING.fullmatch(line) for line in are - were))
