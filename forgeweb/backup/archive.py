"""Writes a backup: a tar file that unpacks into a FORGE_HOME."""

import errno
import logging
import os
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.utils import timezone
from filelock import FileLock

from agents.folders import remove_folder, walk
from forgeweb.backup import clones, database
from tickets.errors import Refused
from tickets.runtime import paths

log = logging.getLogger(__name__)

COPIED_UNCHANGED = ("secret_key", "home_id", "worker.json", "rescued", "vault", "samples")
WORKING_FOLDERS = ("clones", "worktrees", "checkouts", "state", "caches")


def destination(argument: str | None) -> Path:
    """The file to write. With no argument, or with a folder, it is named for the current time."""
    if not argument:
        paths.folder("backups").mkdir(mode=0o700, exist_ok=True)
    file = Path(argument or paths.folder("backups")).expanduser().resolve()
    if file.is_dir() or (argument or "").endswith(os.sep):
        file /= f"forge-{timezone.now():%Y%m%d-%H%M%S}.tar.gz"
    if not file.parent.is_dir():
        raise Refused(f"There is no folder {file.parent}. Make it, or name another file.")
    for name in (*COPIED_UNCHANGED, *WORKING_FOLDERS):
        if file.is_relative_to(paths.folder(name).resolve()):
            raise Refused(f"{file} is among Forge's own data. Name a file elsewhere.")
    if file.exists() and not (file.is_file() and (not file.stat().st_size or tarfile.is_tarfile(file))):
        raise Refused(f"{file} exists, and is no backup. Name another file.")
    return file


def write(file: Path) -> None:
    with _staging_folder() as staged:
        # The database is copied under the clones' locks too, so that tickets and their refs are of the same moment.
        with clones.locking_clones():
            database.copy_into(staged)
            clones.copy_into(staged)
        with _atomic_archive(file) as archive:
            for path in [*sorted(staged.iterdir()), *map(paths.folder, COPIED_UNCHANGED)]:
                _add(archive, path.resolve(), path.name)


@contextmanager
def _staging_folder() -> Iterator[Path]:
    """The staging folder has a fixed path, so that a backup clears what a killed one left."""
    folder = paths.folder("backups", ".staging")
    with FileLock(paths.folder("backup.lock")):
        remove_folder(folder)
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            remove_folder(folder)


@contextmanager
def _atomic_archive(file: Path) -> Iterator[tarfile.TarFile]:
    # only its owner can read the file
    descriptor, temporary = tempfile.mkstemp(prefix=".forge-backup-", dir=file.parent)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            with tarfile.open(file.name, "w:gz", stream, compresslevel=3) as archive:
                yield archive
            stream.flush()
            os.fsync(descriptor)
        Path(temporary).replace(file)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _add(archive: tarfile.TarFile, root: Path, name: str) -> None:
    """Adds a tree. It skips files that vanish meanwhile, and those that tar cannot hold, such as an agent's socket."""
    for path in [root, *map(Path, sorted(entry.path for entry in walk(root)))]:
        try:
            if path.is_symlink() or path.is_file() or path.is_dir():
                archive.add(path, str(name / path.relative_to(root)), recursive=False)
        except OSError as error:
            if name == "rescued" and error.errno in (errno.EACCES, errno.ENAMETOOLONG):
                log.warning("The backup lacks a file that cannot be read: %s", error)
            elif error.errno != errno.ENOENT:
                raise
