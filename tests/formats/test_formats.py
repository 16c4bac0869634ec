"""Each format that Forge has had must still open. Never edit a dump to make this pass: mend the migration."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.forgeweb.pages.server import MANAGE
from tests.formats.contents import KEY, SECRET, own_models

DUMPS = sorted(Path(__file__).parent.glob("*.sql"))
# Tables and columns, as "table.column", that a later migration drops or rewrites on purpose.
CHANGED_SINCE = {"tickets_job.spare_slot", "tickets_project.gates_passed_on"}  # a lock and a cache


def load(dump, file=":memory:"):
    database = sqlite3.connect(file)
    database.executescript(dump.read_text(encoding="utf-8"))
    return closing(database)


def own_tables(database):
    names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return [name for name in names if name.startswith(("tickets_", "forgeweb_")) and name not in CHANGED_SINCE]


def columns(database, table):
    names = [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]
    return [name for name in names if f"{table}.{name}" not in CHANGED_SINCE]


@pytest.fixture(params=DUMPS, ids=lambda dump: dump.stem)
def dump(request, tmp_path):
    """It has been loaded into the FORGE_HOME `data`."""
    (tmp_path / "data").mkdir()
    (tmp_path / "data/secret_key").write_text(KEY)
    with load(request.param, tmp_path / "data/forge.sqlite3"):
        return request.param


def forgeweb(folder, *words):
    env = {"PATH": os.defpath, "HOME": str(folder), "FORGE_HOME": str(folder / "data")}
    done = subprocess.run([*MANAGE, *words], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_newest_dump_has_a_row_of_every_model():
    with load(DUMPS[-1]) as database:
        filled = {table for table in own_tables(database) if database.execute(f"SELECT 1 FROM {table}").fetchone()}
    assert {model._meta.db_table for model in own_models()} <= filled, "Run `python -m tests.formats.make`."


@pytest.mark.slow
def test_its_rows_tokens_and_pages_come_out_whole(dump, tmp_path):
    assert "Add sales tax" in forgeweb(tmp_path, "status")

    with load(dump) as before, closing(sqlite3.connect(tmp_path / "data/forge.sqlite3")) as after:
        for table in own_tables(before):
            query = f"SELECT `{'`, `'.join(columns(before, table))}` FROM {table}"
            assert set(before.execute(query)) <= set(after.execute(query)), table
        assert not after.execute("PRAGMA foreign_key_check").fetchall()

    found = json.loads(forgeweb(tmp_path, "shell", "-v0", "-c", "from tests.formats.contents import show; show()"))
    assert (found["tokens"], found["env"]) == ([SECRET], "API_KEY=made-up")
    assert set(found["pages"].values()) == {200}, found["pages"]
