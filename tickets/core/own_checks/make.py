"""What a call of make takes from its makefiles: the goals' rules, what they depend on, and their variables."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from tickets.core.own_checks.blocks import CodeBlock, by_file, needed
from tickets.core.own_checks.shell import ROOT, UNKNOWN, split_options, values_of
from tickets.core.own_checks.tree import Tree, Usage, join

NAMES = ("GNUmakefile", "makefile", "Makefile")  # in the order in which make tries them
VALUED = ("-C", "--directory", "-f", "--file", "--makefile", "-I", "-o", "-W")
SETTINGS = {"SHELL", ".SHELLFLAGS", "MAKEFLAGS", "GNUMAKEFLAGS", "MAKE", "PATH", ".RECIPEPREFIX", ".EXTRA_PREREQS"}
SPECIAL_TARGETS = {".IGNORE", ".ONESHELL", ".DEFAULT", ".POSIX", ".EXPORT_ALL_VARIABLES"}
VARIABLE = re.compile(
    r"((?:(?:export|override|private) +)*+)(?:define +([^\s=]+)|([^\s:=]+?) *([:+?!]{0,3})=)(.*)", re.S
)
REFERENCE = re.compile(r"\$\$|\$[({](?:call +)?([\w.-]+)(?:[:,][^(){}]*)?[)}]|\$([A-Za-z])")
USED = re.compile(r"(?:\$[({](?:call +|value +)?|\$|ifn?def +|export +)([\w.-]+)")
RULE = re.compile(r"((?:[^:$]|\$\([^()]*\)|\$)*+)::?([^;\n]*);?(.*)", re.S)
LONGEST_VALUE, MOST_FILES, DEEPEST = 20_000, 100, 20


def read_make(tree: Tree, folder: str, arguments: list[str]) -> Usage:
    options, words = split_options(arguments, VALUED)
    for place in values_of(options, "-C", "--directory"):
        folder = join(folder, place).removeprefix(ROOT).lstrip("/")
    given = [join(folder, name) for name in values_of(options, "-f", "--file", "--makefile")]
    if not (entries := [path for path in given or [tree.first([folder], NAMES)] if path in tree]):
        return Usage()
    makefiles = _Makefiles(tree, folder, dict(word.split("=", 1) for word in words if "=" in word))
    for path in entries:
        makefiles.load(path)
    goals = [word for word in words if "=" not in word and not word.isdigit()] or makefiles.default_goal()
    blocks = makefiles.needed_for(goals)

    usage = Usage(by_file(blocks, makefiles.loaded))
    for path in entries:
        usage.parts[tree.real(path)].append(f"goals: {goals}")
    for block in blocks:
        if recipe := makefiles.recipes.get(block.text):
            lines = makefiles.expand(recipe).replace("$$", "$").split("\n")
            usage.commands += [(folder, line.lstrip("@+- \t")) for line in lines]
            # make skips a recipe when a file has its target's name.
            for path in (join(folder, name) for name in block.names if name not in makefiles.phony):
                usage.parts.setdefault(path, []).extend(["exists"] * (path in tree or path in tree.folders))
    return usage


class _Makefiles:
    def __init__(self, tree: Tree, folder: str, overrides: dict[str, str]) -> None:
        self.tree, self.folder = tree, folder
        self.overrides = {"MAKE": "make", "CURDIR": f"{ROOT}/{folder}", **overrides}
        self.values: dict[str, str] = {}
        self.blocks: list[CodeBlock] = []
        self.recipes: dict[str, str] = {}  # by their rule's text
        self.targets: list[str] = []
        self.phony: set[str] = set()
        self.loaded: list[str] = []

    def load(self, path: str, around: str = "") -> None:
        path = self.tree.real(path)
        if path in self.loaded or len(self.loaded) > MOST_FILES:
            return
        self.loaded.append(path)
        for conditions, statement in _statements(self.tree.read(path)):
            text = f"{around}{conditions}{statement}"
            uses = [f"${name}" for name in USED.findall(text)]
            if found := re.match(r"[-s]?include +(.*)", statement):
                for pattern in self.expand(found[1]).split():
                    for included in self.tree.matching(join(self.folder, pattern).removeprefix(f"{ROOT}/")):
                        self.load(included, around + conditions)
            elif found := VARIABLE.match(statement):
                name = found[2] or found[3]
                earlier = self.values.get(name, "")
                value = {"+": f"{earlier} {found[5]}", "?": earlier or found[5]}.get(found[4], found[5])
                self.values[name] = value.strip()[:LONGEST_VALUE]
                self.blocks.append(CodeBlock(path, text, [f"${name}"], uses, name in SETTINGS or "export" in found[1]))
            elif found := RULE.match(statement):
                self._add_rule(path, text, uses, *found.groups())
            else:  # such as `export`, or $(eval ...)
                self.blocks.append(
                    CodeBlock(path, text, [], uses, always=not statement.startswith(("$(info", "$(warn")))
                )

    def _add_rule(self, path: str, text: str, uses: list[str], left: str, right: str, recipe: str) -> None:
        targets, prerequisites = self.expand(left).split(), self.expand(right).replace(":", " ").split()
        if targets == [".PHONY"]:
            self.phony.update(prerequisites)
            return
        self.targets += targets
        self.recipes[text] = recipe.replace("$@", "".join(targets[:1])).replace("$<", "".join(prerequisites[:1]))
        self.blocks.append(
            CodeBlock(path, text, targets, uses + prerequisites, always=bool(SPECIAL_TARGETS & {*targets}))
        )

    def default_goal(self) -> list[str]:
        ordinary = [target for target in self.targets if target[0] != "." and "%" not in target]
        return self.expand(self.values.get(".DEFAULT_GOAL", "")).split() or ordinary[:1]

    def needed_for(self, goals: list[str]) -> list[CodeBlock]:
        """Matching pattern rules count too. A prerequisite that only a function such as patsubst gives is missed."""
        wanted = {*goals, *(name for block in needed(self.blocks, goals) for name in block.uses if name[0] != "$")}
        wanted -= {name for block in self.blocks if self.recipes.get(block.text) for name in block.names}
        patterns = [target for target in dict.fromkeys(self.targets) if "%" in target][:MOST_FILES]
        matching = [p for p in patterns if any(fnmatchcase(name, p.replace("%", "*")) for name in wanted)]
        return needed(self.blocks, goals + matching)

    def expand(self, text: str) -> str:
        for _ in range(DEEPEST):
            pieces, size, position = [], 0, 0
            for found in REFERENCE.finditer(text):
                name = found[1] or found[2]
                value = self.overrides.get(name, self.values.get(name, UNKNOWN)) if name else "$$"
                pieces += [text[position : found.start()], value]
                position, size = found.end(), size + len(value)
                if size > LONGEST_VALUE:
                    return "".join(pieces)
            if (expanded := "".join([*pieces, text[position:]])) == text:
                break
            text = expanded
        return text


def _statements(text: str) -> Iterator[tuple[str, str]]:
    """Each rule with its recipe, definition or other line, after the conditions that it stands under."""
    conditions: list[str] = []
    under, lines = "", list[str]()
    is_defining = False
    for line in re.sub(r"[ \t]?\\\n[ \t]*", " ", text.replace("\r\n", "\n")).split("\n"):
        bare = re.split(r"(?<!\\)#", line, maxsplit=1)[0].strip()
        if not bare:
            continue
        if is_defining or (line.startswith("\t") and lines and not VARIABLE.match(lines[0])):
            is_defining = is_defining and bare != "endef"
            now = "".join(conditions[:DEEPEST])
            lines.append(line.rstrip() if now == under else f"{line.rstrip()} # {now!r}")
        elif re.match(r"ifn?(eq|def)\b", bare):
            conditions.append(f"{bare[:200]}\n")
        elif re.match(r"(else|endif)\b", bare) and conditions:
            last = conditions.pop()
            conditions += [f"{last[-400:]}{bare[:200]}\n"] if bare.startswith("else") else []
        else:
            yield from [(under, "\n".join(lines))] if lines else []
            under, lines = "".join(conditions[:DEEPEST]), [bare]
            is_defining = bool(re.match(r"((export|override) +)?define ", bare))
    yield from [(under, "\n".join(lines))] if lines else []
