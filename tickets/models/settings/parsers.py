"""Turns a setting as people type it into the text that is stored, or raises ValidationError.

A list is stored with one entry on a line. Parsing a stored value leaves it as it is, since the settings page sends
stored values back.
"""

import json
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from django.core.exceptions import ValidationError

from agents.git.runner import Git
from agents.git.signing import key_problem
from agents.network.rules import Rule
from tickets.core import previews
from tickets.core.evidence import Paths

MOST_HOSTS = 200
VARIABLE_NAME = r"[A-Za-z_]\w*"


def entries(text: str, separators: str = "\n,") -> list[str]:
    """The entries of a list that is written on lines, with commas, or as JSON."""
    with suppress(ValueError):  # a gate such as [ "$a" = "b" ] only looks like JSON
        if text.startswith("["):
            text, separators = "\n".join(map(str, json.loads(text))), "\n"
    return [entry.strip() for entry in re.split(f"[{separators}]", text) if entry.strip()]


def branch(text: str) -> str:
    name = text.removeprefix("refs/heads/")
    if name.startswith("-") or Git(Path("/")).attempt("check-ref-format", f"refs/heads/{name}").returncode:
        raise ValidationError("Give a branch's name.")
    return name


def branch_prefix(text: str) -> str:
    try:
        prefix = branch(f"{text}1").removesuffix("1")
    except ValidationError:
        prefix = ""
    if not prefix:
        raise ValidationError("Give the start of a branch's name, such as bot/ or forge-.")
    if prefix.casefold().startswith(("revert/", "forge/bootstrap/", "forge/catch-up-", "refs/")):
        raise ValidationError("Forge's undo, its other branches or git itself use that. Give another, such as bot/.")
    return prefix


def signing_key(text: str) -> str:
    """People name the public half as often as the private one, as git takes either."""
    if "PRIVATE KEY" in text or text.startswith("ssh-"):
        raise ValidationError("Give the path of the key's file, and not what is in it.")
    path = str(_path(text.removesuffix(".pub")).absolute())
    if problem := key_problem(path):
        raise ValidationError(problem)
    return path


def check_names(text: str) -> str:
    """A comma in brackets belongs to the name of a matrix job, such as `test (3.12, linux)`."""
    if text.startswith('["'):
        return "\n".join(entries(text))
    return "\n".join(entries(re.sub(r",(?![^(\[\n]*[)\]])", "\n", text), "\n"))


def label(text: str) -> str:
    if text.lower().startswith("forge:") or re.search("[,\n]", text):
        raise ValidationError("Give one label, which does not start with forge:.")
    return text


def author(text: str) -> str:
    if not re.fullmatch(r"[^<>\n]*\w[^<>\n]*<[^<>\s]+>", text):
        raise ValidationError("Write it as Name <email>.")
    return text


def signing_secret(text: str) -> str:
    if not re.fullmatch(r"[!-~]{16,}", text):
        raise ValidationError("Give 16 or more ASCII characters without spaces, as from `openssl rand -hex 20`.")
    return text


def logins(text: str) -> str:
    return "\n".join(login.removeprefix("@") for login in entries(text, "\n, "))


def bot_logins(text: str) -> str:
    """Also takes app/NAME, which is how GitHub's search writes an app."""
    return "\n".join(login.removeprefix("app/") for login in logins(text).split("\n"))


def path_patterns(text: str) -> str:
    patterns = "\n".join(entry.removeprefix("./") for entry in entries(text))
    try:
        Paths(patterns.splitlines())
    except ValueError as error:
        raise ValidationError(f"Write patterns as in .gitignore. {error}") from None
    return patterns


def app_paths(text: str) -> str:
    """A comma in a query belongs to its path, unless a space or a slash follows."""
    written = entries(re.sub(r"(\?[^\s,]*(?:,[^\s,/]+)*)|[,\s]+", lambda found: found[1] or "\n", text), "\n")
    written = entries(text) if text.startswith("[") else written
    if wrong := next((entry for entry in written if not previews.app_path(entry)), ""):
        raise ValidationError(f"{wrong} is not a page of the app. Give its path, such as /cart/.")
    if len(paths := dict.fromkeys(map(previews.app_path, written))) > previews.MOST_PATHS:
        raise ValidationError(f"Give at most {previews.MOST_PATHS}.")
    return "\n".join(paths)


def package_folders(text: str) -> str:
    mapped = {}
    for name, written in _pairs(text, "\n,", "NAME=FOLDER"):
        folder = PurePosixPath(written.replace("\\", "/").rstrip("*"))
        if folder.is_absolute() or not folder.parts or ".." in folder.parts:
            raise ValidationError(f"{written} is not a folder inside the repository.")
        mapped[name.casefold()] = f"{name}={folder}"
    return "\n".join(mapped.values())


def package_commands(text: str) -> str:
    return "\n".join(map("=".join, _pairs(text, "\n", "NAME=COMMAND")))


def variables(text: str, stored: str) -> str:
    """Commas separate variables only in one new line of text, since a stored value may hold ",NAME="."""
    if text.startswith("{"):
        pairs = [f"{name}={value}" for name, value in _json(text).items()]
    elif "\n" in text or text == stored:
        pairs = entries(text, "\n")
    else:
        pairs = list(filter(None, re.split(rf",\s*(?={VARIABLE_NAME}=)", text)))
    if not all(re.fullmatch(rf"{VARIABLE_NAME}=.*", pair) for pair in pairs):
        # The message leaves out the text, which may be a secret.
        raise ValidationError("Write it as NAME=value,OTHER=value.")
    return "\n".join(pairs)


def files_to_copy(text: str, project_folder: Path | None) -> str:
    """A relative path is in the project's folder, if it has one, or else where the command runs."""
    return "\n".join(_file_to_copy(entry, project_folder) for entry in entries(text))


def sandbox_paths(text: str) -> str:
    paths = []
    for entry in entries(text):
        if not (path := _path(entry.removesuffix(":rw")).absolute()).exists():
            raise ValidationError(f"There is no {path}.")
        paths.append(f"{path}:rw" if entry.endswith(":rw") else str(path))
    return "\n".join(paths)


def hosts(text: str) -> str:
    rules = []
    for entry in entries(text, r"\s,;"):
        try:
            rules.append(str(Rule.parse(entry)))
        except ValueError:
            examples = "pypi.org, *.example.com, example.com:8443, 127.0.0.1:5432 or 10.0.0.0/8"
            advice = "To allow every host, set network=open." if entry == "*" else f"Write each like {examples}."
            raise ValidationError(f"{entry} is not a host. {advice}") from None
    if len(unique := dict.fromkeys(rules)) > MOST_HOSTS:
        raise ValidationError(f"Give at most {MOST_HOSTS}. *.example.com stands for all of a domain's.")
    return "\n".join(unique)


def skill_folders(text: str) -> str:
    folders = [_path(entry.removesuffix("SKILL.md")).absolute() for entry in entries(text)]
    for folder in folders:
        if not ((folder / "SKILL.md").is_file() or any(folder.glob("*/SKILL.md"))):
            raise ValidationError(f"There is no SKILL.md in {folder}, nor in a folder inside it.")
    return "\n".join(map(str, folders))


def _file_to_copy(entry: str, project_folder: Path | None) -> str:
    written, _, place = entry.partition(":")
    given, home = _path(written), project_folder or Path.cwd()
    if not (source := home / given).is_file():
        raise ValidationError(f"There is no file {source}. Give its path, or PATH:PLACE to put it elsewhere.")
    inside = source.is_relative_to(home) and (project_folder or not given.is_absolute())
    default = source.relative_to(home) if inside and ".." not in given.parts else source.name
    target = PurePosixPath(place or default)
    if target.is_absolute() or not target.parts or {"..", ".git"} & set(target.parts):
        raise ValidationError(f"{target} is not a place inside the worktree.")
    return f"{source}:{target}"


def _path(written: str) -> Path:
    try:
        return Path(written).expanduser()
    except RuntimeError:
        raise ValidationError(f"{written} names no user's home. Did you mean ~/{written[1:]}?") from None


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise ValidationError(f"It is not valid JSON: {error}.") from None


def _pairs(text: str, separators: str, shape: str) -> list[tuple[str, str]]:
    """Names with values, joined by = or :, or written as a JSON object."""
    written = (
        [f"{name}={value}" for name, value in _json(text).items()]
        if text.startswith("{")
        else entries(text, separators)
    )
    found = [re.fullmatch(r"([\w@./-]+)\s*[=:]\s*(\S.*)", entry) for entry in written]
    if not all(found):
        raise ValidationError(f"Write each as {shape}.")
    return [(pair[1], pair[2]) for pair in found if pair]
