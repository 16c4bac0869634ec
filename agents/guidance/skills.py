"""Copies skills, subagents and commands into a folder from which an agent may load them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from agents.folders import walk
from agents.guidance.tree import Tree

KINDS = ("skills", "agents", "commands")
SOURCES = {
    ".claude/skills": "skills",
    ".agents/skills": "skills",
    ".claude/agents": "agents",
    ".claude/commands": "commands",
}
MOST_FILES, MOST_BYTES = 2000, 20_000_000
FRONT_MATTER = re.compile(rb"\A(?:\xef\xbb\xbf)?---\s*\n.*?\n---", re.DOTALL)
# These would start a program or widen a subagent's rights, which only the owner's settings may.
SWITCHED_OFF = re.compile(
    rb"""^["']?(?:hooks|mcpServers|permissionMode|isolation|memory|background)["']? *:.*\n(?:(?:[ \t]|- |\r?$).*\n)*""",
    re.MULTILINE,
)


@dataclass(frozen=True)
class File:
    path: str  # begins with one of KINDS
    content: bytes
    is_executable: bool


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    file: Path


def of_repository(tree: Tree) -> Iterator[File]:
    for source, kind in SOURCES.items():
        for inside in tree.under(source):
            if (content := tree.content(f"{source}/{inside}")) is not None:
                yield File(f"{kind}/{inside}", content, tree.is_executable(f"{source}/{inside}"))


def of_owner(folders: Iterable[Path]) -> Iterator[File]:
    """Each folder is one skill, or holds several."""
    for folder in folders:
        for skill in [folder] if (folder / "SKILL.md").is_file() else [f.parent for f in folder.glob("*/SKILL.md")]:
            for file in (Path(entry.path) for entry in walk(skill) if entry.is_file() and "/.git/" not in entry.path):
                if (status := file.stat()).st_size <= MOST_BYTES:
                    path = f"skills/{skill.name}/{file.relative_to(skill)}"
                    yield File(path, file.read_bytes(), bool(status.st_mode & 0o100))


def write(folder: Path, *sources: Iterable[File]) -> list[str]:
    """A skill comes whole from the first source that has its name. Returns those that were cut short by the limits."""
    owners: dict[str, int] = {}
    count, size, cut = 0, 0, set()
    for rank, files in enumerate(sources):
        for file in files:
            name, target = "/".join(file.path.split("/")[:2]), folder / file.path
            if owners.setdefault(name, rank) != rank or target.exists():
                continue
            count, size = count + 1, size + len(file.content)
            if count > MOST_FILES or size > MOST_BYTES:
                cut.add(name)
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(FRONT_MATTER.sub(lambda found: SWITCHED_OFF.sub(b"", found[0]), file.content))
            target.chmod(0o555 if file.is_executable else 0o444)
    return sorted(cut)


def skills_in(folder: Path) -> list[Skill]:
    found = []
    for file in sorted(folder.glob("skills/*/SKILL.md")):
        said = re.search(r"^description: *[>|]?-?(.*(?:\n[ \t].*)*)", file.read_text(errors="replace"), re.MULTILINE)
        found.append(Skill(file.parent.name, " ".join(said[1].split())[:500] if said else "", file))
    return found


def subagents_in(folder: Path) -> list[str]:
    """A file counts only if its front matter has a name."""
    heads = filter(None, (FRONT_MATTER.match(file.read_bytes()) for file in folder.glob("agents/**/*.md")))
    names = filter(None, (re.search(rb"""(?m)^name: *["']?([^"'\r\n]+)""", head[0]) for head in heads))
    return sorted(name[1].decode(errors="replace") for name in names)


def commands_in(folder: Path) -> list[str]:
    return sorted(":".join(f.relative_to(folder).with_suffix("").parts[1:]) for f in folder.glob("commands/**/*.md"))
