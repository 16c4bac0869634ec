"""Copies the database as it is at one moment, while others go on writing."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from django.db import connection

from tickets.errors import Refused


def copy_into(folder: Path) -> None:
    if connection.vendor == "sqlite":
        copy_sqlite(folder / "forge.sqlite3")
    else:
        _dump_postgresql(folder / "forge.pgdump")


def copy_sqlite(file: Path) -> None:
    file.touch(mode=0o600)
    connection.ensure_connection()
    with connection.wrap_database_errors, closing(sqlite3.connect(file)) as copy:
        connection.connection.backup(copy)


def _dump_postgresql(file: Path) -> None:
    if not shutil.which("pg_dump"):
        raise Refused("pg_dump is not installed. Install PostgreSQL's client (apt install postgresql-client).")
    # pg_dump takes psql's options, and Django puts the password in the environment.
    (_, *address), env = connection.client.settings_to_cmd_args_env(connection.settings_dict, [])
    command = ["pg_dump", "--format=custom", "--no-password", f"--file={file}", *address]
    done = subprocess.run(command, env={**os.environ, **(env or {})}, capture_output=True, text=True)
    if done.returncode:
        raise Refused(f"{done.stderr.strip()}. Check DATABASE_URL, and that pg_dump is as new as the server.")
    file.chmod(0o600)
