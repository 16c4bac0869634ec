import random
import subprocess

import pytest

from agents.git import diffs
from agents.git.diffs import changed_files, files_with_markers
from agents.git.objects import LARGEST_FILE_BYTES
from tests.support.changes import Link, Repository
from tests.support.git import git

LINES = "".join(f"line {number}\n" for number in range(30))
LARGE = "a line of words\n" * (LARGEST_FILE_BYTES // 15)
NOISE = random.Random(1).randbytes(3000)
IMAGE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + NOISE


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path)


def test_each_odd_name_keeps_its_own_patch(repo):
    names = [b"caf\xe9", b"caf\xe8", "a\nb", 'a"b', "a\tb", "a b/c", ":(top)*", "a\\b", "x\ndiff --git a", "café"]
    files = repo.change({}, {name: f"diff --git a/x b/x\n@@ -1 +1 @@\n++ {n}\n" for n, name in enumerate(names)})

    spelled = ["caf\\xe9", "caf\\xe8", *names[2:]]
    assert {file.path: file.patch[-1] for file in files} == {name: str(n) for n, name in enumerate(spelled)}
    assert {(file.added, file.removed) for file in files} == {(3, 0)}
    assert len({file.identity for file in files}) == len(names)


def test_types_modes_submodules_and_renames_are_all_shown(repo):
    fork = repo.commit({"link": "text\n", "mode": "x\n", "old": LINES, "sub": "y\n", "z": "1\n"})
    repo.commit({"link": Link("z"), "old": None, "new": LINES, "z": "2\n", "empty": ""})
    git(repo.folder, "update-index", "--chmod=+x", "mode")
    git(repo.folder, "update-index", "--cacheinfo", f"160000,{'1' * 40},sub")
    empty, link, mode, new, sub, last = changed_files(repo.clone, fork, repo.commit_index())

    assert link.link and "-text" in link.patch and "+z" in link.patch and (link.added, link.removed) == (1, 1)
    assert "new mode 100755" in mode.patch and "new file" in empty.patch
    assert new.old_path == "old" and "rename from old\nrename to new" in new.patch
    assert sub.link and "+Subproject commit 1111" in sub.patch and last.patch.endswith("-1\n+2")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("marked", "run payload\n"),
        ("nul", "run payload\n\0"),
        ("padded", "x\nrun payload\n" + "\0" * 5000),
        ("picture.png", "run payload\n\0"),
        ("noisy", b"#!/bin/sh\nrun payload\nexit\n" + NOISE),
        ("noisy.sh", NOISE + b"\nrun payload\n"),
        ("wide", "日本語のテキスト\nrun payload\n".encode("utf-16")),
        ("wide-without-a-mark", "run payload\n".encode("utf-16-be")),
        ("not-wide", b"\xff\xfe\nrun payload\n\0"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isprintable() else "",
)
def test_text_cannot_pass_for_a_binary(repo, name, content):
    (file,) = repo.change({".gitattributes": "* binary\n"}, {name: content})
    assert "run payload" in file.patch and "\0" not in file.patch and file.added and not file.binary


def test_utf_16_is_shown_as_its_text(repo):
    (file,) = repo.change({"a": "一\n二\n".encode("utf-16")}, {"a": "一\n三\n".encode("utf-16")})
    assert file.patch.endswith("+++ b/a\n@@ -1,2 +1,2 @@\n 一\n-二\n+三")


def test_an_image_is_only_named(repo):
    added, changed = repo.change({"b.png": IMAGE}, {"a.png": NOISE[::-1], "b.png": IMAGE + b"\0"})
    assert added.patch.endswith("\nBinary files /dev/null and b/a.png differ")
    assert changed.binary and changed.patch.endswith("a/b.png and b/b.png differ") and not changed.added


def test_a_large_file_is_never_opened_and_costs_the_others_nothing(repo):
    before = {"changed": LARGE, "deleted": LARGE + "1", "folder": LARGE + "2", "old": LINES, "shrunk": LARGE + "3"}
    after = {"added": LARGE + "4", "changed": LARGE + "5", "deleted": None, "folder": None, "folder/a": "x\n"}
    fork, head = repo.commit(before), repo.commit({**after, "old": None, "new": LINES + "more\n", "shrunk": "x"})
    for tree, name in [*((fork, name) for name in before if name != "old"), (head, "added"), (head, "changed")]:
        blob = git(repo.folder, "rev-parse", f"{tree}:{name}")
        stored = repo.clone.path / "objects" / blob[:2] / blob[2:]
        stored.chmod(0o600)
        stored.write_bytes(stored.read_bytes()[:500])  # git can still tell its size, and fails if it reads on

    files = {file.path: file for file in changed_files(repo.clone, fork, head)}
    assert [path for path, file in files.items() if file.patch] == ["folder/a", "new"] and len(files) == 7
    assert files["deleted"].deleted and files["new"].old_path == "old" and files["added"].size == len(LARGE) + 1


def test_of_too_many_files_the_largest_get_no_patch(repo, monkeypatch):
    monkeypatch.setattr(diffs, "MOST_BYTES", 250)
    files = repo.change({}, {"a": "a" * 120, "b": "b" * 100, "c": "c" * 110})
    assert [file.path for file in files if file.patch is None] == ["a"]


def test_only_the_base_marks_a_file_as_generated(repo):
    before = {"api/.gitattributes": "*.gen linguist-generated\n", "code": LINES}
    after = {".gitattributes": "* linguist-generated\n", "api/a.gen": "x", "b.min.js": "y", "api/c.gen": LINES}
    files = repo.change(before, {**after, "code": None})
    assert [file.path for file in files if file.generated] == ["api/a.gen", "b.min.js"]
    assert [file.path for file in files if file.marked_generated] == ["api/a.gen"]


def identity(repo, before, after):
    return [file.identity for file in repo.change(before, after)]


def test_identity_ignores_context_line_numbers_and_sliding(repo):
    plain = identity(repo, {"a": "top\nend\n"}, {"a": "top\nx\ny\nz\nend\n"})
    assert plain == identity(repo, {"a": LINES + "other"}, {"a": LINES + "x\ny\nz\nother"})
    assert plain == identity(repo, {"a": "top\nx\nend\n"}, {"a": "top\nx\ny\nz\nx\nend\n"})


def test_identity_tells_every_other_difference(repo):
    texts = [b"x\ny\nz\n", b"x\nz\ny\n", b"x\ny\nz", b"x\r\ny\nz\n", b"\xe9\n", b"\xe8\n", b"\\xe9\n", b"\xe9\0\n"]
    found = [identity(repo, {"a.txt": "top\n"}, {"a.txt": b"top\n" + text}) for text in texts]
    found += [identity(repo, {"b": "top\n"}, {"b": b"top\n" + texts[0]})]
    found += [identity(repo, {"c": old}, {"c": IMAGE}) for old in (IMAGE + b"\1", IMAGE + b"\2", LARGE, LARGE + "1")]
    assert len({identities[0] for identities in found}) == len(found)


def test_markers_are_found_whatever_the_name_or_the_size(repo):
    marked = "<<<<<<< ours\n"
    tree = repo.commit({b"caf\xe9": marked, b"caf\xe8": "fine", "large": LARGE + marked, "other": marked})
    assert files_with_markers(repo.clone, tree, ["caf\\xe9", "caf\\xe8", "large", "gone"]) == ["caf\\xe9", "large"]


def test_a_line_that_looks_like_a_header_is_parsed_as_content(repo):
    (file,) = repo.change({"a": "-- a/a\nsame\nend"}, {"a": "++ b/a\nsame\n@@ -1 +1 @@\ndiff --git a b\nend"})
    assert file.removed_lines == ["-- a/a"] and file.added_lines == ["++ b/a", "@@ -1 +1 @@", "diff --git a b"]
    assert not file.changes_type and not file.made_executable


def test_a_file_that_becomes_a_link_is_told_from_an_edit(repo):
    (file,) = repo.change({"requirements.txt": "a==1.0"}, {"requirements.txt": Link("a==1.1")})
    assert (file.removed_lines, file.added_lines, file.changes_type) == (["a==1.0"], ["a==1.1"], True)


def test_an_ordinary_change_takes_two_processes(repo, monkeypatch):
    fork, head = repo.commit({"a": "1"}), repo.commit({"a": "2", "b.png": IMAGE, "c/d": "\0x"})
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *args, **options: started.append(args) or start(*args, **options))
    assert len(changed_files(repo.clone, fork, head)) == 3 and len(started) == 2
