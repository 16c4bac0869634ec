"""Keeps a ticket's files, within the limits. Call what writes inside `locked()`."""

import re
from collections.abc import Sequence

from django.db.models import Sum

from tickets.core import images
from tickets.core.text import visible
from tickets.errors import Refused
from tickets.hosts.base import File
from tickets.models import Attachment, Ticket

MOST_FILES = 20
LARGEST_FILE = 10_000_000
MOST_BYTES = 30_000_000  # of one ticket
LONGEST_NAME = 200  # in bytes
TOO_LARGE = f"it is larger than {LARGEST_FILE // 10**6} MB"


def why_no_room(ticket: Ticket | None, sizes: Sequence[int]) -> str:
    """For files of these sizes. A ticket that is not there yet has none."""
    kept = Attachment.objects.filter(ticket=ticket.pk if ticket else 0, problem="")
    if max(sizes, default=0) > LARGEST_FILE:
        return TOO_LARGE
    if kept.count() + len(sizes) > MOST_FILES:
        return f"a ticket takes {MOST_FILES} files"
    if (kept.aggregate(size=Sum("size"))["size"] or 0) + sum(sizes) > MOST_BYTES:
        return f"a ticket takes {MOST_BYTES // 10**6} MB of files"
    return ""


def check_room(ticket: Ticket | None, files: Sequence[File]) -> None:
    if files and (problem := why_no_room(ticket, [len(file.content) for file in files])):
        largest = max(files, key=lambda file: len(file.content))
        what = file_name(largest.name) if problem == TOO_LARGE or len(files) == 1 else f"These {len(files)} files"
        raise Refused(f"{what} cannot be attached, as {problem}. Send fewer or smaller ones, or remove some.")


def add_uploads(ticket: Ticket, files: Sequence[File], origin: str) -> None:
    check_room(ticket, files)
    for file in files:
        keep(ticket, file, origin)


def keep(ticket: Ticket, file: File, origin: str, address: str = "") -> None:
    image_type = images.image_type(file.content)
    name = file_name(file.name)
    if image_type and not re.search(r"(?i)\.(png|jpe?g|gif|webp)$", name):  # an agent goes by the ending
        name = f"{name}.{image_type.removeprefix('image/')}"
    facts = {"content": file.content, "size": len(file.content), "image_type": image_type}
    ticket.attachments.create(name=name, origin=origin, address=address, **facts)


def file_name(written: str) -> str:
    """One that is safe as a file's, and in a line of a prompt. A long one keeps its end, which has its type."""
    last = " ".join(visible(re.split(r"[/\\]", written)[-1]).split())
    return (
        re.sub(r"[<>\"`]", "_", last).encode()[-LONGEST_NAME:].decode(errors="ignore").rstrip(". ").lstrip() or "file"
    )
