"""Whether a bot's change is routine. The diff decides; what the bot says of it can only add doubt."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tickets.core.evidence import ChangedFile, Paths, is_lock_file

MANIFESTS = Paths(
    (
        *("*requirements*.txt", "*requirements*.in", "**/requirements/*.txt", "**/requirements/*.in"),
        *("constraints*.txt", "pyproject.toml", "Pipfile", "setup.cfg", "setup.py", "environment.yml"),
        *("package.json", "pnpm-workspace.yaml", "deno.json", "Cargo.toml", "go.mod", "Gemfile", "*.gemspec"),
        *("composer.json", "pom.xml", "build.gradle", "build.gradle.kts", "*.versions.toml", "build.sbt"),
        *("*.csproj", "*.fsproj", "Directory.Packages.props", "mix.exs", "pubspec.yaml", "Package.swift", "Podfile"),
    )
)
RELEASE_FILES = Paths(
    ("CHANGELOG", "CHANGELOG.md", "CHANGES.md", "HISTORY.md", ".release-please-manifest.json", "version.txt")
)

# A number inside a name, as in boto3 or base-64, is no version.
VERSION = re.compile(r"(?<![\w./+-])v?(\d(?:[\w.+-]*\w)?)")
_WORD = r"`?[v^~=<> ]{0,4}(?<![\d.])(\d[\w.+-]{0,60}\w|\d)`?"
STATED = re.compile(rf"\bfrom {_WORD} to {_WORD}|{_WORD} (?:->|→) {_WORD}|\| {_WORD} \| {_WORD} \|")
# The rest of a description is other people's release notes.
OWN_LINES = re.compile(r"^(?:Bumps|Updates|\|).{0,2000}", re.MULTILINE)
NOISE = re.compile(r"--hash=\w+:[0-9a-f]+ ?\\?|# .*|")

Bump = tuple[str, str]  # from a version, to a version


def doubts_about_update(files: Sequence[ChangedFile], title: str, body: str) -> Iterator[str]:
    """None for a patch or minor update that touches only manifests and lock files."""
    said = "\n".join([title, *OWN_LINES.findall(body)])
    stated = [(old, new) for found in STATED.findall(said) for old, new in [filter(None, found)]]
    made: list[Bump] = []
    for file in files:
        if file.deleted or file.path != file.old_path or not (file.path in MANIFESTS or is_lock_file(file)):
            yield f"It changes {file.path}, which is no update of a manifest or a lock file."
        elif file.path in MANIFESTS:
            if (steps := version_bumps(file)) is None:
                yield f"It changes more than versions in {file.path}."
            made += steps or []
    doubts = [doubt for step in made + stated if (doubt := _doubt(*step))]
    yield from doubts
    named = set(VERSION.findall(said))
    if not (doubts or stated or any(new in named for _, new in made)):
        yield "It is unclear which versions it moves between."


def doubts_about_release(files: Sequence[ChangedFile], title: str) -> Iterator[str]:
    """Besides the changelog, it may only set numbers to a version that it announces."""
    notes = [line for file in files if file.path in RELEASE_FILES for line in file.added_lines]
    announced = set(re.findall(r"(?<![\d.])\d+\.\d+\.\d[\w.+-]*", " ".join([title, *notes])))
    for file in files:
        steps = version_bumps(file)
        is_a_bump = steps and all(new in announced for _, new in steps)
        if file.deleted or file.path != file.old_path or not (file.path in RELEASE_FILES or is_a_bump):
            yield f"It changes more than a version in {file.path}."


def version_bumps(file: ChangedFile) -> list[Bump] | None:
    """Each version that the file's change replaces. None if the change does anything else."""
    removed, added = file.removed_lines, file.added_lines
    if file.changes_type or not (removed or added):
        return None
    old, new = _versions_by_line(removed), _versions_by_line(added)
    if {line: len(found) for line, found in old.items()} != {line: len(found) for line, found in new.items()}:
        return None
    pairs = [pair for line in old for pair in zip(old[line], new[line], strict=True)]
    return [step for before, after in pairs for step in zip(before, after, strict=True) if step[0] != step[1]]


def _versions_by_line(changed: Sequence[str]) -> dict[tuple[str, ...], list[list[str]]]:
    """The versions in each line, keyed by the rest of that line."""
    lines = defaultdict(list)
    for line in map(str.strip, changed):
        if not NOISE.fullmatch(line):
            parts = VERSION.split(line)
            lines[tuple(parts[::2])].append(parts[1::2])
    return lines


def _doubt(old: str, new: str) -> str:
    step = f"{old} to {new}"
    if not all(re.fullmatch(r"\d{1,18}(\.\d{1,18})*", version) for version in (old, new)):
        return f"It is unclear how large a step {step} is."
    before, after = ([*map(int, version.split(".")), 0, 0, 0][:4] for version in (old, new))
    if after < before:
        return f"{step} is a downgrade."
    if after[0] != before[0]:
        return f"{step} is a major update."
    return (
        f"{step} may break things: before 1.0, that is a major update." if before[0] == 0 < after[1] - before[1] else ""
    )
