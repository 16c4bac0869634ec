"""Finding a program, and writing a file that holds a credential."""

import shutil
import tempfile
from pathlib import Path


def find_program(name: str) -> Path | None:
    found = shutil.which(Path(name).expanduser() if name.startswith("~/") else name)
    return Path(found).absolute() if found else None


def write_private(path: Path, text: str) -> None:
    """Replaces the file whole, for its owner alone to read. A link at `path` is replaced, not followed."""
    with tempfile.NamedTemporaryFile("wb", dir=path.parent, prefix=path.name, delete=False) as draft:
        draft.write(text.encode(errors="replace"))
    try:
        Path(draft.name).replace(path)
    finally:
        Path(draft.name).unlink(missing_ok=True)
