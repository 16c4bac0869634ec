"""The openings that many scenarios share. On a folder, each is played once in a process, and copied after that."""

import shutil
from datetime import UTC, datetime
from functools import partial

from django.apps import apps
from django.db import connection, transaction

from tests.support.git import git
from tests.support.world import Clock
from tickets.models import Project

SETTINGS = {"sandbox_paths": ""}  # a path here would go into the preflight's fingerprint, which no copy could match


def _awaiting_approval(world):
    n = world.start(**SETTINGS, merge="ask").issue()
    world.settles(n, "awaiting_approval")
    return n


def _merge_due(world):
    n = world.start(**SETTINGS).issue()
    world.until_due("merge", n)
    return n


def _merged(world):
    n = world.start(**SETTINGS).issue()
    world.lands(n)
    return n


def _several_awaiting_approval(count, world):
    world.start(**SETTINGS, merge="ask")
    tickets = [world.issue() for _ in range(count)]
    for n in tickets:
        world.settles(n, "awaiting_approval")
    return tickets


OPENINGS = {"awaiting_approval": _awaiting_approval, "merge_due": _merge_due, "merged": _merged}
OPENINGS |= {f"{count}_awaiting_approval": partial(_several_awaiting_approval, count) for count in (2, 3)}


class Openings:
    def __init__(self, store):
        self.store, self.snapshots = store, {}

    def play(self, name, world, root):
        """Returns the ticket's number. `root` holds all the world's files."""
        if world.site.kind != "local":  # the state of any other host is in its server
            return OPENINGS[name](world)
        if name in self.snapshots:
            n, snapshot = self.snapshots[name]
            snapshot.restore(world, root)
        else:
            n = OPENINGS[name](world)
            self.snapshots[name] = n, Snapshot(root, self.store / name)
        return n


class Snapshot:
    """A world's files, rows and time. The paths in them are changed to those of the test that restores it."""

    def __init__(self, root, copy):
        self.root, self.copy, self.now = str(root), shutil.copytree(root, copy, symlinks=True), Clock.now(UTC)
        files = [path for path in copy.rglob("*") if path.is_file() and not path.is_symlink()]
        self.files_with_paths = [path.relative_to(copy) for path in files if bytes(root) in path.read_bytes()]
        models = apps.get_app_config("tickets").get_models(include_auto_created=True)
        with connection.cursor() as cursor:
            self.rows = {model._meta.db_table: _rows(cursor, model._meta.db_table) for model in models}

    def restore(self, world, root):
        self._restore_files(root)
        self._restore_rows(root)
        git(world.site.folder, "update-index", "--refresh")  # the index remembers the inodes of the original
        Clock.ahead = self.now - datetime.now(UTC)
        world.project = Project.objects.get()

    def _restore_files(self, root):
        shutil.rmtree(root)
        shutil.copytree(self.copy, root, symlinks=True)
        for name in self.files_with_paths:
            (root / name).write_bytes((root / name).read_bytes().replace(self.root.encode(), bytes(root)))

    def _restore_rows(self, root):
        with transaction.atomic(), connection.cursor() as cursor:
            for table, rows in self.rows.items():
                for row in rows:
                    values = [value.replace(self.root, str(root)) if isinstance(value, str) else value for value in row]
                    cursor.execute(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(row))})", values)


def _rows(cursor, table):
    cursor.execute(f"SELECT * FROM {table}")
    return cursor.fetchall()
