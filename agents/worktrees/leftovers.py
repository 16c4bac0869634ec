"""The new files that a run of the gates left in a worktree. The next run begins without them, as CI would."""

import json
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from agents.files import write_private
from agents.folders import is_folder, remove_folder, walk


class Leftovers:
    def __init__(self, root: Path, state_dir: Path) -> None:
        self._root, self._list = root, state_dir / "left-by-gates.json"

    def note(self, paths: Iterable[str]) -> None:
        write_private(self._list, json.dumps(list(paths)))

    def delete(self, untouched: set[str], tracked: Callable[[], Collection[str]]) -> None:
        """Those that nobody has edited since. A new folder goes whole or stays whole, as half a tool is of no use."""
        root, paths = self._root.resolve(), untouched & self._read()
        for top in untracked_tops(paths, tracked()) if paths else ():
            if (place := root / top).parent.resolve() != place.parent:
                continue  # a planted link must not lead the deletion out of the worktree
            files = [entry.path for entry in walk(place) if not entry.is_dir()] if is_folder(place) else [str(place)]
            if all(str(Path(file).relative_to(root)) in paths for file in files):
                remove_folder(place)

    def _read(self) -> set[str]:
        with suppress(FileNotFoundError, ValueError):  # a power cut can leave the list empty
            return set(json.loads(self._list.read_text()))
        return set()


def untracked_tops(paths: Iterable[str], tracked: Collection[str]) -> set[str]:
    """For each path, the outermost of its folders in which nothing is tracked, or else the path itself."""
    folders = {folder for path in tracked for folder in PurePosixPath(path).parents}
    return {
        str(next((folder for folder in reversed(path.parents) if folder not in folders), path))
        for path in map(PurePosixPath, paths)
    }
