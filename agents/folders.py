"""Walking and removing folders that an agent may have filled with anything."""

import errno
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

LONG_PATH = 512  # bytes. A path this long, with one more name, is still short enough for any system.


def is_folder(path: Path) -> bool:
    """Whether the path is a real folder, and not a link to one."""
    try:
        return stat.S_ISDIR(path.lstat().st_mode)
    except OSError:
        return False


def grant_access(path: Path | str, rights: int) -> None:
    """Gives Forge's user these rights, if it lacks them and may grant them."""
    with suppress(OSError):
        mode = os.lstat(path).st_mode
        if mode & rights != rights and not stat.S_ISLNK(mode):
            Path(path).chmod(stat.S_IMODE(mode) | rights)


def walk(root: Path) -> Iterator[os.DirEntry[str]]:
    """Each entry under `root` that a path can name. Unreadable folders are made readable. No link is followed."""
    pending = [str(root)] if root.is_dir() else []
    while pending:
        grant_access(folder := pending.pop(), stat.S_IRUSR | stat.S_IXUSR)
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EACCES):
                continue
            raise
        yield from entries
        pending += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]


def remove_folder(path: Path) -> None:
    """Removes a folder, even with sockets, read-only folders (Go's module cache) or a tree deeper than any path."""
    if not is_folder(path):
        path.unlink(missing_ok=True)
        return
    grant_access(path, stat.S_IRWXU)
    folders = [path]
    for folder in folders:
        for child in list(folder.iterdir()):
            if not is_folder(child):
                child.unlink(missing_ok=True)
                continue
            grant_access(child, stat.S_IRWXU)
            folders.append(child.rename(path / uuid.uuid4().hex) if len(bytes(child)) > LONG_PATH else child)
    for folder in reversed(folders):
        folder.rmdir()
