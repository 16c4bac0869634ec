"""CLAUDE.md, AGENTS.md and `.claude/rules`, with their `@` imports."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from agents.guidance.tree import Tree

NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
NESTED = re.compile(r"(?!(?:.*/)?(?:node_modules|vendor)/)(?!\.claude/)(.+?)/(?:\.claude/)?(?:CLAUDE|AGENTS)\.md")
CONTRIBUTING = re.compile(r"(?i)(?:\.github/|docs/)?contributing(?:\.md|\.rst|\.txt)?")
CODE = re.compile(r"^ *(`{3,}|~{3,}).*?(?:^ *\1|\Z)|`[^`\n]+`", re.DOTALL | re.MULTILINE)
IMPORT = re.compile(r"(?<![^\s(*_])@((?:\\ |[^\s#])+)")
DEEPEST_IMPORT, MOST_IMPORTS, MOST_FOLDERS = 5, 100, 100


@dataclass(frozen=True)
class Document:
    path: str
    text: str


@dataclass(frozen=True)
class Instructions:
    general: list[Document]
    by_folder: dict[str, list[Document]]  # for work in that folder
    contributing: Document | None


def read_instructions(tree: Tree) -> Instructions:
    rules = [f".claude/rules/{path}" for path in sorted(tree.under(".claude/rules")) if path.endswith(".md")]
    seen: set[str] = set()
    general = [document for path in (*NAMES, *rules) for document in _with_imports(tree, path, seen)]
    by_folder: dict[str, list[Document]] = {}
    for found in sorted(filter(None, map(NESTED.fullmatch, tree.paths)), key=lambda found: found[0].count("/")):
        if len(by_folder) < MOST_FOLDERS:
            known = seen | {document.path for document in by_folder.get(found[1], ())}
            by_folder.setdefault(found[1], []).extend(_with_imports(tree, found[0], known))
    steering = set(tree.consulted)
    guide = min(filter(CONTRIBUTING.fullmatch, tree.paths), key=len, default=None)
    contributing = Document(guide, tree.text(guide)) if guide else None
    tree.consulted = steering  # it is written for people, and changing it needs no approval
    return Instructions(general, {folder: found for folder, found in by_folder.items() if found}, contributing)


def _with_imports(tree: Tree, path: str, seen: set[str], depth: int = 0) -> Iterator[Document]:
    if not (real := tree.real(path)) or real in seen or len(seen) > MOST_IMPORTS + MOST_FOLDERS:
        return
    if not (text := tree.text(real).strip()):
        return
    seen.add(real)
    yield Document(real, text)
    for written in IMPORT.findall(CODE.sub(" ", text)) if depth < DEEPEST_IMPORT else ():
        for name in dict.fromkeys((written, written.rstrip(".,;:!?)*_"))):  # a sentence may end with it
            if not name.startswith("~"):
                imported = posixpath.join(posixpath.dirname(real), name.replace("\\ ", " "))
                yield from _with_imports(tree, imported, seen, depth + 1)
