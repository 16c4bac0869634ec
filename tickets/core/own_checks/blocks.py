"""A file as blocks that define names and use others, so that only those that a goal needs are compared."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

CONTINUES = re.compile(r"[\s)\]}]|(end|else|elif|elsif|except|finally)\b")
PYTHON_NAME = re.compile(r"(?m)^(?:(?:async )?def |class )(\w+)|\A(\w+) *[:=+.\[]")


@dataclass(frozen=True)
class CodeBlock:
    path: str
    text: str
    names: Collection[str]
    uses: Collection[str]
    always: bool = False  # it bears on every goal


def needed(blocks: list[CodeBlock], goals: Iterable[str]) -> list[CodeBlock]:
    """In their order."""
    defining = defaultdict(list)
    for index, block in enumerate(blocks):
        for name in block.names:
            defining[name].append(index)
    chosen = {index for index, block in enumerate(blocks) if block.always}
    waiting = [*goals, *(name for index in chosen for name in blocks[index].uses)]
    while waiting:
        for index in set(defining.pop(waiting.pop(), ())) - chosen:
            chosen.add(index)
            waiting += blocks[index].uses
    return [blocks[index] for index in sorted(chosen)]


def by_file(blocks: Iterable[CodeBlock], paths: Iterable[str]) -> dict[str, list[str]]:
    parts: dict[str, list[str]] = {path: [] for path in paths}
    for block in blocks:
        parts.setdefault(block.path, []).append(block.text)
    return parts


def top_level(text: str, decorator: str = "@") -> list[str]:
    """Each statement that starts in the first column, with what belongs to it, and without comments."""
    blocks: list[list[str]] = []
    is_decorated = False
    for line in text.split("\n"):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not CONTINUES.match(line) or not blocks:
            blocks += [] if is_decorated else [[]]
            is_decorated = line.startswith(decorator)
        blocks[-1].append(line.rstrip())
    return ["\n".join(lines) for lines in blocks]


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def python_names(block: str) -> list[str]:
    found = PYTHON_NAME.search(block)
    return [found[1] or found[2]] if found else []


def sections(text: str) -> dict[str, dict[str, str]]:
    """An INI file. configparser refuses some that the tools accept."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    section = ""
    for block in top_level(re.sub(r"(?m)^;.*", "", text), decorator="\n"):
        if block.startswith("["):
            section, _, block = block[1:].partition("]")
        key, *value = re.split("[=:]", block, maxsplit=1)
        found[section][key.strip()] = "".join(value).strip()
    return dict(found)
