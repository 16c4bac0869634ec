"""`preview_script`, which signs in or seeds data. Its files come from the base, whatever the change does to them."""

import re
import shlex
from dataclasses import dataclass

from agents.git.clone import Clone
from agents.git.objects import Entry, objects_of
from tickets.models import Project

INTERPRETERS = {"py": "python3", "js": "node", "mjs": "node", "cjs": "node"}
DRIVES_A_PAGE = re.compile(r"^def prepare\(", re.MULTILINE)


@dataclass(frozen=True)
class Script:
    command: str = ""
    page_source: str = ""  # in place of a command, Python that gets the browser's page
    files: tuple[tuple[str, Entry], ...] = ()


def read(project: Project, clone: Clone, base: str) -> Script:
    """The setting is a file of the repository, or a command that may name some."""
    if not (setting := project.preview_script):
        return Script()
    with objects_of(clone.git) as objects:
        tree = objects.files(base)
    named, path = _words(setting) & tree.keys(), setting.removeprefix("./")
    # A file that `preview_command` also names is the app, which must be the change's.
    files = tuple((each, tree[each]) for each in sorted(named - _words(project.preview_command)))
    if path not in named:
        is_only_a_path = re.fullmatch(r"[\w./-]+\.\w+", path)  # a change must not be able to supply it
        missing = f"echo {shlex.quote(f'The base branch has no {path}.')}; exit 1"
        return Script(missing if is_only_a_path else setting, files=files)
    text = (clone.read(base, path) or "").removeprefix("\ufeff")
    if path.endswith(".py") and DRIVES_A_PAGE.search(text):
        return Script(page_source=text, files=files)
    own = text.partition("\n")[0].removeprefix("#!").strip() if text.startswith("#!") else ""
    interpreter = own or INTERPRETERS.get(path.rpartition(".")[2], "sh")
    return Script(f"{interpreter} {shlex.quote(f'./{path}')}", files=files)


def _words(command: str) -> set[str]:
    return {word.removeprefix("./") for word in (command, *re.findall(r"[^\s'\"<>|&;=()]+", command))}
