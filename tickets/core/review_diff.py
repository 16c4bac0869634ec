"""What the reviewer is shown of a change, and what the owner is told of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from tickets.core.evidence import ChangedFile, is_lock_file

LONGEST_DIFF = 300_000
LOCK_FILE_START = 20_000
CUT = "\n[The rest of this lock file's diff is left out.]"

File = TypeVar("File", bound=ChangedFile)


@dataclass(frozen=True)
class ReviewDiff(Generic[File]):
    text: str
    left_out: list[File]  # not in the text whole
    is_reviewable: bool  # whether all that was written by hand is in the text
    doubts: list[str]  # for the owner


def for_reviewer(files: Sequence[File]) -> ReviewDiff[File]:
    """Hand-written files come first, then generated ones, then lock files. In each group the smaller get room first."""
    room, shown = LONGEST_DIFF + 1, {}
    for index in sorted(range(len(files)), key=lambda index: (_rank(files[index]), _need(files[index]))):
        if (patch := files[index].patch) is not None and _need(files[index]) < room:
            shown[index] = patch if len(patch) == _need(files[index]) else patch[:LOCK_FILE_START] + CUT
            room -= len(shown[index]) + 1
    # Only now that each lock file has its start may one take the room that is left.
    for index, text in shown.items():
        if len(patch := files[index].patch or "") - len(text) <= room:
            shown[index], room = patch, room - (len(patch) - len(text))

    unseen = [file for index, file in enumerate(files) if index not in shown]
    return ReviewDiff(
        text="\n".join(shown[index] for index in sorted(shown, key=lambda index: (_rank(files[index]), index))),
        left_out=[file for index, file in enumerate(files) if index not in shown or shown[index] != file.patch],
        is_reviewable=all(map(_rank, unseen)),
        doubts=[_doubt(file) for file in sorted(unseen, key=_largest_first)],
    )


def _rank(file: ChangedFile) -> int:
    return 2 if is_lock_file(file) else int(file.generated)


def _need(file: ChangedFile) -> int:
    """The fewest characters that show enough of a file."""
    length = len(file.patch or "")
    return min(length, LOCK_FILE_START + len(CUT)) if is_lock_file(file) else length


def _largest_first(file: ChangedFile) -> tuple[bool, int]:
    return file.patch is not None, -len(file.patch or "")


def _doubt(file: ChangedFile) -> str:
    name = file.path if file.path == file.old_path else f"{file.path} (once {file.old_path})"
    if file.patch is None:
        return f"The reviewer does not see {name}, which is too large to read."
    return f"The reviewer does not see {name}, which does not fit in a diff of {LONGEST_DIFF:,} characters."
