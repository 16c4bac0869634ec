"""Changes on real git, for the functions that read one."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from agents.git.clone import Clone
from agents.git.diffs import changed_files
from tests.support.git import git


@dataclass(frozen=True)
class Link:
    target: str


class Repository:
    def __init__(self, folder):
        self.folder = Path(folder)
        git(self.folder, "init", "-qb", "main")
        self.clone = Clone(self.folder / ".git", str(self.folder), "", "Forge <forge@example.invalid>")

    def commit(self, files, message="change"):
        """`files` maps a name to text, bytes, a Link, or None to delete it."""
        for name, content in files.items():
            path = self.folder / os.fsdecode(name)
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Link):
                path.symlink_to(content.target)
            elif content is not None:
                path.write_bytes(os.fsencode(content))
        git(self.folder, "add", "-A")
        return self.commit_index(message)

    def commit_index(self, message="change"):
        git(self.folder, "commit", "-q", "--allow-empty", "-m", message)
        return git(self.folder, "rev-parse", "HEAD")

    def change(self, before, after):
        return changed_files(self.clone, self.commit(before), self.commit(after))
