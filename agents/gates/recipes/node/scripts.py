"""The scripts of a package.json, and the commands that each leads to."""

import re
from fnmatch import fnmatchcase

from agents.gates.recipes.commands import ASSIGNMENTS, is_allowed, only_checks, split
from agents.gates.recipes.repository import Repository, string, strings, table

CALL = re.compile(r"\b(?:npm|pnpm|yarn|bun|nr|node --run|run-[sp]|npm-run-all2?|concurrently) ([^&|;]*)")
RUNNER = re.compile(
    rf"(cross-env )?{ASSIGNMENTS}(npx |(c8|nyc)( -\S+)* )?"
    r"(vitest|jest|_?mocha|ava|tap|tape|uvu|jasmine|borp|bun test|react-scripts test|(node|tsx) .*(test|jest)\S*)(?!\S)"
)
IN_WORKSPACES = re.compile(r"\b(turbo|lerna|nx|workspaces?)\b| (-r|-ws|--recursive|--filter)\b")
WATCH_OPTION = re.compile(r" --watch(All)?(?!\S)")
MOST_WORKSPACES = 100


class Scripts:
    def __init__(self, package: object) -> None:
        found = {name: string(package, "scripts", name) for name in table(package, "scripts")}
        # `npm init` writes a test script that always fails.
        self._scripts = {name: text for name, text in found.items() if text and "no test specified" not in text}

    def __contains__(self, name: str) -> bool:
        return name in self._scripts

    def allows(self, name: str) -> bool:
        texts = self._reached(name, set())
        return name in self and is_allowed(texts) and only_checks(texts)

    def calls_workspaces(self, name: str) -> bool:
        return any(map(IN_WORKSPACES.search, self._reached(name, set())))

    def test_runner(self, name: str) -> str:
        """The command that runs the tests themselves, without the linters and builds around it."""
        commands = [WATCH_OPTION.sub("", part) for text in self._reached(name, set()) for part in split(text)]
        return next((command for command in commands if RUNNER.match(command) and is_allowed([command])), "")

    def _reached(self, name: str, seen: set[str]) -> list[str]:
        if name in seen or name not in self or len(seen) > 200:
            return []
        seen.add(name)
        text = self._scripts[name]
        named = [
            re.sub(r"^(npm|pnpm|yarn):", "", word.strip("\"'")) for call in CALL.findall(text) for word in call.split()
        ]
        others = [f"pre{name}", *(other for word in named for other in self._scripts if fnmatchcase(other, word))]
        return [text, *(line for other in (*others, f"post{name}") for line in self._reached(other, seen))]


def of_workspaces(repository: Repository) -> list[Scripts]:
    package = repository.json("package.json")
    patterns = strings(package, "workspaces") + strings(package, "workspaces", "packages")
    patterns += strings(repository.yaml("pnpm-workspace.yaml"), "packages")
    patterns = [f"{pattern.removeprefix('./').rstrip('/')}/package.json" for pattern in patterns]
    members = [
        path
        for path in repository.matching(r".+/package\.json")
        if any(fnmatchcase(path, one) and ("**" in one or one.count("/") == path.count("/")) for one in patterns)
    ]
    return [Scripts(repository.json(path)) for path in members[:MOST_WORKSPACES]]
