import os
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection

from agents.folders import remove_folder
from agents.git.clone import PendingCommit
from tests.forgeweb.pages.rows import a_project, a_ticket
from tests.support.git import git
from tests.support.odd_files import make_deep_tree, make_socket
from tickets.runtime import paths

pytestmark = pytest.mark.django_db(transaction=True)


def unpacked(file, folder):
    shutil.unpack_archive(str(file).strip(), folder, "gztar")
    return folder


def put(path, text="text\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def worktree(forge, folder):
    """Of a ticket whose agent is at work."""
    put(folder / ".env", "KEY=secret\n")
    project = a_project(source=str(folder), copy_files=f"{folder}/.env:.env")
    worktree = paths.worktree_of(a_ticket("in_progress", project, stage="agent"), clone := paths.clone_of(project))
    [base] = clone.fetch("main")
    worktree.replace(PendingCommit(clone.tree_of(base), (base,)), base)
    return worktree


def saved_files(home):
    return set(git(home / "clones/app.git", "ls-tree", "-rz", "--name-only", "refs/forge/work/1").split("\0")) - {""}


def test_it_is_private_and_holds_what_cannot_be_made_again(forge):
    kept = {"secret_key", "vault/app/été.md", "rescued/app/1-1/a.txt"}
    for name in (*kept, "caches/app/big", "state/app/1/login", "checkouts/1/a", "backups/.staging/left"):
        put(paths.folder(name))
    forge("backup")
    file = Path(forge("backup").strip())

    assert file.parent == paths.folder("backups") and file.stat().st_mode & 0o077 == 0
    with tarfile.open(file) as archive:
        database = "forge.sqlite3" if connection.vendor == "sqlite" else "forge.pgdump"
        assert {entry.name for entry in archive if entry.isfile()} == {*kept, database}
    assert not list(file.parent.glob(".*"))


def test_it_has_unsaved_work_without_litter_or_copied_files_and_leaves_the_worktree_alone(forge, worktree, tmp_path):
    with worktree.running_gates():
        put(worktree.path / "report.xml")
    for name in ("src/né w.sh", "build/ignored", "vendor/lib/a.c"):
        put(worktree.path / name)
    put(worktree.path / ".gitignore", "build/\n")
    git(worktree.path / "vendor/lib", "init")
    shutil.rmtree(worktree.path / "tests")
    put(tmp_path / "outside/test_base.sh")
    (worktree.path / "tests").symlink_to(tmp_path / "outside")
    (worktree.path / "check.sh").unlink()
    before = worktree.saved()

    home = unpacked(forge("backup"), tmp_path / "restored")
    assert saved_files(home) == {".gitignore", "src/base.sh", "src/né w.sh", "tests", "vendor/lib/a.c"}
    assert not (home / "worktrees").exists() and not (home / "clones/app.git/worktrees").exists()
    git(home / "clones/app.git", "fsck", "--strict")
    assert worktree.saved() == before and (worktree.path / "vendor/lib/.git").exists()


@pytest.mark.parametrize("writer", ["gate", "setup"])
def test_what_a_running_gate_or_setup_has_written_is_not_taken_for_work(forge, worktree, tmp_path, writer):
    if writer == "gate":
        a_project().tickets.update(stage="gates")
    else:
        type(a_project()).objects.update(setup="make")
    put(worktree.path / "report.xml")
    assert "report.xml" not in saved_files(unpacked(forge("backup"), tmp_path / "restored"))


def test_a_worktree_that_cannot_be_read_costs_only_its_unsaved_work(forge, worktree, tmp_path, caplog):
    (worktree.path / ".gitattributes").write_text("* working-tree-encoding=UTF-16\n")
    assert "src/base.sh" in saved_files(unpacked(forge("backup"), tmp_path / "restored"))
    assert "app/1 as it was last saved" in caplog.text


def test_it_replaces_an_earlier_backup_and_names_a_file_in_a_folder(forge, tmp_path):
    file = tmp_path / "la nuit.tgz"
    forge("backup", file)
    put(paths.folder("vault/new.md"))
    assert forge("backup", file) == f"{file}\n"
    assert (unpacked(file, tmp_path / "restored") / "vault/new.md").exists()
    assert Path(forge("backup", f"{tmp_path}/").strip()).parent == tmp_path


def test_it_overwrites_no_other_file_and_never_goes_where_the_next_would_include_it(forge, tmp_path):
    with closing(sqlite3.connect(other := tmp_path / "other.sqlite3")) as database:
        database.execute("create table kept (id)")
    put(paths.folder("vault/a.md"))
    assert "is no backup" in forge.refuses("backup", other)
    assert "among Forge's own data" in forge.refuses("backup", paths.folder("vault"))
    assert "no folder" in forge.refuses("backup", tmp_path / "unmounted/forge.tgz")
    assert "no folder" in forge.refuses("backup", f"{tmp_path}/unmounted/")


def test_a_backup_that_fails_leaves_the_earlier_one(forge, tmp_path, monkeypatch):
    forge("backup", file := tmp_path / "out.tgz")
    before = file.read_bytes()

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    assert "No space left" in forge.refuses("backup", file)
    assert file.read_bytes() == before and not list(tmp_path.glob(".forge-backup-*"))


def test_pipes_sockets_and_deep_trees_cost_it_nothing(forge, worktree, tmp_path):
    put(worktree.path / "src/unsaved")
    put(paths.folder("rescued/app/1-1/a.txt"))
    for folder in (worktree.path, paths.folder("rescued/app/1-1")):
        os.mkfifo(folder / ".gitignore")
        make_socket(folder / "server.sock")
        make_deep_tree(folder)
    with tarfile.open(forge("backup").strip()) as archive:
        assert "rescued/app/1-1/a.txt" in archive.getnames()
        archive.extractall(tmp_path, [entry for entry in archive if entry.name.startswith("clones")], filter="data")
    assert "src/unsaved" in saved_files(tmp_path)
    remove_folder(paths.folder())  # pytest could not
