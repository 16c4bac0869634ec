"""Migrates the database before a command runs. A SQLite file is copied first, so that an upgrade can be undone."""

import hashlib
import pkgutil
from importlib.util import find_spec

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock

from forgeweb.backup.database import copy_sqlite
from tickets.errors import Refused

OWN_APPS = ("forgeweb", "tickets")
COPIES_KEPT = 5

Names = set[tuple[str, str]]


def migrate_if_needed() -> None:
    if applied_migrations() != _migration_file_names():
        with FileLock(settings.FORGE_HOME / "migrate.lock"):
            if _prepare_to_migrate():
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _prepare_to_migrate() -> bool:
    """Refuses a newer database, and copies an older one. Says whether there is anything to migrate."""
    applied, migrations = applied_migrations(), MigrationLoader(None).disk_migrations
    known = {*migrations, *(name for migration in migrations.values() for name in migration.replaces)}
    if unknown := sorted(name for name in applied - known if name[0] in OWN_APPS):
        app, name = unknown[-1]
        raise Refused(f"The database is from a newer Forge (it has {app}.{name}). Upgrade Forge, or restore a backup.")
    pending = migrations.keys() - applied
    if pending and applied and connection.vendor == "sqlite":
        _back_up_sqlite(applied)
    return bool(pending)


def applied_migrations() -> Names:
    return set(MigrationRecorder(connection).applied_migrations())


def _migration_file_names() -> Names:
    """Lists the migrations by their file names.

    Every command checks them, and importing them would take a tenth of a second.
    """
    names = set()
    for app in apps.get_app_configs():
        if package := find_spec(f"{app.name}.migrations"):
            names |= {(app.label, file.name) for file in pkgutil.iter_modules(package.submodule_search_locations)}
    return names


def _back_up_sqlite(applied: Names) -> None:
    """Copies the database to a file named for its applied migrations.

    A migration that keeps failing then replaces one copy, and does not push out the older ones.
    """
    folder = settings.FORGE_HOME / "backups"
    temporary, format_name = folder / ".migrating", hashlib.sha256(repr(sorted(applied)).encode()).hexdigest()[:8]
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        temporary.unlink(missing_ok=True)
        copy_sqlite(temporary)
        temporary.replace(folder / f"before-migrating-{format_name}.sqlite3")
    except OSError as error:
        raise Refused(
            f"The database was not migrated, as it cannot be copied first: {error}. Check the disk."
        ) from error
    for old in sorted(folder.glob("before-migrating-*.sqlite3"), key=lambda file: file.stat().st_mtime)[:-COPIES_KEPT]:
        old.unlink()
