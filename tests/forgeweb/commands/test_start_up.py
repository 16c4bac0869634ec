"""The command as a process, on a home that does not exist yet."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

MANAGE = Path(__file__).parents[3] / "manage.py"


def forgeweb(tmp_path, *words, **env):
    env = {"PATH": os.defpath, "HOME": str(tmp_path), "FORGE_HOME": str(tmp_path / "data"), **env}
    return subprocess.run([sys.executable, MANAGE, *words], env=env, cwd=tmp_path, capture_output=True, text=True)


def test_an_empty_home_is_made_private_and_migrated(tmp_path):
    status = json.loads(forgeweb(tmp_path, "status", "--json").stdout)
    assert status == {"paused": None, "tickets": [], "pull_requests": []}
    assert (tmp_path / "data").stat().st_mode & 0o077 == 0
    assert (tmp_path / "data/secret_key").stat().st_mode & 0o077 == 0
    assert not (tmp_path / "data/backups").exists()
    assert forgeweb(tmp_path, "login-link").stdout.startswith("http://127.0.0.1:8000/")


@pytest.mark.parametrize(
    ("words", "env", "cause"),
    [
        (["status"], {"FORGE_WORKTREES": "many"}, "FORGE_WORKTREES"),
        (["status"], {"FORGE_PUBLIC_URL": "forge.example.invalid"}, "FORGE_PUBLIC_URL"),
        (["status"], {"FORGE_HOME": os.devnull}, "FORGE_HOME"),
        (["ticket", "approve", "app", "one"], {}, "invalid number"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, words, env, cause):
    done = forgeweb(tmp_path, *words, **env)
    assert done.returncode and cause in done.stderr and len(done.stderr.splitlines()) == 1


def sql(file, statement):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture(scope="module")
def current_database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("current")
    forgeweb(folder, "pause").check_returncode()
    return folder / "data/forge.sqlite3"


@pytest.fixture
def database(current_database, tmp_path):
    (tmp_path / "data").mkdir()
    sql(current_database, f"VACUUM INTO '{tmp_path}/data/forge.sqlite3'")
    return tmp_path / "data/forge.sqlite3"


def make_older(database):
    sql(database, "DELETE FROM django_migrations WHERE app = 'sessions'")
    sql(database, "DROP TABLE django_session")


def test_an_older_database_is_copied_before_it_is_migrated_and_five_copies_are_kept(database, tmp_path):
    make_older(database)
    (backups := tmp_path / "data/backups").mkdir()
    for age, name in enumerate([*(f"before-migrating-old{n}.sqlite3" for n in range(5)), "forge-own.tar.gz"]):
        (backups / name).touch()
        os.utime(backups / name, (100 - age, 100 - age))
    before = set(backups.iterdir())
    forgeweb(tmp_path, "status").check_returncode()

    [copy] = set(backups.iterdir()) - before
    assert before - set(backups.iterdir()) == {backups / "before-migrating-old4.sqlite3"}
    assert copy.stat().st_mode & 0o077 == 0
    assert sql(copy, "SELECT cause FROM tickets_pause") == [("owner",)]
    sessions = "SELECT name FROM sqlite_master WHERE name = 'django_session'"
    assert sql(database, sessions) and not sql(copy, sessions)


def test_a_migration_that_keeps_failing_makes_one_copy(database, tmp_path):
    sql(database, "DELETE FROM django_migrations WHERE app = 'sessions'")
    assert forgeweb(tmp_path, "status").returncode and forgeweb(tmp_path, "status").returncode
    assert len(list((tmp_path / "data/backups").iterdir())) == 1


def test_nothing_is_migrated_without_a_copy(database, tmp_path):
    make_older(database)
    (tmp_path / "data/backups").touch()
    assert "was not migrated" in forgeweb(tmp_path, "status").stderr
    assert not sql(database, "SELECT * FROM django_migrations WHERE app = 'sessions'")


def test_a_database_from_a_newer_forge_is_refused_in_one_line(database, tmp_path):
    sql(database, "INSERT INTO django_migrations (app, name, applied) VALUES ('tickets', '9999_later', '2030-01-01')")
    done = forgeweb(tmp_path, "status")
    assert done.returncode and "newer Forge" in done.stderr and len(done.stderr.splitlines()) == 1


def test_the_demo_reads_none_of_the_owners_settings(tmp_path):
    done = forgeweb(tmp_path, "demo", "--help", DATABASE_URL="mysql://nowhere", FORGE_WORKTREES="many")
    assert done.returncode == 0 and "scripted agent" in done.stdout
    assert not list(tmp_path.iterdir())
