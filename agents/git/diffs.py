"""A change, file by file."""

import hashlib
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import accumulate, groupby
from pathlib import Path, PurePosixPath

from agents.git.binaries import from_wide_text, is_binary
from agents.git.clone import Clone
from agents.git.objects import ABSENT, LARGEST_FILE_BYTES, LINK, SUBMODULE, Entry, Objects, objects_of
from agents.git.patches import AS_TEXT, NO_ENTRY, Difference, differences, file_headers, hunks, lines_with, patches
from agents.git.runner import GitError, error_text, printable

MOST_BYTES = 100_000_000  # of all files together, before and after. Beyond it, the largest get no patch.
GENERATED = (
    *("*.lock", "*.lockb", "*.lockfile", "*-lock.json", "*-lock.yaml", "*.lock.json", "npm-shrinkwrap.json", "go.sum"),
    *("*.min.js", "*.min.css", "*.js.map", "*.css.map", "*_pb2.py", "*_pb2_grpc.py", "*.pb.go"),
)
MAYBE_BINARY = re.compile("\0|\udcff\udcfe|\udcfe\udcff")  # a NUL, or the mark that starts UTF-16
MARKER = re.compile(rb"\n(<{7}|>{7})[ \r\n]")


@dataclass(frozen=True)
class FileChange:
    path: str
    old_path: str  # equal to `path`, unless the file was renamed
    deleted: bool
    added: int
    removed: int
    patch: str | None  # None when the file is too large to read
    generated: bool  # by its name, or by `marked_generated`
    identity: str = ""  # a digest that is equal for the same edit of the same paths, on any base
    marked_generated: bool = False  # by the base's .gitattributes
    binary: bool = False
    link: bool = False  # the file is now a symbolic link or a submodule
    size: int = 0  # in bytes, after the change
    entries: tuple[Entry, Entry] = (NO_ENTRY, NO_ENTRY)  # before and after

    @property
    def added_lines(self) -> list[str]:
        return lines_with("+", self.patch or "")

    @property
    def removed_lines(self) -> list[str]:
        return lines_with("-", self.patch or "")

    @property
    def changes_type(self) -> bool:
        """Whether the patch turns a file, a link or a submodule into another of those."""
        return len(file_headers(self.patch or "")) > 1

    @property
    def made_executable(self) -> bool:
        return any("new mode 100755" in header.lines for header in file_headers(self.patch or ""))


def changed_files(clone: Clone, fork: str, head: str) -> list[FileChange]:
    """What a commit or a tree changes since `fork`, where it left its base."""
    with objects_of(clone.git) as objects:
        if not (found := differences(clone.git, fork, head)):
            return []
        large = _too_large(objects, found)
        old, new = (_without(clone, tree, large) for tree in (fork, head))
        pairs = [*patches(clone.git, old, new), *((difference, None) for difference in large)]
        marked = _marked_as_generated(clone, objects, fork, [difference.path for difference in found])
        files = [_file_change(clone, objects, difference, patch, marked) for difference, patch in pairs]
    return sorted(files, key=lambda file: file.path)


def same_edits(one: list[FileChange], other: list[FileChange]) -> bool:
    """Whether two changes touch the same paths and lines in the same way."""
    return [file.identity for file in one] == [file.identity for file in other]


def changed_paths(clone: Clone, fork: str, head: str) -> list[str]:
    """The paths that differ. A renamed file is listed under both names."""
    return [difference.path for difference in differences(clone.git, fork, head)]


def files_with_markers(clone: Clone, tree: str, paths: list[str]) -> list[str]:
    """Those of `paths` that hold a conflict marker. They may be given as `printable` spells them."""
    if not (wanted := set(map(printable, paths))):
        return []
    with objects_of(clone.git) as objects:
        files = [(printable(path), entry) for path, entry in objects.files(tree).items() if entry.is_blob]
        return [path for path, entry in files if path in wanted and _has_marker(objects, entry)]


def _has_marker(objects: Objects, entry: Entry) -> bool:
    seen = b"\n"
    for chunk in objects.chunks(entry.id):
        if MARKER.search(seen := seen[-8:] + chunk):
            return True
    return bool(MARKER.search(seen[-8:] + b"\n"))


def _too_large(objects: Objects, found: list[Difference]) -> list[Difference]:
    sizes = {difference: (objects.size(difference.before), objects.size(difference.after)) for difference in found}
    small = sorted((d for d in found if max(sizes[d]) <= LARGEST_FILE_BYTES), key=lambda d: sum(sizes[d]))
    totals = accumulate(sum(sizes[difference]) for difference in small)
    readable = {difference for difference, total in zip(small, totals, strict=True) if total <= MOST_BYTES}
    return [difference for difference in found if difference not in readable]


def _without(clone: Clone, tree: str, files: list[Difference]) -> str:
    """The tree without these files. A pathspec that left out the file `a` would also hide a new folder `a/`."""
    if not files:
        return tree
    with clone.index_of(tree) as git:
        git("update-index", "-z", "--index-info", stdin="".join(f"0 {file.after.id}\t{file.path}\0" for file in files))
        return git("write-tree")


def _marked_as_generated(clone: Clone, objects: Objects, base: str, paths: list[str]) -> set[str]:
    """The paths that the base's .gitattributes marks as generated. A change cannot mark its own files."""
    attribute_files = {str(folder / ".gitattributes") for path in paths for folder in PurePosixPath(path).parents}
    # The reader cannot be asked for a path that is not printable, so git decides for those.
    if all(place.isprintable() and not objects.find(f"{base}:{place}") for place in attribute_files):
        return set()
    with clone.index_of(base) as git:
        answer = git("check-attr", "--cached", "-z", "--stdin", "linguist-generated", stdin="\0".join(paths))
    fields = answer.split("\0")
    return {path for path, value in zip(fields[::3], fields[2::3], strict=False) if value in ("set", "true")}


def _file_change(clone: Clone, objects: Objects, found: Difference, patch: str | None, marked: set[str]) -> FileChange:
    names = found.path, found.old_path
    shown = _readable(clone, objects, found, patch) if patch and MAYBE_BINARY.search(patch) else patch
    binary = patch is not None and shown is None
    signs = Counter(sign for hunk in hunks(shown or "") for sign, _ in hunk.lines)
    return FileChange(
        path=printable(found.path),
        old_path=printable(found.old_path),
        deleted=found.after.mode == ABSENT,
        added=signs["+"],
        removed=signs["-"],
        patch=patch and printable(shown or _as_binary(patch)),
        generated=all(name in marked or _has_a_generated_name(name) for name in names),
        identity=_identity(found, None if binary else patch),
        marked_generated=marked.issuperset(names),
        binary=binary,
        link=found.after.mode in (LINK, SUBMODULE),
        size=objects.size(found.after),
        entries=(found.before, found.after),
    )


def _has_a_generated_name(path: str) -> bool:
    return any(fnmatchcase(path.rpartition("/")[2], pattern) for pattern in GENERATED)


def _readable(clone: Clone, objects: Objects, found: Difference, patch: str) -> str | None:
    """The patch of a file that git would call binary. None if it truly is."""
    before, after = (objects.read(entry) or b"" for entry in (found.before, found.after))
    old, new = from_wide_text(before), from_wide_text(after)
    if (new if after else old) is None:
        return None if is_binary(found.path, after or before) and not found.changes_type else patch
    if found.changes_type or not (decoded := _hunks_between(clone, old or before, new or after)):
        return patch
    return "\n".join([*file_headers(patch)[0].lines, *decoded])


def _hunks_between(clone: Clone, before: bytes, after: bytes) -> list[str]:
    """The lines of a patch from one text to the other, without its header."""
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "old"), Path(folder, "new")
        old.write_bytes(before)
        new.write_bytes(after)
        done = clone.git.attempt("diff", "--no-index", *AS_TEXT, str(old), str(new))
    if done.returncode not in (0, 1):
        raise GitError(f"git diff failed: {error_text(done)}")
    return [line for hunk in hunks(done.stdout) for line in (hunk.heading, *map("".join, hunk.lines))]


def _as_binary(patch: str) -> str:
    """The patch as git prints a binary file without --text."""
    *header, old, new = file_headers(patch)[0].lines
    return "\n".join([*header, f"Binary files {old[4:].rstrip()} and {new[4:].rstrip()} differ"])


def _identity(found: Difference, patch: str | None) -> str:
    facts: list[object] = [found.old_path, found.path, found.before.mode, found.after.mode]
    if patch is None:
        facts += [found.before.id, found.after.id]
    else:
        lines = list(_runs(patch))
        can_slide = any(sign == " " for sign, _ in lines)
        for wanted in "-+":
            facts.append([_least_rotation(run) if can_slide else run for sign, run in lines if sign == wanted])
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _runs(patch: str) -> Iterator[tuple[str, list[str]]]:
    """Each run of added (+), removed (-) or unchanged lines, with its sign."""
    for hunk in hunks(patch):
        lines: list[str] = []
        for sign, text in hunk.lines:
            if sign == "\\":
                lines[-1] += "\0no newline"
            else:
                lines.append(sign + text)
        yield from ((sign, list(run)) for sign, run in groupby(lines, key=lambda line: line[0]))


def _least_rotation(run: list[str]) -> list[str]:
    """The rotation of the lines that sorts first. Git may place a hunk higher or lower, which rotates its lines."""
    best, rival, alike, size = 0, 1, 0, len(run)
    while rival < size and alike < size:
        ours, theirs = run[(best + alike) % size], run[(rival + alike) % size]
        if ours == theirs:
            alike += 1
        elif ours < theirs:
            rival, alike = rival + alike + 1, 0
        else:
            best = max(best + alike + 1, rival)
            rival, alike = best + 1, 0
    return run[best:] + run[:best]
