"""The preview's pictures, as files that the reviewer can open."""

from pathlib import Path

from tickets.briefing.materials import write
from tickets.models import PagePair, PullRequest


def write_pictures(folder: Path, pull: PullRequest) -> list[tuple[PagePair, list[tuple[str, Path]]]]:
    """Each changed page, with what each of its files shows."""
    written = []
    for number, pair in enumerate(pull.preview.changed, 1):
        pictures = {"before": pair.before, "after": pair.after, "changed-area": pair.after_excerpt}
        files = [
            (name, write(folder / "preview" / f"{number}-{pair.viewport}-{name}.webp", bytes(picture.content)))
            for name, picture in pictures.items()
            if picture
        ]
        written.append((pair, files))
    return written
