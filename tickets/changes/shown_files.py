"""A change's files as the pages show them: in the order for reading, with their pictures and their whole text."""

import re
from collections.abc import Sequence
from typing import TypeVar

from agents.git.clone import Clone
from agents.git.diffs import FileChange
from agents.git.objects import Entry, Objects, objects_of
from agents.git.runner import printable
from agents.secrets.detection import scrub
from tickets.core.evidence import Paths, is_lock_file
from tickets.core.images import image_type
from tickets.models import Picture
from tickets.models.pull import FileDiff

Row = TypeVar("Row", bound=FileDiff)

LARGEST_TEXT, ALL_TEXTS, ALL_PICTURES = 200_000, 2_000_000, 20_000_000  # in bytes
IMAGE_NAME = re.compile(r"(?i)\.(png|jpe?g|gif|webp|avif|ico|bmp|svg)\Z")


def in_reading_order(files: Sequence[FileChange], tests: Paths) -> list[FileChange]:
    """Source comes before images and tests, and generated files last."""
    return sorted(files, key=lambda file: (file.generated or is_lock_file(file), file.path in tests, _is_image(file)))


def rows_for(kind: type[Row], clone: Clone, files: Sequence[FileChange], longest_patch: int) -> list[Row]:
    """They are not saved. `keep` does that."""
    rows, room = [], ALL_PICTURES
    with objects_of(clone.git) as objects:
        for file in files:
            patch = scrub(file.patch) if file.patch and len(file.patch) <= longest_patch else ""
            old_path = "" if file.old_path == file.path else file.old_path
            rows.append(
                row := kind(path=file.path, old_path=old_path, added=file.added, removed=file.removed, patch=patch)
            )
            if _is_image(file) and room > 0 and not file.link:
                row.old_picture, row.new_picture = (_picture(objects, entry, file.path) for entry in file.entries)
                room -= sum(len(picture.content) for picture in (row.old_picture, row.new_picture) if picture)
    return rows


def add_texts(rows: Sequence[FileDiff], clone: Clone, files: Sequence[FileChange]) -> None:
    """So that the lines around a patch can be opened. A new file's patch has them all."""
    room = ALL_TEXTS
    with objects_of(clone.git) as objects:
        for row, file in zip(rows, files, strict=True):
            is_edited = all(entry.is_blob for entry in file.entries) and not (
                file.binary or file.link or file.generated
            )
            if row.patch and is_edited and room > 0:
                row.text = text_of(objects, file.entries[1])
                room -= len(row.text)


def text_of(objects: Objects, entry: Entry) -> str:
    """Empty for a file that is large or no text, or whose lines would move when its secrets are masked."""
    if objects.size(entry) > LARGEST_TEXT or b"\0" in (content := objects.read(entry) or b""):
        return ""
    masked = scrub(printable(content.decode(errors="surrogateescape")))
    return masked if masked.count("\n") == content.count(b"\n") else ""


def keep(rows: Sequence[FileDiff]) -> None:
    """Call it inside `locked()`."""
    Picture.keep(*(picture for row in rows for picture in (row.old_picture, row.new_picture)))
    if rows:
        type(rows[0])._default_manager.bulk_create(rows)


def _is_image(file: FileChange) -> bool:
    return bool(IMAGE_NAME.search(file.path))


def _picture(objects: Objects, entry: Entry, path: str) -> Picture | None:
    content = objects.read(entry) or b""
    if path.lower().endswith(".svg") and b"<svg" in content:
        return Picture.of(scrub(content.decode(errors="replace")).encode(), "image/svg+xml")
    return Picture.of(content, kind) if (kind := image_type(content, for_browsers=True)) else None
