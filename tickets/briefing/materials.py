"""Makes the read-only folder that a run is given: skills, instructions to read when needed, and attachments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agents.folders import remove_folder
from agents.git.clone import Clone
from agents.git.objects import objects_of
from agents.guidance import mcp, skills
from agents.guidance.instructions import Document, Instructions, read_instructions
from agents.guidance.skills import Skill
from agents.guidance.tree import Tree
from tickets.models import Attachment, Project
from tickets.models.fields import lines

LONGEST_INSTRUCTIONS = 60_000  # in the system prompt. What does not fit is named, to be read
LONGEST_BY_FOLDER = 10_000  # more than this is mostly about other folders than the ticket's


@dataclass
class Materials:
    folder: Path
    instructions: list[tuple[str, Document]] = field(default_factory=list)  # each with the folder that it is for
    to_read: list[tuple[str, str, Path]] = field(default_factory=list)  # when, which file, and its copy
    skills: list[Skill] = field(default_factory=list)
    subagents: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    mcp_servers: dict[str, dict[str, Any]] = field(default_factory=dict)
    files: list[tuple[Attachment, Path | None]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def loaded(self) -> list[str]:
        """One line each, for the run's page."""
        return [
            *(f"Instructions: {document.path}" for _, document in self.instructions),
            *(f"To read if needed: {name}" for _, name, _ in self.to_read),
            *(f"Skill: {skill.name}" for skill in self.skills),
            *(f"Command: {name}" for name in self.commands),
            *(f"Subagent: {name}" for name in self.subagents),
            *(f"MCP server: {name}" for name in self.mcp_servers),
            *(
                f"File: {file.name}" if path else f"Left out: {file.name}, as {file.problem}"
                for file, path in self.files
            ),
            *self.problems,
        ]


def make(folder: Path, project: Project, clone: Clone, files: Sequence[Attachment], *, for_writer: bool) -> Materials:
    """All comes from the base's tip and the owner's settings, and nothing from a ticket's branch."""
    remove_folder(folder)
    folder.mkdir(parents=True)
    materials = Materials(folder)
    materials.files = [(file, None if file.problem else _write_file(folder, file)) for file in files]
    if base := clone.tip(project.base):
        with objects_of(clone.git) as objects:
            _add_instructions(materials, read_instructions(tree := Tree(objects, base)))
            if for_writer:
                _add_tools(materials, project, tree)
    return materials


def _add_instructions(materials: Materials, found: Instructions) -> None:
    nested = [(folder, document) for folder, documents in found.by_folder.items() for document in documents]
    are_few, room = sum(len(document.text) for _, document in nested) <= LONGEST_BY_FOLDER, LONGEST_INSTRUCTIONS
    for folder, document in [*(("", document) for document in found.general), *nested]:
        if len(document.text) <= room and (are_few or not folder):
            materials.instructions.append((folder, document))
            room -= len(document.text)
        else:
            _offer(materials, f"For work in {folder}/" if folder else "Before you begin", document)
    if found.contributing:
        _offer(materials, "For how this project is worked on", found.contributing)


def _offer(materials: Materials, when: str, document: Document) -> None:
    # Not under its own path, from which a CLI would load a nested `.claude` folder.
    copy = materials.folder / "instructions" / f"{len(materials.to_read) + 1}-{Path(document.path).name}"
    materials.to_read.append((when, document.path, write(copy, document.text.encode())))


def _add_tools(materials: Materials, project: Project, tree: Tree) -> None:
    folders = [Path(folder) for folder in lines(project.owner_skills)]
    materials.problems += [
        f"The folder of skills {folder} is not on this machine." for folder in folders if not folder.is_dir()
    ]
    cut = skills.write(materials.folder, skills.of_owner(folders), skills.of_repository(tree))
    materials.problems += [f"There is no room for all of {name}." for name in cut]
    materials.skills = skills.skills_in(materials.folder)
    if project.dev_agent != "claude":
        return
    materials.subagents = skills.subagents_in(materials.folder)
    materials.commands = skills.commands_in(materials.folder)
    defined = mcp.servers_of(tree) if project.mcp_servers else {}
    for name in lines(project.mcp_servers):
        if name in defined:
            materials.mcp_servers[name] = defined[name]
        else:
            materials.problems.append(f".mcp.json on {project.base} has no server {name}.")


def _write_file(folder: Path, file: Attachment) -> Path:
    content = Attachment.objects.values_list("content", flat=True).get(pk=file.pk)
    return write(folder / "files" / str(file.pk) / file.name, bytes(content))


def write(path: Path, content: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o444)
    return path
