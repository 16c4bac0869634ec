"""The targets of a Makefile or a justfile that check a change."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from agents.gates.recipes.commands import is_allowed, is_plain, only_checks
from agents.gates.recipes.recipe import Recipe, recipe
from agents.gates.recipes.repository import Repository

FILES = {"make": ("GNUmakefile", "Makefile", "makefile"), "just": ("justfile", "Justfile", ".justfile")}
# A rule's names, what it depends on, and its body. A just recipe whose parameters have no default is left out.
RULES = {
    "make": r"^(\w[\w ./-]*|\.\w[\w./-]*)::?(?![:=])(.*)\n((?:\t.*\n|#.*\n|ifn?(?:eq|def).*\n|else.*\n|endif.*\n|\n)*)",
    "just": r"""^@?([\w-]+)(?: +(?:\*\$?\w+|[+$]?\w+=(?:"[^"]*"|'[^']*')))* *:(?!=)(.*)\n((?:[ \t].*\n|\n)*)""",
}
VARIABLE = re.compile(r"^(?:export +)?([\w-]+) *[:?+]*= *(.*)", re.MULTILINE)
REFERENCE = re.compile(r"\$[({](\w+)[)}]|\{\{ *([\w-]+) *\}\}")
LINTS = ("lint", "typecheck")
TESTS = ("test", "tests", "check")


@dataclass(frozen=True)
class Runner:
    name: str
    targets: Mapping[str, list[str]]  # each target that may be proposed, with all the commands that it leads to

    @property
    def test(self) -> str:
        return next((target for target in TESTS if target in self.targets), "")


def recipes(repository: Repository) -> list[Recipe]:
    """just may be missing from the machine, so a second recipe has the commands that it would run."""
    if not (runner := _runner(repository)):
        return []
    found = [_recipe(runner, {target: f"{runner.name} {target}" for target in runner.targets})]
    if runner.name == "just":
        plain = {target: lines for target, lines in runner.targets.items() if all(map(is_plain, lines))}
        found.append(_recipe(runner, {target: " && ".join(lines) for target, lines in plain.items()}))
    return found


def commands(repository: Repository) -> list[str]:
    """What the proposed targets run, so that a stack can install those programs."""
    runner = _runner(repository)
    return [line for lines in runner.targets.values() for line in lines] if runner else []


def runs_tests(repository: Repository) -> bool:
    runner = _runner(repository)
    return bool(runner and runner.test)


def _recipe(runner: Runner, gates: Mapping[str, str]) -> Recipe:
    lints = [gates.get(target, "") for target in LINTS]
    return recipe([], gates.get(runner.test, ""), before=lints, after=[gates.get("build", "")])


def _runner(repository: Repository) -> Runner | None:
    runners = [
        Runner(name, _targets(name, text))
        for name, files in FILES.items()
        if (text := next(filter(None, map(repository.text, files)), ""))
    ]
    return max(runners, key=lambda runner: (bool(runner.test), bool(runner.targets)), default=None)


def _targets(runner: str, text: str) -> dict[str, list[str]]:
    text = text.replace("\\\n", " ") + "\n"
    variables = {name: value.strip("\"' ") for name, value in VARIABLE.findall(text)} | {"MAKE": "make"}
    rules: dict[str, tuple[list[str], list[str]]] = {}
    for names, header, body in re.findall(RULES[runner], text, re.MULTILINE):
        needs, _, inline = _expanded(header, variables).partition("#")[0].partition(";")
        lines = [line.strip().lstrip("@-+") for line in [inline, *_expanded(body, variables).splitlines()]]
        for name in names.split():
            needed, run = rules.setdefault(name, ([], []))
            needed += re.findall(r"[\w./-]+", needs)
            run += [line for line in lines if line and not re.match(r"#(?!!)", line)]
    reached = {target: _reached(target, rules, set()) for target in (*LINTS, *TESTS, "build") if target in rules}
    allowed = {target: lines for target, lines in reached.items() if is_allowed(lines) and only_checks(lines)}
    if not reached.keys().isdisjoint(TESTS[:2]):  # beside a test target, `check` is a linter or runs everything again
        allowed.pop("check", None)
    return allowed


def _expanded(text: str, variables: Mapping[str, str]) -> str:
    for _ in range(2):  # a variable is often made of another
        text = REFERENCE.sub(lambda name: variables.get(name[1] or name[2], name[0])[:200], text)
    return text


def _reached(target: str, rules: Mapping[str, tuple[list[str], list[str]]], seen: set[str]) -> list[str]:
    if target in seen or target not in rules or len(seen) > 200:
        return []
    seen.add(target)
    needs, lines = rules[target]
    called = [
        word for line in lines for call in re.findall(r"\b(?:make|just) ([^&|;]*)", line) for word in call.split()
    ]
    return [*(line for other in (*needs, *called) for line in _reached(other, rules, seen)), *lines]
